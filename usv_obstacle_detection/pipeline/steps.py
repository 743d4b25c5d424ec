"""From a camera's frame to a detector's answer.

A step is configured once or often, and called with `read`, which gives the frame or raises
InputError, and with `now`, seconds on any steady clock.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from usv_obstacle_detection.core.camera_watch import FreezeWatch
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.scene import Scene
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.people.detector import PersonDetector
from usv_obstacle_detection.settings import DetectorSettings, PersonSettings

Read = Callable[[], np.ndarray]


class SceneStep:
    def __init__(self) -> None:
        self._freeze = FreezeWatch()

    def configure(self, settings: DetectorSettings) -> None:
        self.detector = ObstacleDetector.from_settings(settings)
        self._freeze.timeout = settings.frozen_timeout

    def __call__(self, read: Read, now: float) -> tuple[np.ndarray | None, Scene]:
        """The frame, if it could be read, and its scene. A frame that is of no use is blind."""
        bgr, size = None, (0, 0)
        try:
            bgr = read()
            size = (bgr.shape[1], len(bgr))
            self._freeze.check(bgr, now)
            return bgr, self.detector(bgr)
        except InputError as error:
            return bgr, Scene.unknown(*size, str(error))


class PeopleStep:
    def __init__(self) -> None:
        self._freeze = FreezeWatch()

    def configure(self, settings: PersonSettings) -> None:
        self.detector = PersonDetector.from_settings(settings)
        self._freeze.timeout = settings.frozen_timeout

    def __call__(self, read: Read, now: float) -> Detections:
        """Raises InputError for a frame that is of no use: no boxes would mean nobody there."""
        self._freeze.check(bgr := read(), now)
        return self.detector(bgr)
