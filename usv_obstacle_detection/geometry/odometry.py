"""Where the boat is in the odometry's frame, at any stamp. Places are complex: x + iy."""

from __future__ import annotations

import bisect
import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

from usv_obstacle_detection.geometry.frames import is_orientation
from usv_obstacle_detection.geometry.history import History

GAP = 0.5  # seconds; odometry that is farther from the frame is not used
JUMP = 1.5, 15.0  # metres, plus m/s, that the boat may move between two samples
YAW_JUMP = 0.3, 2.0  # radians, plus radians a second, likewise
STEADY_SPAN = 0.3  # seconds over which the velocity is taken


class BoatPose(NamedTuple):
    place: complex
    yaw: float
    velocity: complex = 0j


class OdometryHistory(History[tuple[complex, float]]):
    """A jump is taken for a correction of the boat's place, which the world must share in.

    `take_jump` gives the turn and shift that carry old places into the new frame.
    """

    def __init__(self) -> None:
        super().__init__()
        self.frame_id, self._jump = "", (1 + 0j, 0j)

    def add(self, stamp: float, xyz: Sequence[float], xyzw: Sequence[float], frame_id: str) -> None:
        (x, y, z, w), place = xyzw, complex(xyz[0], xyz[1])
        if not (
            is_orientation(xyzw)
            and cmath.isfinite(place)
            and self._admit(stamp, frame_id != self.frame_id)
        ):
            return
        yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
        if self._stamps:
            seconds, (last_place, last_yaw) = stamp - self._stamps[-1], self._samples[-1]
            yaw = last_yaw + math.remainder(yaw - last_yaw, math.tau)
            if (
                abs(place - last_place) > JUMP[0] + JUMP[1] * seconds
                or abs(yaw - last_yaw) > YAW_JUMP[0] + YAW_JUMP[1] * seconds
            ):
                turn = cmath.rect(1, yaw - last_yaw)
                shift = place - turn * (self._interpolate(min(stamp, self._stamps[-1] + GAP)).place)
                self._jump = turn * self._jump[0], turn * self._jump[1] + shift
                self._samples = [(turn * p + shift, a + yaw - last_yaw) for p, a in self._samples]
        self.frame_id = frame_id
        self._append(stamp, (place, yaw))

    def take_jump(self) -> tuple[complex, complex]:
        jump, self._jump = self._jump, (1 + 0j, 0j)
        return jump

    def at(self, stamp: float) -> BoatPose | None:
        return self._interpolate(stamp) if self.gap(stamp) <= GAP else None

    def _interpolate(self, stamp: float) -> BoatPose:
        """Past the last sample, the boat goes on as it did."""
        stamps, poses = self._stamps, self._samples
        after = min(max(bisect.bisect(stamps, stamp), 1), len(stamps) - 1)
        if after == 0:
            return BoatPose(*poses[0])
        earlier = min(bisect.bisect(stamps, stamps[after] - STEADY_SPAN), after - 1)
        before = after - 1 if stamp <= stamps[after] else earlier
        share = (stamp - stamps[before]) / (stamps[after] - stamps[before])
        (p0, a0), (p1, a1) = poses[before], poses[after]
        velocity = (p1 - poses[earlier][0]) / (stamps[after] - stamps[earlier])
        return BoatPose(p0 + share * (p1 - p0), a0 + share * (a1 - a0), velocity)
