"""Frames that have boxes or nothing in place of a mask."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from usv_obstacle_detection.core.images import list_images
from usv_obstacle_detection.core.labels import NOT_WATER, OBSTACLE, SKY, UNKNOWN, WATER
from usv_obstacle_detection.datasets.box_files import read_box_file
from usv_obstacle_detection.datasets.sites import read_mask
from usv_obstacle_detection.errors import InputError

ASHORE = ("land", "human")  # box classes that do not float
SPECK = 0.004  # share of the frame


def tidy(labels: np.ndarray, specks: bool) -> np.ndarray:
    """Withdraw a teacher's usual slips: sky cut off from the top, and `specks` in the water."""
    parts = cv2.connectedComponents((labels == SKY).view(np.uint8))[1]
    labels[(parts > 0) & ~np.isin(parts, parts[: len(parts) // 8])] = NOT_WATER
    if specks:
        _, parts, stats, _ = cv2.connectedComponentsWithStats((labels != WATER).view(np.uint8))
        labels[(stats[:, cv2.CC_STAT_AREA] < SPECK * labels.size)[parts] & (parts > 0)] = UNKNOWN
    return labels


@dataclass
class Picture:
    """A frame without a mask."""

    site: str
    path: Path
    xyxy: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))

    def file_in(self, folder: Path) -> Path:
        (folder / self.site).mkdir(parents=True, exist_ok=True)
        return folder / self.site / f"{self.path.stem}.png"

    def labels(self, pseudo_labels: Path) -> np.ndarray:
        """The taught regions with the outlined things drawn in. No part of a box is water."""
        labels = tidy(read_mask(self.file_in(pseudo_labels / "regions")), specks=True)
        for x1, y1, x2, y2 in self.xyxy.round().clip(0).astype(int):
            inside = labels[y1:y2, x1:x2]
            inside[inside == WATER] = UNKNOWN
        labels[read_mask(self.file_in(pseudo_labels / "outlines")) > 0] = OBSTACLE
        return labels


def find_pictures(
    boxed: list[tuple[Path, Path]], unlabelled: list[Path], hold_out: list[str]
) -> list[Picture]:
    """The frames of (box file, image folder) pairs and of plain folders, less those held out."""
    pictures = [Picture(folder.name, path) for folder in unlabelled for path in list_images(folder)]
    for box_file, folder in boxed:
        frames = [f for f in read_box_file(box_file) if (folder / f.image).is_file()]
        if not frames:
            raise InputError(f"{box_file}: none of its images is in {folder}")
        for frame in frames:
            sized = (frame.boxes.xyxy[:, 2:] - frame.boxes.xyxy[:, :2]).min(axis=1) >= 2
            afloat = frame.boxes.xyxy[sized & ~np.isin(frame.boxes.classes, ASHORE)]
            pictures.append(Picture(folder.name, folder / frame.image, afloat))
    return [p for p in pictures if not any(p.path.match(pattern) for pattern in hold_out)]
