"""From a camera's frame to a detector's answer.

A step is configured once or often. It is called with `read`, which gives the frame or raises
InputError, and with the facts of the frame's arrival.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from usv_obstacle_detection.core.camera_watch import Arrival, CameraWatch
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.scene import Scene
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.people.detector import PersonDetector
from usv_obstacle_detection.settings import DetectorSettings, PersonSettings

Read = Callable[[], np.ndarray]


class _Step:
    def __init__(self) -> None:
        self._watch = CameraWatch()


class SceneStep(_Step):
    def configure(self, settings: DetectorSettings) -> None:
        self.detector, self._settings = ObstacleDetector.from_settings(settings), settings

    def __call__(self, read: Read, arrival: Arrival) -> tuple[np.ndarray | None, Scene]:
        """The frame, if it could be read, and its scene. A frame that is of no use is blind."""
        bgr, size = None, (0, 0)
        try:
            bgr = read()
            size = (bgr.shape[1], len(bgr))
            self._watch.check(bgr, arrival, self._settings)
            return bgr, self.detector(bgr, arrival.upside_down)
        except InputError as error:
            return bgr, Scene.unknown(*size, str(error))


class PeopleStep(_Step):
    def configure(self, settings: PersonSettings) -> None:
        self.detector, self._settings = PersonDetector.from_settings(settings), settings

    def __call__(self, read: Read, arrival: Arrival) -> Detections:
        """Raises InputError for a frame that is of no use: no boxes would mean nobody there."""
        self._watch.check(bgr := read(), arrival, self._settings)
        return self.detector(bgr, arrival.upside_down)
