"""Boxes with class, colour and score, whatever detector or file they come from."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from usv_obstacle_detection.core import boxes
from usv_obstacle_detection.core.boxes import as_rows

BUOY, BOAT, PERSON, OBSTACLE_CLASS = CLASSES = "buoy", "boat", "person", "obstacle"
COLOURS = "red", "green", "yellow", "black", "white", "blue"
CORNERS = "x1", "y1", "x2", "y2"  # a box's keys in files
SWIMMER = "swimmer"  # a person who has no boat; other detectors may say so
_WORDS = {
    SWIMMER: "swimmer diver snorkeler",
    PERSON: "person people human pedestrian man woman child kayaker paddler rower canoeist surfer",
    BUOY: "buoy ball marker beacon totem",
    BOAT: "boat surfboard kayak canoe paddleboard ship vessel yacht ferry jetski dinghy barge raft",
}
# COCO is numbered from 0 with 80 classes (YOLO), or from 1 with 91 (DETR, torchvision). A number
# that means person or boat in either counts: a bicycle taken for a person only costs a detour.
NUMBERS = {0: PERSON, 1: PERSON, 8: BOAT, 9: BOAT, 37: BOAT, 42: BOAT}


@lru_cache(maxsize=1024)
def parse_name(name: str) -> tuple[str, str]:
    """Our class and colour for another's name, such as "Red-Buoy", "sailboats" or a COCO number."""
    if (number := name.strip().removesuffix(".0")).isdecimal():
        return NUMBERS.get(int(number[:9]), OBSTACLE_CLASS), ""
    words = [word.lower().removesuffix("s") for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)]
    words += ["".join(words)]  # SurfBoard, jet ski
    words += [BOAT for word in words if word.endswith((BOAT, "ship"))]
    kinds = (kind for kind, known in _WORDS.items() if set(words) & set(known.split()))
    colours = [colour for colour in COLOURS if colour in words]
    return next(kinds, OBSTACLE_CLASS), colours[0] if len(colours) == 1 else ""


@dataclass(frozen=True)
class Detections:
    """Arrays with a row for each box. Index it as an array, to pick boxes."""

    xyxy: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    classes: np.ndarray = field(default_factory=lambda: np.empty(0, str))
    colours: np.ndarray = field(default_factory=lambda: np.empty(0, str))

    @classmethod
    def of(
        cls,
        xyxy: ArrayLike,
        scores: ArrayLike = 1.0,
        classes: ArrayLike = OBSTACLE_CLASS,
        colours: ArrayLike = "",
    ) -> Detections:
        """Each of the last three is one for each box, or one for all."""
        corners = as_rows(xyxy, 4, "boxes")
        columns = np.asarray(scores, float), np.asarray(classes, str), np.asarray(colours, str)
        return cls(corners, *(c if c.ndim else np.full(len(corners), c) for c in columns))

    @classmethod
    def from_named(cls, xyxy: ArrayLike, scores: ArrayLike, names: Iterable[object]) -> Detections:
        """With another detector's class names, or COCO numbers, put into ours."""
        parsed = np.array([parse_name(str(name)) for name in names], str).reshape(-1, 2)
        return cls.of(xyxy, scores, *parsed.T)

    @classmethod
    def join(cls, *parts: Detections) -> Detections:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: Any) -> Detections:
        return Detections(*(column[rows] for column in vars(self).values()))

    def rotate_180(self, width: float, height: float) -> Detections:
        return replace(self, xyxy=boxes.rotate_180(self.xyxy, width, height))

    @property
    def persons(self) -> np.ndarray:
        return self.xyxy[self.classes == PERSON]

    @property
    def boats(self) -> np.ndarray:
        return self.xyxy[self.classes == BOAT]


def to_rows(boxes: Detections) -> list[dict[str, Any]]:
    keys = *CORNERS, "score", "class", "colour"
    columns = *boxes.xyxy.round(4).T, boxes.scores.round(4), boxes.classes, boxes.colours
    return [
        dict(zip(keys, row, strict=True))
        for row in zip(*(c.tolist() for c in columns), strict=True)
    ]
