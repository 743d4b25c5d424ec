"""Faults that show only over several frames: a frozen picture, and frames lost on the way."""

from __future__ import annotations

from collections import deque

import numpy as np

from usv_obstacle_detection.errors import InputError

FROZEN = "the camera is frozen on one picture"
FROZEN_FRAMES = 3
SAMPLE_STEP = 7


class FreezeWatch:
    """A live sensor never gives the same pixels twice."""

    def __init__(self) -> None:
        self.timeout, self._sample, self._since, self._repeats = 0.0, b"", 0.0, 0

    def check(self, bgr: np.ndarray, now: float) -> None:
        sample = bgr[::SAMPLE_STEP].tobytes()
        if sample != self._sample:
            self._sample, self._since, self._repeats = sample, now, 0
        self._repeats += 1
        if self._repeats >= FROZEN_FRAMES and 0 < self.timeout <= now - self._since:
            raise InputError(FROZEN)


class LossWatch:
    """Tells the share of lost frames from the gaps in the stamps of those that came."""

    def __init__(self) -> None:
        self._stamps: deque[float] = deque(maxlen=60)

    def add(self, stamp: float) -> None:
        if self._stamps and not 0 < stamp - self._stamps[-1] < 5:
            self._stamps.clear()
        self._stamps.append(stamp)

    @property
    def period(self) -> float:
        """Seconds between the camera's frames: the usual length of the shortest gaps."""
        gaps = np.diff(self._stamps)
        return float(np.median(gaps[gaps < 1.5 * np.quantile(gaps, 0.1)]))

    @property
    def lost(self) -> float:
        if len(self._stamps) < 8:
            return 0.0
        gaps = np.diff(self._stamps)
        return float(1 - len(gaps) / np.round(gaps / self.period).clip(1).sum())
