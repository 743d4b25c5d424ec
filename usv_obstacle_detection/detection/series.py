"""The detector on a whole recording, for commands that draw one conclusion from it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from usv_obstacle_detection.core.scene import Scene
from usv_obstacle_detection.detection.detector import ObstacleDetector
from usv_obstacle_detection.detection.uprightness import ON_ITS_SIDE, UPSIDE_DOWN
from usv_obstacle_detection.errors import InputError

T = TypeVar("T")


def detect_series(
    detector: ObstacleDetector, pictures: Iterable[tuple[T, np.ndarray]]
) -> Iterator[tuple[T, np.ndarray, Scene]]:
    """Each pair with its scene. If most are not upright, nor are the rest: it raises at the end."""
    reasons: Counter[str] = Counter()
    for key, bgr in pictures:
        yield key, bgr, (scene := detector(bgr))
        reasons[scene.edge.reason] += 1
    if 2 * (reasons[UPSIDE_DOWN] + reasons[ON_ITS_SIDE]) > reasons.total():
        reason = max(UPSIDE_DOWN, ON_ITS_SIDE, key=reasons.__getitem__)
        raise InputError(f"{reason} ({reasons[reason]} of {reasons.total()} frames)")
