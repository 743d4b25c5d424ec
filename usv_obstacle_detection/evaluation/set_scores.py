"""The scores of one set: in all, frame by frame, and with pictures of what went wrong."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from usv_obstacle_detection.core.images import encode_jpeg, shrink_to
from usv_obstacle_detection.evaluation.figures import Figures

WORST, LARGE = 12, 1280  # frames of a set that are kept large, and their most pixels across
PICTURED, SMALL = 1000, 320  # likewise, for the first frames in any case
MISSED, FALSE, MISNAMED = (60, 60, 255), (0, 230, 255), (255, 80, 255)


def encircle(bgr: np.ndarray, xyxy: np.ndarray, colour: tuple[int, int, int]) -> None:
    """Wide enough to show in a small picture, and to leave the thing itself in view."""
    for x1, y1, x2, y2 in (
        (xyxy + bgr.shape[1] / 90 * np.array([-1, -1, 1, 1])).astype(int).tolist()
    ):
        cv2.rectangle(bgr, (x1, y1), (x2, y2), colour, 1 + bgr.shape[1] // 500)


def count_in_words(**counts: float) -> list[str]:
    return [f"{name.replace('_', ' ')}: {count:g}" for name, count in counts.items() if count]


@dataclass
class SetScores:
    name: str
    to_figures: Callable[[Counter[str]], Figures]
    counts: Counter[str] = field(default_factory=Counter)
    frames: list[tuple[str, Figures]] = field(default_factory=list)
    faults: list[list[str]] = field(default_factory=list)  # of each frame, in words
    pictures: list[bytes] = field(default_factory=list)
    worst: list[tuple[float, int, bytes]] = field(default_factory=list)  # badness, frame, JPEG

    @property
    def figures(self) -> Figures:
        return self.to_figures(self.counts)

    def add(
        self,
        name: str,
        counts: Counter[str],
        badness: float,
        faults: list[str],
        draw: Callable[[], np.ndarray],
    ) -> None:
        is_among_worst = faults and (len(self.worst) < WORST or badness > self.worst[0][0])
        if is_among_worst or len(self.frames) < PICTURED:
            picture = draw()
            self.pictures += [encode_jpeg(shrink_to(picture, SMALL), 60)] * (
                len(self.frames) < PICTURED
            )
            if is_among_worst:
                entry = badness, len(self.frames), encode_jpeg(shrink_to(picture, LARGE), 85)
                (heapq.heappush if len(self.worst) < WORST else heapq.heapreplace)(
                    self.worst, entry
                )
        self.counts.update(counts)
        self.frames.append((name, self.to_figures(counts)))
        self.faults.append(faults)
