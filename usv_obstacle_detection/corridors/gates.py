"""An example of running red and green gates from the map."""

from __future__ import annotations

import cmath
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from usv_obstacle_detection.geometry.odometry import BoatPose
from usv_obstacle_detection.tracking.obstacle_map import MapThing

GATE_WIDTHS = 1.5, 10.0  # metres
PAST = 1.0  # metres beyond a gate at which it counts as run
SAME_GATE = 3.0  # metres between two middles
LEAD = 2.0  # metres beyond a gate that the boat aims at, as it passes
MAX_SKEW = math.radians(40)  # of a gate against the way to it; more, and it is no pair
ODD_COST = 5.0  # metres that a pair seems farther, if wholly askew or unlike in width
APPROACH = 2.5  # metres before a gate at which a boat that is off its axis joins that
CLEAR = 0.3  # metres inside a buoy that the boat must be heading
SEARCH = 18.0  # metres run straight on with no gate known, before the boat stops


class Gate(NamedTuple):
    cost: float  # metres; the least is run next
    middle: complex
    half: complex  # half its width, along its axis


def _list_gates(things: Sequence[MapThing], start: complex) -> Iterator[Gate]:
    """Each red and green buoy that could be a gate, for a boat that comes from `start`."""
    reds, greens = ([t for t in things if t.colour == colour] for colour in ("red", "green"))
    for red, green in itertools.product(reds, greens):
        half = complex(green.x - red.x, green.y - red.y) / 2
        middle = complex(red.x, red.y) + half
        skew = abs(math.cos(cmath.phase(half) - cmath.phase(middle - start)))
        if GATE_WIDTHS[0] < 2 * abs(half) < GATE_WIDTHS[1] and skew < math.sin(MAX_SKEW):
            unlike = abs(red.width - green.width) / max(red.width, green.width, 0.1)
            cost = abs(middle - start) + 2 * abs(half) + ODD_COST * (skew + unlike)
            yield Gate(cost, middle, 1j * half)


class GatePilot:
    """Set `things` to the map, and call it for the bearing to steer for; None means stop."""

    def __init__(self) -> None:
        self.things: Sequence[MapThing] = ()
        self._run: list[complex] = []  # the start, and the middle of each gate since
        self._onward, self._lined_up = 1 + 0j, False

    def __call__(self, boat: BoatPose) -> float | None:
        if not self._run:
            self._run, self._onward = [boat.place], np.exp(1j * boat.yaw)
        aim = self._choose_aim(boat.place)
        return None if aim is None else float(np.angle((aim - boat.place) / np.exp(1j * boat.yaw)))

    def _choose_aim(self, place: complex) -> complex | None:
        last = self._run[-1]
        ahead = [
            gate
            for gate in _list_gates(self.things, last)
            if ((gate.middle - last) / self._onward).real > SAME_GATE
            and all(abs(gate.middle - done) > SAME_GATE for done in self._run[1:])
        ]
        if not ahead:
            return last + (SEARCH + LEAD) * self._onward if abs(place - last) < SEARCH else None
        _, middle, half = min(ahead, key=lambda gate: gate.cost)
        through = half / abs(half) * math.copysign(1, ((middle - last) / half).real)
        offset = (place - middle) / through
        along, aside = offset.real, abs(offset.imag)
        if along < 0:
            self._lined_up = aside < abs(half) - CLEAR - along / 2
        if not self._lined_up:  # it would pass outside, or has: back to the approach
            return (
                middle + complex(min(along / 2, -APPROACH), offset.imag * (along > -PAST)) * through
            )
        if along > PAST:
            self._run, self._onward = [*self._run, middle], through
        # The aim slides along the gate's axis, which brings the boat in square.
        return middle + (along / 2 + LEAD) * through
