"""What a user draws on a frame: strokes, and boxes around things."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from usv_obstacle_detection.annotation.strokes import STROKE_LABELS, Stroke
from usv_obstacle_detection.core.detections import CLASSES, COLOURS, Detections
from usv_obstacle_detection.errors import InputError


@dataclass(frozen=True)
class Box:
    label: str  # its class
    colour: str
    corners: list[list[float]]  # top left and bottom right, as shares of the width and height


Mark = Stroke | Box


def _parse_points(values: Any) -> list[list[float]]:
    points = np.array(values, float)
    if points.ndim != 2 or points.shape[1] != 2 or not (np.abs(points - 0.5) <= 0.5).all():
        raise ValueError("points must be (x, y) from 0 to 1")
    return points.tolist()


def _parse_mark(record: Any) -> Mark:
    if "corners" in record:
        (x1, y1), (x2, y2) = corners = _parse_points(record["corners"])
        if record["label"] not in CLASSES or record["colour"] not in ("", *COLOURS):
            raise ValueError(f"no class {record['label']!r} or no colour {record['colour']!r}")
        if x1 >= x2 or y1 >= y2:
            raise ValueError("a box's corners must be its top left and its bottom right")
        return Box(record["label"], record["colour"], corners)
    if record["label"] not in STROKE_LABELS:
        raise ValueError(f"no label {record['label']!r}")
    if not 0 < float(record["width"]) <= 0.5:
        raise ValueError("width must lie above 0 and up to 0.5")
    return Stroke(record["label"], _parse_points(record["points"]), float(record["width"]))


def parse_marks(records: Any) -> list[Mark]:
    try:
        return list(map(_parse_mark, records))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"bad stroke or box: {error}") from error


def split_marks(marks: list[Mark]) -> tuple[list[Stroke], list[Box]]:
    return [m for m in marks if isinstance(m, Stroke)], [m for m in marks if isinstance(m, Box)]


def to_detections(boxes: list[Box], width: int, height: int) -> Detections:
    xyxy = np.reshape([box.corners for box in boxes], (-1, 4)) * [width, height, width, height]
    return Detections.of(xyxy, 1, [box.label for box in boxes], [box.colour for box in boxes])
