"""Choosing the frames that are most worth drawing on."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from usv_obstacle_detection.core.images import decode_image, encode_jpeg, shrink_to
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.detection.series import detect_series

STORED_WIDTH = 1280
CANDIDATES_A_PICK = 12
TWINS = 6  # mean difference in grey levels under which two thumbnails show the same view


class _Candidate(NamedTuple):
    doubt: float
    number: int
    jpeg: bytes
    thumbnail: np.ndarray
    size: tuple[int, int]  # of the frame as it came


def pick_least_sure(
    pictures: Iterable[np.ndarray], detector: ObstacleDetector, count: int
) -> list[tuple[np.ndarray, np.ndarray | None]]:
    """The pictures with the most doubt, in their own order, and any hull. Near twins come last."""
    heap: list[_Candidate] = []
    for number, bgr, scene in detect_series(detector, enumerate(pictures)):
        full = len(heap) >= CANDIDATES_A_PICK * count
        doubt, shows_nothing = scene.doubt, scene.blind and not scene.doubt
        if not shows_nothing and (not full or doubt > heap[0].doubt):
            small = shrink_to(bgr, STORED_WIDTH)
            thumbnail = cv2.resize(small, (32, 24), interpolation=cv2.INTER_AREA).astype(float)
            candidate = _Candidate(
                doubt, number, encode_jpeg(small, 97), thumbnail, (bgr.shape[1], len(bgr))
            )
            (heapq.heapreplace if full else heapq.heappush)(heap, candidate)
    distinct: list[_Candidate] = []
    twins: list[_Candidate] = []
    for one in sorted(heap, reverse=True):
        is_twin = any(
            np.abs(one.thumbnail - other.thumbnail).mean() < TWINS for other in distinct[:count]
        )
        (twins if is_twin else distinct).append(one)
    picked = []
    for one in sorted((distinct + twins)[:count], key=lambda candidate: candidate.number):
        bgr = decode_image(one.jpeg, cv2.IMREAD_COLOR)
        size = bgr.shape[1], len(bgr)
        picked.append((bgr, detector.hull.cells(one.size, size) if detector.hull else None))
    return picked
