"""The person detector's last word, and whether it still holds."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from usv_obstacle_detection.core.boxes import check_boxes
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.settings import BoatSettings

SAME_RUN = 0.5  # seconds from a frame within which a detection belongs to the same run of stamps


class DetectionFeed:
    """A detector that has been heard once is expected from then on."""

    def __init__(self, settings: BoatSettings) -> None:
        self.settings, self.stamp, self._arrival = settings, 0.0, 0.0
        self._found: Detections | None = None
        self._last_frame: tuple[float, tuple[int, int]] | None = None

    @property
    def heard(self) -> bool:
        return self._found is not None

    def add(self, stamp: float, found: Detections, now: float) -> None:
        self.stamp, self._found, self._arrival = stamp, found, now

    def take(self, stamp: float, now: float, size: tuple[int, int]) -> tuple[Detections, float]:
        """The detections in the frame's pixels, and their age. Raises if there are none."""
        settings, (last_stamp, last_size) = self.settings, self._last_frame or (stamp, size)
        self._last_frame = stamp, size
        if size != last_size or (stamp < last_stamp and abs(self.stamp - stamp) > SAME_RUN):
            self._arrival = -math.inf  # they belong to another picture: wait for new ones
        if self._found is None:
            if settings.expect_detections:
                raise InputError("the person detector is silent: no detections have come")
            return Detections(), 0.0
        age = max(now - self._arrival, abs(stamp - self.stamp) if stamp and self.stamp else 0)
        if age > settings.max_detection_age:
            raise InputError(
                "the person detector is silent or late: its last detections are older than "
                f"max_detection_age ({settings.max_detection_age:g} s), or on another clock"
            )
        xyxy = self._found.xyxy
        check_boxes(xyxy, "detections")
        if settings.detections_width:
            xyxy = xyxy * np.tile(
                np.divide(size, [settings.detections_width, settings.detections_height]), 2
            )
        if (xyxy[:, :2] > size).any():
            raise InputError(
                f"detections lie outside the {size[0]}x{size[1]} frame; "
                "set detections_width and detections_height to the size of their image"
            )
        return replace(self._found, xyxy=xyxy), age
