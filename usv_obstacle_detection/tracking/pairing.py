"""Pairing known things (rows) with sightings (columns), for the tracker and the map."""

from __future__ import annotations

import numpy as np
from scipy.optimize import linear_sum_assignment

SPAN_SCATTER = 0.5  # deviation of the log of a box's width from frame to frame
LEAST_SPAN = 0.005  # radians added to half a span, for the error of a small box


def compare_spans(known: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The cost of each difference between two half spans."""
    return (np.log((seen + LEAST_SPAN) / (known[:, None] + LEAST_SPAN)) / SPAN_SCATTER) ** 2


def pair_up(
    costs: np.ndarray, gate: float, handicaps: np.ndarray, max_handicap: float
) -> tuple[np.ndarray, np.ndarray]:
    """The cheapest pairs within the gate. `handicaps` only decide between rivals."""
    possible = costs < gate
    rows, columns = linear_sum_assignment(
        np.where(possible, costs + np.minimum(handicaps, max_handicap), gate + max_handicap)
    )
    kept = possible[rows, columns]
    return rows[kept], columns[kept]
