"""What the detector makes of one frame."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, lru_cache

import cv2
import numpy as np

from usv_obstacle_detection.core.boxes import rotate_180
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.labels import OBSTACLE, UNKNOWN, WATER

BLIND = "the camera is blind: the frame shows nothing to judge by"


class EdgeEnd(IntEnum):
    """What ends the water at a point of the sea edge."""

    HORIZON = 0
    SOLID = 1
    BORDER = 2
    UNKNOWN = 3


@dataclass(frozen=True)
class SeaEdge:
    """The far end of the water, for each column of the image. The arrays are empty when blind.

    Rows count the borders between pixels, from 0 to the height. The water lies from `rows` to
    `near_rows`: downwards, or upwards in the picture of a camera that is mounted `upside_down`.
    """

    width: int
    height: int
    rows: np.ndarray
    ends: np.ndarray  # EdgeEnd values
    near_rows: np.ndarray  # where the own hull or the frame cuts the water off
    upside_down: bool = False
    reason: str = ""  # why it is blind, or else has water in no column
    # Where the sky first ends, seen from the top of the upright picture; NaN where none shows.
    sky_rows: np.ndarray | None = None

    @classmethod
    def unknown(cls, width: int, height: int, reason: str = BLIND) -> SeaEdge:
        return cls(width, height, np.empty(0), np.empty(0, np.uint8), np.empty(0), reason=reason)

    @property
    def blind(self) -> bool:
        return not len(self.rows)

    def rotate_180(self) -> SeaEdge:
        """The edge in the same picture turned upside down."""
        rows, near_rows = self.height - self.rows[::-1], self.height - self.near_rows[::-1]
        return replace(
            self,
            rows=rows,
            ends=self.ends[::-1],
            sky_rows=None if self.sky_rows is None else self.height - self.sky_rows[::-1],
            near_rows=near_rows,
            upside_down=not self.upside_down,
        )


@lru_cache(maxsize=16)
def source_cells(cells: int, pixels: int) -> np.ndarray:
    """For each pixel along one side, the cell of the smaller picture that it copies."""
    ramp = np.arange(cells, dtype=np.uint16)[None]
    return cv2.resize(ramp, (pixels, 1), interpolation=cv2.INTER_NEAREST_EXACT)[0].astype(np.intp)


@lru_cache(maxsize=512)
def _make_oval(height: int, width: int) -> np.ndarray:
    """A little fuller than the ellipse in a box of that size."""
    y, x = ((np.arange(n) + 0.5) / max(n, 1) * 2 - 1 for n in (height, width))
    return y[:, None] ** 2 + x**2 < 1.15


@dataclass(frozen=True)
class Scene:
    """Pixels are those of the input frame. The full-size images are made when first read."""

    edge: SeaEdge
    obstacles: Detections
    coarse_labels: np.ndarray  # at the size the detector worked at
    doubt: float  # share of the frame where water is neither likely nor unlikely
    score_evidence: np.ndarray  # what the scores of the last obstacles, those of the mask, rest on
    small_xyxy: np.ndarray  # things too small for the coarse labels, drawn into the full-size ones

    @classmethod
    def unknown(cls, width: int, height: int, reason: str = BLIND, doubt: float = 0.0) -> Scene:
        edge = SeaEdge.unknown(width, height, reason)
        labels = np.full((2, 2), UNKNOWN, np.uint8)
        return cls(edge, Detections(), labels, doubt, np.empty((0, 0)), np.empty((0, 4)))

    def rotate_180(self, width: int, height: int) -> Scene:
        obstacles = self.obstacles.rotate_180(width, height)
        labels = cv2.flip(self.coarse_labels, -1)
        edge = self.edge.rotate_180()
        small = rotate_180(self.small_xyxy, width, height)
        return replace(self, edge=edge, obstacles=obstacles, coarse_labels=labels, small_xyxy=small)

    @property
    def blind(self) -> bool:
        """True where the frame shows nothing to judge by."""
        return self.edge.blind

    @property
    def is_thing(self) -> np.ndarray:
        """For each obstacle: True if the PEN boxed it, False for a patch of the mask."""
        return np.arange(len(self.obstacles)) < len(self.obstacles) - len(self.score_evidence)

    @cached_property
    def labels(self) -> np.ndarray:
        """H x W uint8: 0 obstacle, 1 water, 2 sky, 4 unknown."""
        labels = self.coarse_labels
        for pixels in (self.edge.width, self.edge.height):  # copying whole rows beats resizing
            labels = cv2.transpose(labels)
            labels = labels.take(source_cells(len(labels), pixels), axis=0)
        for x1, y1, x2, y2 in self.small_xyxy.astype(int).tolist():
            labels[y1:y2, x1:x2][_make_oval(y2 - y1, x2 - x1)] = OBSTACLE
        return labels

    @cached_property
    def water_mask(self) -> np.ndarray:
        return self.labels == WATER

    @cached_property
    def sea_edge(self) -> np.ndarray:
        """N x 2 (x, y): a point for each column, left to right; none when blind."""
        return np.column_stack([np.arange(len(self.edge.rows)), self.edge.rows]).astype(float)
