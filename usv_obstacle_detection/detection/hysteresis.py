"""Deciding about patches, not cells: a small patch counts only if it is sure somewhere."""

from __future__ import annotations

import cv2
import numpy as np

SURE_SOLID, SURE_WATER = -2.4, 3.0  # log-odds of water that some cell of a patch must pass
LARGE_SOLID = 200  # cells from which a solid patch counts, however faint it is


def _find_unsure(inside: np.ndarray, sure: np.ndarray, large: float = np.inf) -> np.ndarray:
    count, patches = cv2.connectedComponents(inside.view(np.uint8))
    if count <= 2 and sure.any():  # the one patch holds every sure cell
        return np.zeros_like(inside)
    unsure = np.bincount(patches[inside], minlength=count) < large
    unsure[0] = unsure[patches[sure]] = False
    return unsure.take(np.asarray(patches, np.intp)) if unsure.any() else np.zeros_like(inside)


def apply_hysteresis(odds: np.ndarray) -> np.ndarray:
    """The log-odds of water, with faint specks turned to water and faint puddles to solid."""
    solid = odds <= 0
    flipped = _find_unsure(solid, odds < SURE_SOLID, LARGE_SOLID) | _find_unsure(
        ~solid, odds > SURE_WATER
    )
    return np.where(flipped, -odds, odds)
