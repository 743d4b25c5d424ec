"""Scoring a set again mirrored, rolled, and in pictures that a worse camera would take."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np
from rich.progress import track

from usv_obstacle_detection.core.boxes import box_centres, warp_boxes
from usv_obstacle_detection.core.images import read_image, roll_frame
from usv_obstacle_detection.core.labels import UNKNOWN, WATER
from usv_obstacle_detection.datasets.pictures import Picture
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.evaluation import boxed
from usv_obstacle_detection.evaluation.figures import Figures, divide
from usv_obstacle_detection.simulation import degradations

ROLLS = {"roll": 30, "steep roll": 45, "on its side": 90}  # degrees, to either side
UNMOVED = np.eye(2, 3)


def _conditions(
    image: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each one's name, its picture, and the 2 x 3 map that takes the labels there."""
    width = image.shape[1]
    yield "clean", image, UNMOVED
    yield "mirrored", cv2.flip(image, 1), np.array([[-1.0, 0, width - 1], [0, 1, 0]])
    for name, degrees in ROLLS.items():
        for side in (1, -1):
            yield name, *roll_frame(image, side * degrees)  # the corners are not scored
    yield "dark", degradations.dim(image, 0.25, 4, rng), UNMOVED
    yield "bright", cv2.convertScaleAbs(image, alpha=1.7), UNMOVED
    yield "haze", degradations.haze(image, 0.5, 200), UNMOVED
    yield "blur", degradations.motion_blur(image, 9), UNMOVED
    yield "grey", degradations.grey(image), UNMOVED
    yield "jpeg", degradations.jpeg(image, 30), UNMOVED


def score_water(
    frames: Iterable[tuple[np.ndarray, np.ndarray]], detector: ObstacleDetector
) -> dict[str, Figures]:
    """For each condition: the share of frames answered, and the water IoU on those."""
    rng = np.random.default_rng(0)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for bgr, labels in frames:
        for name, image, move in _conditions(bgr, rng):
            truth = cv2.warpAffine(
                labels, move, labels.shape[::-1], flags=cv2.INTER_NEAREST, borderValue=(UNKNOWN,)
            )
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


def score_things(pictures: list[Picture], detector: ObstacleDetector) -> dict[str, Figures]:
    """For each condition: how well the things are seen whose centres stay in view."""
    rng = np.random.default_rng(0)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for picture in track(pictures, "Spoilt frames", transient=True):
        for name, image, move in _conditions(read_image(picture.path), rng):
            moved = replace(picture.things, xyxy=warp_boxes(picture.things.xyxy, move))
            centres = box_centres(moved.xyxy)
            in_view = ((centres >= 0) & (centres <= image.shape[1::-1])).all(axis=1)
            counts[name].update(boxed.judge(detector(image), moved[in_view]).counts)
    # Strays would count the mirror images in the corners.
    keys = "things", "safe", "found", "class_right", "colour_right", "colour_wrong"
    return {name: {key: boxed.to_figures(n)[key] for key in keys} for name, n in counts.items()}
