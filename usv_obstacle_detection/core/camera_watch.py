"""Faults that show only over several frames: frozen, late, mixed with another camera's, or lost."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.settings import CameraSettings

FROZEN = "the camera is frozen on one picture"
MIXED = "the frames seem to come from more than one camera; give each its own topic"
FROZEN_FRAMES = 3
THUMBNAIL = 128, 72
STILL_LEVELS, STILL_SHARE = 3, 0.02  # grey levels that noise moves, and room for a burnt-in clock
MIXED_SECONDS = 1.0  # for which another frame_id is remembered
MIXED_FRAMES = 3  # in a row that each look far more like an earlier one than like the last
OTHER_VIEW, SAME_VIEW = 8.0, 0.25  # mean grey levels between two views; share of that within one
SAME_CLOCK = 30.0  # seconds; stamps farther from our clock are on another, or replayed


def _make_thumbnail(bgr: np.ndarray) -> np.ndarray:
    picked = cv2.resize(bgr, (2 * THUMBNAIL[0], 2 * THUMBNAIL[1]), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(
        cv2.cvtColor(picked, cv2.COLOR_BGR2GRAY), THUMBNAIL, interpolation=cv2.INTER_AREA
    )


class Arrival(NamedTuple):
    """Times are in seconds."""

    now: float  # on any steady clock
    frame_id: str = ""
    delay: float | None = None  # of the frame's stamp against the clock that stamps should be on
    upside_down: bool = False  # by TF


class CameraWatch:
    def __init__(self) -> None:
        self._still = np.zeros(THUMBNAIL[::-1], np.uint8)
        self._still_since = 0.0
        self._still_frames = 0
        self._recent: deque[np.ndarray] = deque(maxlen=3)
        self._frame_id: str | None = None
        self._mixed_until, self._alternations, self._same_clock = -math.inf, 0, False

    def check(self, bgr: np.ndarray, arrival: Arrival, limits: CameraSettings) -> None:
        """Raise InputError if the frame cannot stand for the present view."""
        thumbnail = _make_thumbnail(bgr)
        frozen = self._is_frozen(thumbnail, arrival.now, limits.frozen_timeout)
        mixed = self._is_mixed(thumbnail, arrival)
        if frozen or mixed:
            raise InputError(FROZEN if frozen else MIXED)
        if arrival.delay is not None:
            self._same_clock = arrival.delay > -SAME_CLOCK and (
                self._same_clock or arrival.delay < SAME_CLOCK
            )
            if self._same_clock and 0 < limits.max_delay < arrival.delay:
                raise InputError(
                    f"frames come over {limits.max_delay:g} s late; if only the camera's clock is "
                    "behind, set it right or set max_delay to 0"
                )

    def _is_frozen(self, thumbnail: np.ndarray, now: float, timeout: float) -> bool:
        """Water never stands still, but a frozen picture may have noise and a running clock."""
        if (
            np.count_nonzero(cv2.absdiff(thumbnail, self._still) > STILL_LEVELS)
            > STILL_SHARE * thumbnail.size
            or not self._still_frames
        ):
            self._still, self._still_since, self._still_frames = thumbnail, now, 0
        self._still_frames += 1
        return self._still_frames >= FROZEN_FRAMES and 0 < timeout <= now - self._still_since

    def _is_mixed(self, thumbnail: np.ndarray, arrival: Arrival) -> bool:
        if self._frame_id not in (None, arrival.frame_id):
            self._mixed_until = arrival.now + MIXED_SECONDS
        last, *earlier = [
            cv2.norm(thumbnail, old, cv2.NORM_L1) / thumbnail.size for old in self._recent
        ] or [0.0]
        if last > OTHER_VIEW and min(earlier, default=last) < SAME_VIEW * last:
            self._alternations += 2
        self._alternations = min(max(self._alternations - 1, 0), 2 * MIXED_FRAMES)
        self._recent.appendleft(thumbnail)
        self._frame_id = arrival.frame_id
        return arrival.now < self._mixed_until or self._alternations >= MIXED_FRAMES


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
