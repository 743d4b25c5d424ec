"""What the nodes do together, on recorded frames."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from usv_obstacle_detection.core.camera_watch import Arrival
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.scene import Scene
from usv_obstacle_detection.corridors import CorridorFinder
from usv_obstacle_detection.corridors.passage import Passage
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.pipeline.sensors import feed_sensor
from usv_obstacle_detection.pipeline.steps import PeopleStep, SceneStep
from usv_obstacle_detection.recordings.frames import Frame
from usv_obstacle_detection.settings import AllSettings


@dataclass(frozen=True)
class Result:
    frame: Frame
    bgr: np.ndarray | None  # None if the frame could not be read; the scene says why
    scene: Scene
    detections: Detections | None
    view: Passage  # what this camera alone made of it
    passage: Passage  # the answer; with several cameras, the one that this frame went into
    answered: bool = True  # that answer was given on this frame
    camera: str = ""  # its name, among several


class _Camera:
    def __init__(self, settings: AllSettings) -> None:
        self.scenes = SceneStep()
        self.people = PeopleStep() if settings.person_detector.yolo_model else None
        self.scenes.configure(settings.obstacle_detector)
        if self.people:
            self.people.configure(settings.person_detector)


class Pipeline:
    """`by_camera` holds the settings of the detectors of any camera that has its own."""

    def __init__(
        self, settings: AllSettings, by_camera: Mapping[str, AllSettings] | None = None
    ) -> None:
        self.finder = CorridorFinder(settings.corridor_finder)
        self._names = settings.corridor_finder.camera_names
        self._cameras = [_Camera((by_camera or {}).get(name, settings)) for name in self._names]
        self._waiting: list[Result] = []

    def __call__(self, frame: Frame, detections: Detections | None = None) -> list[Result]:
        """The results that this frame completes: with one camera, always its own.

        `detections` stand in for those of a YOLO model.
        """
        if frame.camera >= len(self._names):
            raise InputError("this command takes one camera's topic")
        finder, name, camera = self.finder, self._names[frame.camera], self._cameras[frame.camera]
        stamp, now = frame.stamp / 1e9, (frame.recorded or frame.stamp) / 1e9
        finder.set_camera_info(frame.camera_info, name)
        for kind, message in frame.sensors:
            feed_sensor(finder, kind, message)
        upside_down = finder.motion.tf.is_upside_down(finder.settings.base_frame, frame.frame_id)
        arrival = Arrival(
            now, frame.frame_id, now - stamp if frame.recorded and stamp else None, upside_down
        )
        read = cache(frame.read)
        bgr, scene = camera.scenes(read, arrival)
        with contextlib.suppress(InputError):  # the feed then falls silent, as it does live
            detections = camera.people(read, arrival) if camera.people else detections
        if detections is not None:
            finder.add_detections(stamp, detections, now, camera=name)
        is_due = finder.observe(stamp, scene.edge, scene.obstacles, now, frame.frame_id, name)
        view = finder.get_view(name)
        self._waiting.append(Result(frame, bgr, scene, detections, view, view, False, name))
        return self.finish() if is_due else []

    def finish(self) -> list[Result]:
        """Answer the frames that still wait for another camera's."""
        if not (waiting := self._waiting):
            return []
        last = waiting[-1].frame
        passage, self._waiting = self.finder.answer((last.recorded or last.stamp) / 1e9), []
        return [
            replace(result, passage=passage, answered=result is waiting[-1]) for result in waiting
        ]

    def run(self, frames: Iterable[Frame]) -> Iterator[Result]:
        for frame in frames:
            yield from self(frame)
        yield from self.finish()
