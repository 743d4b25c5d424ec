"""Boxes with class, colour and score, whatever detector or file they come from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from usv_obstacle_detection.core import boxes
from usv_obstacle_detection.core.boxes import as_rows

BUOY, BOAT, PERSON, OBSTACLE_CLASS = CLASSES = "buoy", "boat", "person", "obstacle"
NAMES = {
    **dict.fromkeys(["person", "people", "human", "pedestrian", "swimmer"], PERSON),
    **dict.fromkeys(["boat", "surfboard", "kayak", "canoe", "paddleboard", "ship"], BOAT),
}
# COCO is numbered from 0 with 80 classes (YOLO), or from 1 with 91 (DETR, torchvision). A number
# that means person or boat in either counts: a bicycle taken for a person only costs a detour.
NUMBERS = {0: PERSON, 1: PERSON, 8: BOAT, 9: BOAT, 37: BOAT, 42: BOAT}


def parse_class(name: object) -> str:
    """PERSON, BOAT or "" for a class given by name, in any case, or by COCO number."""
    text = str(name).strip().lower()
    number = text.removesuffix(".0")
    return NUMBERS.get(int(number), "") if number.isdecimal() else NAMES.get(text, "")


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
        """Keep the persons and boats among boxes of any class."""
        found = cls.of(xyxy, scores, [parse_class(name) for name in names])
        return found[found.classes != ""]

    @classmethod
    def join(cls, *parts: Detections) -> Detections:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: np.ndarray | slice) -> Detections:
        return Detections(*(column[rows] for column in vars(self).values()))

    def rotate_180(self, width: float, height: float) -> Detections:
        return replace(self, xyxy=boxes.rotate_180(self.xyxy, width, height))

    @property
    def persons(self) -> np.ndarray:
        return self.xyxy[self.classes == PERSON]

    @property
    def boats(self) -> np.ndarray:
        return self.xyxy[self.classes == BOAT]
