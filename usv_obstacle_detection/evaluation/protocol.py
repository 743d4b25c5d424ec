"""The paper's protocol, on the published edge and boxes, by the rules of the MODD2 toolkit."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import cv2
import numpy as np

from usv_obstacle_detection.core.boxes import box_intersections, box_iou, box_sizes
from usv_obstacle_detection.core.labels import UNKNOWN
from usv_obstacle_detection.detection.outline import trace_outline
from usv_obstacle_detection.evaluation.figures import Figures, divide

MIN_OVERLAP = 0.15
MIN_AREA = 25  # pixels


@dataclass(frozen=True)
class Marks:
    """A sea edge (a row for each column) and boxes."""

    height: int
    rows: np.ndarray
    small: np.ndarray  # in the water
    large: np.ndarray  # across the edge, or not to be judged

    @classmethod
    def from_labels(cls, labels: np.ndarray) -> Marks:
        """Unknown pixels go to the nearest known class."""
        unknown = labels == UNKNOWN
        if unknown.any() and not unknown.all():
            nearest = cv2.distanceTransformWithLabels(
                unknown.view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
            )[1]
            labels = labels[~unknown][nearest - 1]
        found = trace_outline(labels, None)
        small, large = (np.array(b, float).reshape(-1, 4) for b in (found.afloat, found.notches))
        return cls(len(labels), found.rows, small, large)

    def share_above_edge(self, xyxy: np.ndarray) -> np.ndarray:
        corners = (
            xyxy.round().astype(int).clip(0, [len(self.rows) - 1, self.height - 1, 10**6, 10**6])
        )
        shares = [
            ((self.rows[x1 : max(x2, x1 + 1)] - y1) / max(y2 - y1, 1)).clip(0, 1).mean()
            for x1, y1, x2, y2 in corners
        ]
        return np.array(shares)


def count_marks(truth: Marks, rows: np.ndarray, xyxy: np.ndarray) -> Counter[str]:
    """One frame's counts for a predicted edge and boxes."""
    counted = (box_sizes(truth.small).prod(axis=1) >= MIN_AREA) & (
        truth.share_above_edge(truth.small) == 0
    )
    small, area = truth.small[counted], box_sizes(xyxy).prod(axis=1)
    kept = (area >= MIN_AREA) & (truth.share_above_edge(xyxy) == 0)
    kept &= ~(box_iou(xyxy, truth.small[~counted]) > MIN_OVERLAP).any(axis=1)
    matches = box_iou(xyxy[kept], small) >= MIN_OVERLAP
    # An obstacle that the edge has swallowed is avoided all the same.
    swallowed = Marks(truth.height, rows, xyxy, xyxy).share_above_edge(small) > MIN_OVERLAP
    found = matches.any(axis=0) | swallowed
    on_large = (box_intersections(xyxy[kept], truth.large) >= MIN_OVERLAP * area[kept, None]).any(
        axis=1
    )
    error = float(np.sqrt(np.mean((rows - truth.rows) ** 2.0)) / truth.height)
    counts = {
        "tp": found.sum(),
        "fn": (~found).sum(),
        "fp": (~matches.any(axis=1) & ~on_large).sum(),
    }
    return Counter(
        {name: int(n) for name, n in counts.items()} | {"rmse": error, "rmse_squared": error**2}
    )


def protocol_figures(n: Counter[str]) -> Figures:
    frames, true = n["frames"], n["tp"] + n["fn"]
    return {
        "edge_rmse": divide(n["rmse"], frames),
        "edge_rmse_spread": divide(
            max(0, frames * n["rmse_squared"] - n["rmse"] ** 2) ** 0.5, frames
        ),
        "box_precision": divide(n["tp"], n["tp"] + n["fp"]),
        "box_recall": divide(n["tp"], true),
        "box_f": divide(2 * n["tp"], true and true + n["tp"] + n["fp"]),
        "false_positives_per_frame": divide(n["fp"], frames),
    }
