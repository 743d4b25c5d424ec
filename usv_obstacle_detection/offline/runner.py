"""What the three nodes do together, on recorded frames."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from functools import cache

import numpy as np

from usv_obstacle_detection.core.camera_watch import Arrival
from usv_obstacle_detection.corridors import CorridorFinder, Passage
from usv_obstacle_detection.detection import Scene
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.messages.parse import parse_orientation, parse_stamp
from usv_obstacle_detection.people import Detections
from usv_obstacle_detection.pipeline.steps import PeopleStep, SceneStep
from usv_obstacle_detection.recordings.sources import Frame
from usv_obstacle_detection.settings import AllSettings


@dataclass(frozen=True)
class Result:
    frame: Frame
    bgr: np.ndarray | None  # None if the frame could not be read; the passage says why
    scene: Scene
    detections: Detections | None
    passage: Passage


class Pipeline:
    def __init__(self, settings: AllSettings) -> None:
        self.settings, people = settings, settings.person_detector
        self._scenes, self._people = SceneStep(), PeopleStep() if people.yolo_model else None
        self._scenes.configure(settings.obstacle_detector)
        if self._people:
            self._people.configure(people)
        self.finder = CorridorFinder(settings.corridor_finder)

    def __call__(self, frame: Frame, detections: Detections | None = None) -> Result:
        """`detections` stand in for those of a YOLO model."""
        stamp, now = frame.stamp / 1e9, (frame.recorded or frame.stamp) / 1e9
        self.finder.set_camera_info(frame.camera_info)
        for sample in frame.imu:
            self.finder.add_imu(parse_stamp(sample.header) / 1e9, parse_orientation(sample))
        read, delay = cache(frame.read), now - stamp if frame.recorded and stamp else None
        arrival = Arrival(now, frame.frame_id, delay)
        bgr, scene = self._scenes(read, arrival)
        with contextlib.suppress(InputError):  # the feed then falls silent, as it does live
            detections = self._people(read, arrival) if self._people else detections
        if detections is not None:
            self.finder.add_detections(stamp, detections, now)
        return Result(
            frame, bgr, scene, detections, self.finder(stamp, scene.edge, scene.obstacles, now)
        )
