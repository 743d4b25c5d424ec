"""Frames that have boxes or nothing in place of a mask."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from usv_obstacle_detection.core.boxes import box_sizes
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.images import list_images
from usv_obstacle_detection.datasets.box_files import read_box_file
from usv_obstacle_detection.errors import InputError

ASHORE = ("land", "human")  # box classes that do not float


@dataclass(frozen=True)
class Picture:
    path: Path
    things: Detections = field(default_factory=Detections)  # with the file's own class names

    @property
    def site(self) -> str:
        """Its folder and the one above, since many are called `images`."""
        return "_".join(self.path.resolve().parts[-3:-1])

    def is_among(self, patterns: list[str]) -> bool:
        return any(self.path.match(pattern) for pattern in patterns)


def find_pictures(boxed: list[tuple[Path, Path]], unlabelled: list[Path]) -> list[Picture]:
    """The frames of (box file, image folder) pairs and of plain folders."""
    pictures = [Picture(path) for folder in unlabelled for path in list_images(folder)]
    for box_file, folder in boxed:
        records = [r for r in read_box_file(box_file) if (folder / r.image).is_file()]
        if not records:
            raise InputError(f"{box_file}: none of its images is in {folder}")
        for image, _, boxes in records:
            afloat = (box_sizes(boxes.xyxy).min(axis=1) >= 2) & ~np.isin(boxes.classes, ASHORE)
            pictures.append(Picture(folder / image, boxes[afloat]))
    return pictures
