"""An example of running red and green gates from the map."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from usv_obstacle_detection.geometry.odometry import BoatPose
from usv_obstacle_detection.tracking.obstacle_map import MapThing

GATE_WIDTHS = 1.5, 10.0  # metres
PAST = 1.0  # metres beyond a gate at which it counts as run
SAME_GATE = 3.0  # metres between two middles
LEAD = 2.0  # metres beyond a gate that the boat aims at, as it passes
SEARCH = 18.0  # metres run straight on with no gate known, before the boat stops


def pair_gates(things: Sequence[MapThing]) -> list[tuple[complex, complex]]:
    """The red and green buoys that are each other's nearest."""
    reds, greens = (
        np.array([complex(t.x, t.y) for t in things if t.colour == colour])
        for colour in ("red", "green")
    )
    if not len(reds) or not len(greens):
        return []
    widths = np.abs(reds[:, None] - greens)
    return [
        (reds[red], greens[green])
        for red, green in enumerate(widths.argmin(axis=1))
        if widths[:, green].argmin() == red and GATE_WIDTHS[0] < widths[red, green] < GATE_WIDTHS[1]
    ]


class GatePilot:
    """Set `things` to the map, and call it for the bearing to steer for; None means stop."""

    def __init__(self) -> None:
        self.things: Sequence[MapThing] = ()
        self._run: list[complex] = []  # the start, and the middle of each gate since
        self._onward = 1 + 0j

    def __call__(self, boat: BoatPose) -> float | None:
        if not self._run:
            self._run, self._onward = [boat.place], np.exp(1j * boat.yaw)
        last = self._run[-1]
        ahead = [
            (middle, 1j * (green - red) / abs(green - red))
            for red, green in pair_gates(self.things)
            if (((middle := (red + green) / 2) - last) / self._onward).real > 0
            and all(abs(middle - done) > SAME_GATE for done in self._run[1:])
        ]
        if not ahead:
            if abs(boat.place - last) > SEARCH:
                return None
            return float(
                np.angle(
                    (last + (SEARCH + LEAD) * self._onward - boat.place) / np.exp(1j * boat.yaw)
                )
            )
        middle, through = min(ahead, key=lambda gate: abs(gate[0] - last))
        through *= math.copysign(1, ((middle - last) / through).real)
        if (along := ((boat.place - middle) / through).real) > PAST:
            self._run, self._onward = [*self._run, middle], through
        # The aim slides along the gate's axis, which brings the boat in square.
        return float(
            np.angle((middle + (along / 2 + LEAD) * through - boat.place) / np.exp(1j * boat.yaw))
        )
