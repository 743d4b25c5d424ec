"""The boat's attitude by its IMU, at any stamp, and how far that may be wrong."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from usv_obstacle_detection.geometry.frames import is_orientation
from usv_obstacle_detection.geometry.history import History

IMU_GAP = 0.25  # seconds; an IMU that is farther from the frame is not used
RATE_SPAN = 0.03  # seconds each way over which turning rates are taken
USUAL_RATE = np.radians(12)  # a second; what `range_max` allows for
WAVE_ACCELERATION = np.radians([200, 100])  # of roll and pitch, a second squared, in a short chop


class ImuHistory(History[Sequence[float]]):
    """Recent orientations, interpolated to any stamp among them."""

    def add(self, stamp: float, xyzw: Sequence[float]) -> None:
        if is_orientation(xyzw) and self._admit(stamp):
            self._append(stamp, xyzw)

    def span(self, stamp: float) -> tuple[float, float]:
        """Two stamps near this one, inside the samples, to take rates between."""
        last = max(min(stamp + RATE_SPAN, self._stamps[-1]), self._stamps[0])
        return max(last - 2 * RATE_SPAN, self._stamps[0]), last

    def overrun(self, stamp: float) -> float:
        """Seconds by which the stamp lies outside the samples."""
        return max(0.0, stamp - self._stamps[-1], self._stamps[0] - stamp)

    def sag(self, stamp: float) -> float:
        """Seconds squared: times an angular acceleration, how far interpolation may miss."""
        index = bisect.bisect(self._stamps, stamp)
        inside = 0 < index < len(self._stamps)
        return (
            (stamp - self._stamps[index - 1]) * (self._stamps[index] - stamp) / 2 if inside else 0.0
        )

    def at(self, stamp: float) -> np.ndarray:
        """x, y, z, w, not quite of unit length."""
        after = min(bisect.bisect(self._stamps, stamp), len(self._stamps) - 1)
        before = max(0, after - 1)
        first, second = np.array([self._samples[before], self._samples[after]])
        share = np.interp(stamp, [self._stamps[before], self._stamps[after]], [0, 1])
        return first + share * (np.copysign(1, first @ second) * second - first)


class ImuReading(NamedTuple):
    """In radians."""

    angles: np.ndarray  # the boat's roll, pitch and yaw
    timing_errors: np.ndarray  # of roll and pitch, from stamps and gaps
    source: str = "imu"


def read_imu(
    imu: ImuHistory, stamp: float, boat_from_imu: Rotation, stamp_error: float
) -> ImuReading | None:
    if imu.gap(stamp) > IMU_GAP:
        return None
    first, last = imu.span(stamp)
    turns = (
        Rotation.from_quat([imu.at(time) for time in (stamp, first, last)]) * boat_from_imu.inv()
    )
    now, before, after = turns.as_euler("xyz")
    rates = np.abs(after - before)[:2] / (last - first) if last > first else np.full(2, USUAL_RATE)
    # Past its last sample, the IMU cannot show a roll that has only just begun.
    late = rates * stamp_error + (rates + USUAL_RATE) * imu.overrun(stamp)
    return ImuReading(now, late + WAVE_ACCELERATION * imu.sag(stamp))
