"""One look at the water, in the level frame. What is made from it knows no pixels or lenses."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

BEAM, CIRCLE = np.radians(1.0), 360
ALL_ROUND = (np.arange(CIRCLE) - CIRCLE // 2) * BEAM
CUT_OFF = 1.05  # times the blind zone's range, within which a thing touches it


class Sectors(NamedTuple):
    """Things on the water, each over a span of bearings at one range: Detections, projected."""

    spans: np.ndarray  # N x 2, right and left bearing
    near: np.ndarray  # the least range that the errors allow
    best: np.ndarray  # the most likely range
    scores: np.ndarray
    classes: np.ndarray
    colours: np.ndarray

    @property
    def half_spans(self) -> np.ndarray:
        return (self.spans[:, 1] - self.spans[:, 0]) / 2

    def cover(self, bearings: np.ndarray) -> np.ndarray:
        """Things x bearings: True where the one stands on the other."""
        return (bearings - self.spans[:, :1]) % math.tau <= 2 * self.half_spans[:, None]

    def pick(self, rows: np.ndarray | slice) -> Sectors:
        return Sectors(*(part[rows] for part in self))

    @classmethod
    def join(cls, *parts: Sectors) -> Sectors:
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))


class Sweep(NamedTuple):
    """What ends the water on each beam, from starboard to port."""

    bearings: np.ndarray  # of each beam's middle
    hits: np.ndarray  # the least range that the shore may have; inf where none is seen
    best: np.ndarray  # its most likely range
    seen: np.ndarray  # how far the water is in view, at the least
    blind: np.ndarray  # the range at which it comes into view

    def widen(self) -> Sweep:
        """On ALL_ROUND; the beams that are added see nothing."""
        columns = np.empty((4, CIRCLE))
        columns[:] = np.array([np.inf, np.inf, 0, np.inf])[:, None]
        columns[:, (to_beams(self.bearings) + CIRCLE // 2) % CIRCLE] = self[1:]
        return Sweep(ALL_ROUND, *columns)


class Errors(NamedTuple):
    """From which the errors of any bearing and range follow."""

    angle: float  # radians, of a waterline's place in the view
    tilt: float  # radians: the attitude's deviation
    heave: float  # metres
    height: float  # metres from the water to the viewpoint


@dataclass(frozen=True)
class Observation:
    stamp: float
    time: float  # runs on with the stamps, but never back
    epoch: int  # rises when stamps jump back or the camera changes: what came before is void
    heading: float | None  # of the level frame in the world, where an IMU gives it
    water: Sweep
    things: Sectors  # to be tracked
    afloat: np.ndarray  # for each of those, False if `water` follows its waterline in any case
    keep_out: list[Sectors]  # where hidden boats may be
    range_max: float
    errors: Errors
    origin: complex = 0j  # of the level frame in the boat's, as x + iy


def to_beams(bearings: np.ndarray) -> np.ndarray:
    return np.rint(bearings / BEAM).astype(int)
