"""Where the boat is in the odometry's frame, at any stamp. Places are complex: x + iy."""

from __future__ import annotations

import bisect
import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

from usv_obstacle_detection.geometry.frames import is_orientation

MEMORY = 2000  # samples
GAP = 0.5  # seconds; odometry that is farther from the frame is not used
JUMP = 1.5, 15.0  # metres, plus m/s, that the boat may move between two samples
YAW_JUMP = 0.3, 2.0  # radians, plus radians a second, likewise
STEADY_SPAN = 0.3  # seconds over which the velocity is taken


class BoatPose(NamedTuple):
    place: complex
    yaw: float
    velocity: complex = 0j


class OdometryHistory:
    """A jump is taken for a correction of the boat's place, which the world must share in.

    `take_jump` gives the turn and shift that carry old places into the new frame.
    """

    def __init__(self) -> None:
        self.frame_id, self.epoch, self._jump = "", 0, (1 + 0j, 0j)
        self._stamps: list[float] = []
        self._poses: list[tuple[complex, float]] = []

    def add(self, stamp: float, xyz: Sequence[float], xyzw: Sequence[float], frame_id: str) -> None:
        (x, y, z, w), place = xyzw, complex(xyz[0], xyz[1])
        if not (is_orientation(xyzw) and cmath.isfinite(place)):
            return
        yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
        if self._stamps and (frame_id != self.frame_id or stamp < self._stamps[-1] - 1):
            self._stamps, self._poses, self.epoch = [], [], self.epoch + 1
        if self._stamps:
            if (seconds := stamp - self._stamps[-1]) <= 0:
                return
            last_place, last_yaw = self._poses[-1]
            yaw = last_yaw + math.remainder(yaw - last_yaw, math.tau)
            if (
                abs(place - last_place) > JUMP[0] + JUMP[1] * seconds
                or abs(yaw - last_yaw) > YAW_JUMP[0] + YAW_JUMP[1] * seconds
            ):
                turn = cmath.rect(1, yaw - last_yaw)
                shift = place - turn * (self._interpolate(min(stamp, self._stamps[-1] + GAP)).place)
                self._jump = turn * self._jump[0], turn * self._jump[1] + shift
                self._poses = [(turn * p + shift, a + yaw - last_yaw) for p, a in self._poses]
        self.frame_id = frame_id
        self._stamps.append(stamp)
        self._poses.append((place, yaw))
        if len(self._stamps) > 2 * MEMORY:
            del self._stamps[:MEMORY], self._poses[:MEMORY]

    def take_jump(self) -> tuple[complex, complex]:
        jump, self._jump = self._jump, (1 + 0j, 0j)
        return jump

    def at(self, stamp: float) -> BoatPose | None:
        index = bisect.bisect(self._stamps, stamp)
        near = any(abs(s - stamp) <= GAP for s in self._stamps[max(0, index - 1) : index + 1])
        return self._interpolate(stamp) if near else None

    def _interpolate(self, stamp: float) -> BoatPose:
        """Past the last sample, the boat goes on as it did."""
        stamps, poses = self._stamps, self._poses
        after = min(max(bisect.bisect(stamps, stamp), 1), len(stamps) - 1)
        if after == 0:
            return BoatPose(*poses[0])
        earlier = min(bisect.bisect(stamps, stamps[after] - STEADY_SPAN), after - 1)
        before = after - 1 if stamp <= stamps[after] else earlier
        share = (stamp - stamps[before]) / (stamps[after] - stamps[before])
        (p0, a0), (p1, a1) = poses[before], poses[after]
        velocity = (p1 - poses[earlier][0]) / (stamps[after] - stamps[earlier])
        return BoatPose(p0 + share * (p1 - p0), a0 + share * (a1 - a0), velocity)
