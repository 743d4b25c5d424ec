"""The detector on a whole recording, for commands that draw one conclusion from it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from usv_obstacle_detection.core.scene import Scene
from usv_obstacle_detection.detection.detector import ObstacleDetector
from usv_obstacle_detection.detection.uprightness import UPSIDE_DOWN
from usv_obstacle_detection.errors import InputError

T = TypeVar("T")


def detect_series(
    detector: ObstacleDetector, pictures: Iterable[tuple[T, np.ndarray]]
) -> Iterator[tuple[T, np.ndarray, Scene]]:
    """Each pair with its scene. If most are upside down, so are the rest: it raises at the end."""
    count = turned = 0
    for key, bgr in pictures:
        yield key, bgr, (scene := detector(bgr))
        count, turned = count + 1, turned + (scene.edge.reason == UPSIDE_DOWN)
    if 2 * turned > count:
        raise InputError(f"{UPSIDE_DOWN} ({turned} of {count} frames)")
