"""Recent samples of a sensor, by their stamps."""

from __future__ import annotations

import bisect
import math
from typing import Generic, TypeVar

T = TypeVar("T")
MEMORY = 4000  # samples
REWIND = 1.0  # seconds by which stamps must jump back for a new run, and not a late sample


class History(Generic[T]):
    def __init__(self) -> None:
        self._stamps, self._samples, self.epoch = list[float](), list[T](), 0

    def _admit(self, stamp: float, restart: bool = False) -> bool:
        """False for a sample that is repeated or out of order."""
        if self._stamps and (restart or stamp < self._stamps[-1] - REWIND):
            self._stamps, self._samples, self.epoch = [], [], self.epoch + 1
        return not self._stamps or stamp > self._stamps[-1]

    def _append(self, stamp: float, sample: T) -> None:
        self._stamps.append(stamp)
        self._samples.append(sample)
        if len(self._stamps) > 2 * MEMORY:
            del self._stamps[:MEMORY], self._samples[:MEMORY]

    def gap(self, stamp: float) -> float:
        """Seconds to the nearest sample."""
        index = bisect.bisect(self._stamps, stamp)
        nearest = self._stamps[max(0, index - 1) : index + 1]
        return min((abs(other - stamp) for other in nearest), default=math.inf)
