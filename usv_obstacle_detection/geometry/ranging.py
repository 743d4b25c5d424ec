"""From points on the water in the picture to bearings and ranges, with their uncertainty."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from usv_obstacle_detection.geometry.attitude import Attitude
from usv_obstacle_detection.geometry.frames import wrap_angle
from usv_obstacle_detection.geometry.lens import Lens

PIXEL_ERROR = 1.5 / 512  # of a waterline, as a share of the picture's longer side
MAX_RANGE = 600.0  # metres; MAVLink carries no more than 655
FLAT = 1e-6


class Sighting(NamedTuple):
    bearings: np.ndarray  # radians, positive to port
    dips: np.ndarray  # radians below the horizon
    errors: np.ndarray  # bounds on the dips' errors


@dataclass(frozen=True)
class Ranger:
    """One frame's geometry. Bearings are levelled, and run on past +-pi for a camera astern."""

    lens: Lens
    attitude: Attitude
    height: float
    heave: float

    @cached_property
    def pixel_error(self) -> float:
        return PIXEL_ERROR * max(self.lens.width, self.lens.height) / self.lens.focal.min()

    @property
    def lowest(self) -> float:
        """The least height that the camera may have."""
        return max(self.height - self.heave, self.height / 2)

    @property
    def range_max(self) -> float:
        """What is published for a waterline that might just as well be the horizon."""
        error = self.attitude.usual_error + self.pixel_error
        return min(MAX_RANGE, self.lowest / np.tan(min(2 * error, 1.4)))

    def sight(self, points: np.ndarray) -> Sighting:
        matrix = self.attitude.level_from_optical
        x, y, z = rays = matrix @ self.lens.rays(points).T
        flat = np.sqrt(x * x + y * y + 1e-30)
        axis = math.atan2(matrix[1, 2], matrix[0, 2])
        bearings = axis + wrap_angle(np.arctan2(y, x) - axis)
        rises = self.attitude.rises @ rays[:2] / flat
        errors = self.attitude.error + self.pixel_error + rises.max(axis=0, initial=0)
        return Sighting(bearings, np.arctan2(-z, flat), errors)

    def best(self, sighting: Sighting) -> np.ndarray:
        """The most likely ranges; very large at and above the horizon."""
        return self.height / np.tan(sighting.dips.clip(FLAT, 1.57))

    def near(self, sighting: Sighting) -> np.ndarray:
        """The least ranges that the errors allow. Water seen above the horizon proves an error."""
        return self.lowest / np.tan((sighting.dips.clip(0) + sighting.errors).clip(FLAT, 1.57))

    def points(self, bearings: np.ndarray, ranges: np.ndarray | float) -> np.ndarray:
        """Where places on the water are in the picture."""
        x, y = ranges * np.cos(bearings), ranges * np.sin(bearings)
        level = np.array([x, y, np.full(len(x), -self.height)]).T
        return self.lens.points(level @ self.attitude.level_from_optical)

    def rotate_180(self) -> Ranger:
        """The same geometry, for the picture turned upside down."""
        attitude = replace(
            self.attitude, level_from_optical=self.attitude.level_from_optical * [-1, -1, 1]
        )
        return replace(self, lens=self.lens.rotate_180(), attitude=attitude)
