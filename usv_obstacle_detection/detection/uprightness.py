"""Telling that a picture is upside down.

Calm water mirrors the sky, so the PEN would take the one for the other and be sure of it. Its
context, the mean of its coarsest features, still tells them apart, by a logistic fit.
"""

from __future__ import annotations

import cv2
import numpy as np

from usv_obstacle_detection.detection.runners import Runner

UPSIDE_DOWN = (
    "the picture seems to be upside down: check upside_down and the mounting on TF, "
    "or set check_upright to false if it shows mere reflections"
)
CONTEXT = 3  # among the PEN's outputs
MARGIN = 4.0  # log-odds by which the turned picture must win: an odd view scores low either way up


def _score(outputs: list[np.ndarray], weights: tuple[float, ...]) -> float:
    """The log-odds that the picture is upright."""
    return weights[0] + float(np.dot(outputs[CONTEXT].ravel(), weights[1:]))


def is_upside_down(
    runner: Runner, bgr: np.ndarray, outputs: list[np.ndarray], weights: tuple[float, ...]
) -> bool:
    """`outputs` are the runner's for `bgr`. With no `weights`, no picture is."""
    if not weights or (upright := _score(outputs, weights)) > 0:
        return False
    return _score(runner(cv2.flip(bgr, -1)), weights) > upright + MARGIN
