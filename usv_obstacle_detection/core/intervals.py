"""Intervals along the image's x axis."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from usv_obstacle_detection.core.boxes import as_rows
from usv_obstacle_detection.errors import InputError


def free_corridors(blocked: ArrayLike, width: float) -> np.ndarray:
    """N x 2 blocked x intervals -> the M x 2 that they leave of 0..width, left to right."""
    if not 0 < width < np.inf:
        raise InputError(f"width must be a positive number, not {width}")
    spans = np.sort(as_rows(blocked, 2, "blocked"), axis=1).clip(0, width)
    spans = spans[np.argsort(spans[:, 0])]
    starts = np.maximum.accumulate(np.append(0, spans[:, 1]))
    gaps = np.column_stack([starts, np.append(spans[:, 0], width)])
    return gaps[gaps[:, 1] > gaps[:, 0]]


def coverage(intervals: ArrayLike, width: float) -> float:
    """The paper's Cov-1D: the share of the width that the intervals cover."""
    return float(1 - np.diff(free_corridors(intervals, width)).sum() / width)


def shared_length(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of each interval of `a` with the same row of `b`."""
    return (np.minimum(a[:, 1], b[:, 1]) - np.maximum(a[:, 0], b[:, 0])).clip(0)
