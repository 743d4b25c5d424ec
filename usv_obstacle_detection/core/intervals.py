"""Intervals along an axis, such as the image's x."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from usv_obstacle_detection.core.boxes import as_rows
from usv_obstacle_detection.errors import InputError


def find_gaps(spans: Iterable[Sequence[float]], start: float, stop: float) -> list[list[float]]:
    """What the (low, high) spans leave of start..stop, in order."""
    gaps = []
    for low, high in [*sorted(map(tuple, spans)), (stop, stop)]:
        if start < min(low, stop):
            gaps.append([start, min(low, stop)])
        start = max(start, high)
    return gaps


def free_corridors(blocked: ArrayLike, width: float) -> np.ndarray:
    """N x 2 blocked x intervals -> the M x 2 that they leave of 0..width, left to right."""
    if not 0 < width < np.inf:
        raise InputError(f"width must be a positive number, not {width}")
    spans = np.sort(as_rows(blocked, 2, "blocked"), axis=1).tolist()
    return np.array(find_gaps(spans, 0, width), float).reshape(-1, 2)


def coverage(intervals: ArrayLike, width: float) -> float:
    """The paper's Cov-1D: the share of the width that the intervals cover."""
    return float(1 - np.diff(free_corridors(intervals, width)).sum() / width)


def shared_length(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of each interval of `a` with the same row of `b`."""
    return (np.minimum(a[:, 1], b[:, 1]) - np.maximum(a[:, 0], b[:, 0])).clip(0)


def number_repeats(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ascending `values`, each repeated by its count, and each copy's number from 0."""
    copies = np.repeat(values, counts)
    return copies, np.arange(len(copies)) - np.searchsorted(copies, copies)
