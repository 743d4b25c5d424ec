"""Strokes of water, sky and obstacle: drawn by a user, or generated from a dense mask."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from usv_obstacle_detection.core.labels import NOT_WATER, OBSTACLE, SKY, UNKNOWN, WATER

STROKE_LABELS = {"water": WATER, "sky": SKY, "obstacle": OBSTACLE, "not_water": NOT_WATER}


@dataclass(frozen=True)
class Stroke:
    label: str  # a key of STROKE_LABELS
    points: list[list[float]]  # (x, y) as shares of the frame's width and height
    width: float  # of the brush, as a share of the frame's width


def rasterise(strokes: list[Stroke], width: int, height: int) -> np.ndarray:
    """A label image that is unknown but for the strokes. Later ones cover earlier ones."""
    labels = np.full((height, width), UNKNOWN, np.uint8)
    for stroke in strokes:
        points = (np.array([stroke.points[0], *stroke.points]) * (width, height)).astype(np.int32)
        thickness = max(1, round(stroke.width * width))
        cv2.polylines(labels, [points], False, (STROKE_LABELS[stroke.label],), thickness)
    return labels


def generate(
    labels: np.ndarray,
    rng: np.random.Generator,
    lines: int = 3,
    brush: int = 3,
    through: np.ndarray | None = None,
) -> list[Stroke]:
    """Straight `lines` for each label, each as long as it stays inside its region.

    With `through`, a mask of mistakes, the lines cross those, as a user's would.
    """
    height, width = labels.shape
    reach, strokes = np.arange(-width // 3, width // 3 + 1)[:, None], []
    for name, label in STROKE_LABELS.items():
        inside = cv2.erode((labels == label).view(np.uint8), np.ones((brush + 2,) * 2, np.uint8))
        starts = np.argwhere(inside if through is None else inside & through)
        for y, x in starts[rng.permutation(len(starts))[:lines]]:
            angle = rng.normal(0, 0.35)
            line = (reach * (np.cos(angle), np.sin(angle)) + (x, y)).round().astype(int)
            held = line.clip(0, (width - 1, height - 1))
            outside = (held != line).any(axis=1) | (inside[held[:, 1], held[:, 0]] == 0)
            first = np.flatnonzero(outside & (reach[:, 0] < 0)).max(initial=-1) + 1
            last = np.flatnonzero(outside & (reach[:, 0] > 0)).min(initial=len(line)) - 1
            ends = (line[[first, last]] + 0.5) / (width, height)
            strokes.append(Stroke(name, ends.tolist(), brush / width))
    return strokes
