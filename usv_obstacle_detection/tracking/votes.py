"""A thing's class and colour, by the votes of its sightings."""

from __future__ import annotations

import numpy as np

from usv_obstacle_detection.core.detections import CLASSES, COLOURS, OBSTACLE_CLASS
from usv_obstacle_detection.geometry.observation import Sectors

VOTE_MEMORY = 0.97  # share of the votes that outlasts a sighting
VOTE_NAMES = np.array([*CLASSES, *COLOURS, ""])
_PARTS = slice(0, len(CLASSES)), slice(len(CLASSES), None)
_WEIGHTS = np.where(np.isin(VOTE_NAMES, [OBSTACLE_CLASS, ""]), 0.3, 1)  # doubt is a weak vote


def add_votes(votes: np.ndarray, seen: Sectors, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """`weights` is one number, or a column with one for each sighting."""
    said = (seen.classes[:, None] == VOTE_NAMES) | (seen.colours[:, None] == VOTE_NAMES)
    return VOTE_MEMORY * votes + said * _WEIGHTS * weights


def count_votes(votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Classes and colours."""
    classes, colours = (VOTE_NAMES[part][votes[:, part].argmax(axis=1)] for part in _PARTS)
    return classes, colours


def find_clashes(votes: np.ndarray, seen: Sectors) -> np.ndarray:
    """Known things x sightings: True where both have a colour, and not the same."""
    names = VOTE_NAMES[_PARTS[1], None]
    clashes = (names != seen.colours) & (names != "") & (seen.colours != "")
    return clashes[votes[:, _PARTS[1]].argmax(axis=1)]
