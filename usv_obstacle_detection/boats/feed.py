"""Other detectors' last words, and whether they still hold."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from usv_obstacle_detection.core.boxes import MAX_BOXES, box_iou, check_boxes, scale_between
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.settings import BoatSettings

SAME_RUN = 0.5  # seconds from a frame within which a detection belongs to the same run of stamps
SAME_THING = 0.3  # overlap at which a newer box replaces an older one
MAX_REPORTS = 16
MAX_SHARE = 1.5  # boxes that all end below this run from 0 to 1, with a little overhang


class Report(NamedTuple):
    """One message of a detector."""

    stamp: float
    boxes: Detections
    age: float = 0.0  # seconds, for the frame that it is taken for
    arrival: float = 0.0


class DetectionFeed:
    """A detector that has been heard once is expected from then on.

    Where several share the feed, one's silence about a thing does not erase the other's box: that
    stands until a newer one overlaps it, or until it is too old.
    """

    def __init__(self, settings: BoatSettings) -> None:
        self.settings, self.heard, self.several = settings, False, False
        self._heard: list[Report] = []
        self._last_frame: tuple[float, tuple[int, int]] | None = None

    def add(self, stamp: float, found: Detections, now: float) -> None:
        if self._heard and stamp and 0 <= self._heard[-1].stamp - stamp < SAME_RUN:
            self.several = True  # one detector answers each frame once, and in order
        standing = []
        for old in self._heard[-MAX_REPORTS:] if self.several and len(found) <= MAX_BOXES else []:
            if len(
                boxes := old.boxes[(box_iou(old.boxes.xyxy, found.xyxy) < SAME_THING).all(axis=1)]
            ):
                standing.append(old._replace(boxes=boxes))
        self.heard, self._heard = True, [*standing, Report(stamp, found, arrival=now)]

    def take(self, stamp: float, now: float, size: tuple[int, int]) -> list[Report]:
        """What holds for this frame, in its pixels, the newest last. InputError if not known."""
        settings, (last_stamp, last_size) = self.settings, self._last_frame or (stamp, size)
        self._last_frame = stamp, size
        if size != last_size or stamp < last_stamp:  # the others belong to another picture
            reach = SAME_RUN if size == last_size else 0
            self._heard = [h for h in self._heard if abs(h.stamp - stamp) <= reach]
        if not self.heard:
            if settings.expect_detections:
                raise InputError("the person detector is silent: no detections have come")
            return []
        fresh = [
            Report(h.stamp, self._scale(h.boxes, size), age)
            for h in self._heard
            if (age := max(now - h.arrival, abs(stamp - h.stamp) if stamp and h.stamp else 0))
            <= settings.max_detection_age
        ]
        if not fresh:
            raise InputError(
                "the person detector is silent or late: its last detections are older than "
                f"max_detection_age ({settings.max_detection_age:g} s), or on another clock"
            )
        return fresh

    def _scale(self, boxes: Detections, size: tuple[int, int]) -> Detections:
        check_boxes(boxes.xyxy, "detections")
        own = self.settings.detections_width or size[0], self.settings.detections_height or size[1]
        in_shares = len(boxes) and boxes.xyxy.max() <= MAX_SHARE
        xyxy = boxes.xyxy * scale_between((1, 1) if in_shares else own, size)
        if (xyxy[:, :2] > size).any():
            raise InputError(
                f"detections lie outside the {size[0]}x{size[1]} frame; "
                "set detections_width and detections_height to the size of their image"
            )
        return replace(boxes, xyxy=xyxy)
