"""Scoring a set again under roll, darkness, haze, blur, grey input and coarse JPEG."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from usv_obstacle_detection.core.labels import UNKNOWN, WATER
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.evaluation.figures import Figures, divide
from usv_obstacle_detection.simulation import degradations

ROLL = 30  # degrees


def _roll(image: np.ndarray, truth: np.ndarray, degrees: float) -> tuple[np.ndarray, np.ndarray]:
    """The corners that turn into view are filled with the mirror image, and are not scored."""
    size = truth.shape[::-1]
    turn = cv2.getRotationMatrix2D(((size[0] - 1) / 2, (size[1] - 1) / 2), degrees, 1)
    return (
        cv2.warpAffine(image, turn, size, borderMode=cv2.BORDER_REFLECT),
        cv2.warpAffine(truth, turn, size, flags=cv2.INTER_NEAREST, borderValue=(UNKNOWN,)),
    )


def _conditions(
    image: np.ndarray, truth: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    yield "clean", image, truth
    for degrees in (ROLL, -ROLL):
        yield "roll", *_roll(image, truth, degrees)
    yield "dark", degradations.dim(image, 0.25, 4, rng), truth
    yield "haze", degradations.haze(image, 0.5, 200), truth
    yield "blur", degradations.motion_blur(image, 9), truth
    yield "grey", degradations.grey(image), truth
    yield "jpeg", degradations.jpeg(image, 30), truth


def robustness(
    frames: Iterable[tuple[np.ndarray, np.ndarray]], detector: ObstacleDetector
) -> dict[str, Figures]:
    """For each condition: the share of frames answered, and the water IoU on those."""
    rng = np.random.default_rng(0)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for frame in frames:
        for name, image, truth in _conditions(*frame, rng):
            scene, water = detector(image), truth == WATER
            counts[name]["frames"] += 1
            if not scene.blind:
                union = (water | scene.water_mask) & (truth != UNKNOWN)
                counts[name].update(
                    answered=1, shared=int((water & scene.water_mask).sum()), union=int(union.sum())
                )
    return {
        name: {
            "answered": divide(n["answered"], n["frames"]),
            "water_iou": divide(n["shared"], n["union"]),
        }
        for name, n in counts.items()
    }
