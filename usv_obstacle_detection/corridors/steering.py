"""A short example of steering by corridors. It knows no rules of the road."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

CRUISE = 1.5  # m/s
MAX_TURN = 0.5  # radians a second
SLACK = 0.07  # radians kept from a corridor's sides, where it is wide enough
GENTLE = 0.18  # radians off the bow beyond which the boat slows, to turn on the spot
ABEAM = 1.2  # radians off the bow from which a boat with a map turns to its goal first
CROWDED = 0.3  # radians of room on a side, under which what bounds it will pass close
PASSING = 3.0  # metres run before turning in on the side where something was last in the way
LASTING = 0.3  # seconds after which a thing in the way is taken for more than a sparkle


def _join(corridors: Sequence[Any]) -> list[tuple[float, float]]:
    """Left and right bearings. Corridors that adjoin differ only in how far they are clear."""
    ways: list[tuple[float, float]] = []
    for corridor in corridors:
        adjoins = ways and abs(ways[-1][1] - corridor.left_bearing) < 1e-3
        ways.append((ways.pop()[0] if adjoins else corridor.left_bearing, corridor.right_bearing))
    return ways


class Helm:
    """`has_map` says that the corridors also avoid what has slipped out of view."""

    def __init__(self, has_map: bool = False) -> None:
        self._has_map, self._turning = has_map, False
        self._round = 1.0  # the way to turn while no corridor is open
        self._closed = 0.0  # seconds for which none has been
        self._crowded = {1.0: 0.0, -1.0: 0.0}  # seconds with little room, to port and to starboard
        self._passing = {1.0: 0.0, -1.0: 0.0}  # metres still to run

    def __call__(
        self, metric: bool, corridors: Sequence[Any], goal: float, seconds: float
    ) -> tuple[float, float]:
        """Speed and turn rate (positive to port) towards the bearing `goal`, for `seconds`."""
        if not metric:
            return 0.0, 0.0
        side = 1.0 if goal > 0 else -1.0
        self._turning = self._has_map and abs(goal) > (GENTLE if self._turning else ABEAM)
        if self._turning:  # on the spot, to see the way
            return 0.0, side * MAX_TURN
        if not corridors:  # stop; if it lasts, look around, away from the goal if going round
            if not self._closed and abs(goal) > GENTLE:
                self._round = -side
            self._closed += seconds
            if self._closed > LASTING:
                self._passing[-self._round] = PASSING
            return 0.0, self._round * MAX_TURN * (self._closed > LASTING)
        # What has slipped out of view is still there, so turn in on it only slowly.
        wish = (
            side * min(abs(goal), GENTLE / 2)
            if self._passing[side] > 0 and not self._has_map
            else goal
        )

        def nearest(left: float, right: float) -> float:
            slack = min(SLACK, (left - right) / 2)
            return float(np.clip(wish, right + slack, left - slack))

        left, right = min(
            _join(corridors), key=lambda w: abs(nearest(*w) - wish) + abs(nearest(*w)) / 2
        )
        heading = nearest(left, right)
        speed = CRUISE * float(np.interp(abs(heading), [GENTLE, 1.5 * GENTLE], [1, 0]))
        self._closed *= speed == 0
        for way, room in ((1.0, left), (-1.0, -right)):
            self._crowded[way] = self._crowded[way] + seconds if room < CROWDED else 0
            lasting = self._crowded[way] > LASTING
            self._passing[way] = PASSING if lasting else self._passing[way] - speed * seconds
        return speed, float(np.clip(1.5 * heading, -MAX_TURN, MAX_TURN))
