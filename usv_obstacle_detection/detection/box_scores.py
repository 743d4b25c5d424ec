"""How likely each box is to hold something real."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from usv_obstacle_detection.detection.outline import Outline

# Logistic weights for weights files that were never calibrated: the mean log-odds alone.
UNCALIBRATED = (0.0, 0.0, 1.0, 0.0, 0.0)


def gather_evidence(water_odds: np.ndarray, found: Outline) -> np.ndarray:
    """A row a box: 1, log area, mean and peak log-odds of "not water", and 1 for a notch."""
    rows = []
    for index, (x1, y1, x2, y2) in enumerate(found.afloat + found.notches):
        notch = index >= len(found.afloat)
        if notch:  # what lies above the edge behind it would be "not water" in any case
            y1 = max(y1, min(y2 - 2, found.rows[max(0, x1 - 2) : x2 + 2].min()))
        window = water_odds[y1:y2, x1:x2]
        against = -np.maximum(window[window <= 0], -8)
        area = max(1, len(against))
        rows.append([1, np.log(area), against.sum() / area, against.max(initial=0), notch])
    return np.array(rows, float).reshape(-1, len(UNCALIBRATED))


def score_boxes(rows: np.ndarray, weights: tuple[float, ...]) -> np.ndarray:
    return expit(rows @ (weights or UNCALIBRATED))
