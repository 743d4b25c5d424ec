"""Whether a box holds something real, and so whether the boxes' scores hold."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

import cv2
import numpy as np

from usv_obstacle_detection.core.boxes import box_centres, box_iou, box_sizes
from usv_obstacle_detection.core.labels import UNKNOWN, WATER
from usv_obstacle_detection.detection import ObstacleDetector, Scene
from usv_obstacle_detection.evaluation.figures import Figures, divide
from usv_obstacle_detection.evaluation.mask_scores import WIDTH

SCORES = [0, 0.3, 0.5, 0.7, 0.9, 1]
REAL_SHARE = 0.25


def _window(image: np.ndarray, centre: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """At least one pixel."""
    x1, y1 = (centre - reach).round().clip(0, np.array(image.shape[::-1]) - 1).astype(int)
    x2, y2 = (centre + reach).round().astype(int)
    return image[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)]


def judge_realness(scene: Scene, truth: np.ndarray) -> np.ndarray:
    """For each box, 1 if what it marks at its foot is truly not water, 0 if not, NaN if unknown."""
    reach = np.ones((1 + 2 * round(2 * truth.shape[1] / WIDTH),) * 2, np.uint8)
    solid = cv2.dilate(((truth != WATER) & (truth != UNKNOWN)).view(np.uint8), reach) > 0
    marked, result = ~scene.water_mask & (solid | (truth == WATER)), []
    for x1, y1, x2, y2 in scene.obstacles.xyxy.astype(int):
        foot = np.s_[(y1 + y2) // 2 : y2, x1:x2]
        result.append(
            solid[foot][marked[foot]].mean() >= REAL_SHARE if marked[foot].any() else np.nan
        )
    return np.array(result, float)


def judge_things(xyxy: np.ndarray, truth: np.ndarray, boxed: np.ndarray) -> np.ndarray:
    """1 for a box on a boxed thing or a patch afloat, 0 for one on water, and else NaN.

    Where things are boxed, a box on the shore is false too; a mask cannot tell that.
    """
    result = np.full(len(xyxy), np.nan)
    matches = box_iou(xyxy, boxed).max(axis=1, initial=0)
    for index, (centre, size) in enumerate(zip(box_centres(xyxy), box_sizes(xyxy), strict=True)):
        inside = _window(truth, centre, size / 2)
        around = _window(truth, centre, size + 3)
        solid = np.mean((inside != WATER) & (inside != UNKNOWN))
        if matches[index] > 0.2 or (solid >= REAL_SHARE and np.mean(around == WATER) > 0.6):
            result[index] = 1
        elif not matches[index] and (np.mean(inside == WATER) > 0.9 or len(boxed)):
            result[index] = 0
    return result


def reliability(
    frames: Iterable[tuple[np.ndarray, np.ndarray]], detector: ObstacleDetector
) -> dict[str, Figures]:
    rows = [np.empty((0, 2))]
    for image, truth in frames:
        scene = detector(image)
        real, things = judge_realness(scene, truth), scene.is_thing
        real[things] = judge_things(scene.obstacles.xyxy[things], truth, np.empty((0, 4)))
        rows.append(np.column_stack([scene.obstacles.scores, real]))
    scores, real = (table := np.vstack(rows))[~np.isnan(table[:, 1])].T
    bands = np.searchsorted(SCORES[1:-1], scores, "right")
    return {
        f"{low:g}-{high:g}": {
            "boxes": (count := int(np.sum(bands == band))),
            "mean_score": divide(scores[bands == band].sum(), count),
            "real": divide(real[bands == band].sum(), count),
        }
        for band, (low, high) in enumerate(itertools.pairwise(SCORES))
    }
