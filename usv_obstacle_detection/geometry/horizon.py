"""What one picture tells of the true horizon.

All water lies below it. All sky lies above it, since land lower than the camera would have water
behind it. So the horizon is one of the lines that part the two, however near the shore is.

Rays are taken in a frame with x along the view and z roughly up, and cut with the plane x = 1.
There the horizon is the line z = pitch + roll * y, whatever the lens. Both are tangents.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from usv_obstacle_detection.core.scene import EdgeEnd, SeaEdge
from usv_obstacle_detection.geometry.lens import Lens

COLUMNS = 64  # sampled across the picture
STRAYS = 3  # columns that the mask may have wrong
MIN_SKY = 6  # columns
MIN_AHEAD = 0.25  # cosine of the widest angle off the view that is used
USUAL_SHORE = 8.0  # metres: the height of trees and houses, for the likeliest horizon only
STRAIGHT = 0.006  # how far a point may lie from a line and still be on it
NEAR_SHORE = 0.08  # depth below the farthest water from which a waterline is near
LEAST_DEVIATION = np.array([0.003, 0.005])  # of the pitch and roll that a picture gives


class Estimate(NamedTuple):
    tilt: np.ndarray  # pitch and roll
    deviation: np.ndarray


class Shoreline:
    """The far ends of the water and the skyline, as (y, z) points."""

    def __init__(self, edge: SeaEdge, lens: Lens, frame_from_optical: np.ndarray) -> None:
        columns = ((np.arange(COLUMNS) + 0.5) * edge.width / COLUMNS).astype(int)
        rows, ends = edge.rows[columns], edge.ends[columns]
        sky = np.full(COLUMNS, np.nan) if edge.sky_rows is None else edge.sky_rows[columns]
        sky = np.where(ends == int(EdgeEnd.HORIZON), rows, sky)
        has_sky, wet = ~np.isnan(sky), rows < edge.near_rows[columns]
        points = np.empty((2, COLUMNS, 2))
        points[..., 0], points[..., 1] = columns + 0.5, (rows, np.where(has_sky, sky, rows))
        rays = (lens.rays(points.reshape(-1, 2)) @ frame_from_optical.T).reshape(2, COLUMNS, 3)
        ahead = rays[..., 0] > MIN_AHEAD
        water, sky = rays[..., 1:] / rays[..., :1].clip(MIN_AHEAD)
        wet, has_sky = wet & ahead[0], has_sky & ahead[1]
        self.water, self.sky = water[wet], sky[has_sky]
        self._across = water[:, 0]
        self._profile = np.where(
            [wet & (ends <= int(EdgeEnd.SOLID)), has_sky], [water[:, 1], sky[:, 1]], np.nan
        )
        # Dirt or the frame may end the water anywhere, which tells nothing of the horizon.
        both = wet & has_sky & (ends <= int(EdgeEnd.SOLID))
        self._feet, self._gaps = water[both], (sky - water)[both, 1].clip(0)

    def bound_below(self, rolls: np.ndarray) -> np.ndarray:
        """For each roll, the least pitch that keeps the water below the horizon."""
        if len(self.water) <= STRAYS:
            return np.full(len(rolls), -np.inf)
        return np.sort(self.water[:, 1] - rolls[:, None] * self.water[:, 0])[:, -1 - STRAYS]

    def bound_above(self, rolls: np.ndarray) -> np.ndarray:
        """For each roll, the greatest pitch that keeps the sky above the horizon."""
        if len(self.sky) < MIN_SKY:
            return np.full(len(rolls), np.inf)
        return np.sort(self.sky[:, 1] - rolls[:, None] * self.sky[:, 0])[:, STRAYS]

    def measure_turn(self, earlier: Shoreline) -> np.ndarray:
        """The change of pitch and roll that best moves the earlier edge and skyline onto these."""
        changes = self._profile - earlier._profile
        known = ~np.isnan(changes)
        y = self._across[known.nonzero()[1]]
        z = changes[known]
        # A near waterline moves with our own way as well, so it counts for little.
        depths = (self._profile[0][known[0]] - self.water[:, 1].max(initial=-1)) / NEAR_SHORE
        weights = far = np.concatenate([1 / (1 + depths**2), np.ones(len(y) - len(depths))])
        turn, terms = np.zeros(2), np.array([np.ones(len(y)), y, z])
        for _ in range(2 * (len(y) >= MIN_SKY)):  # then again, with passing things weighed down
            (a, b, u), (_, d, v) = ((terms[:2] * weights) @ terms.T).tolist()
            turn = np.array([d * u - b * v, a * v - b * u]) / (a * d - b * b + 1e-9)
            weights = far / (1 + ((z - turn @ terms[:2]) / STRAIGHT) ** 2)
        return turn

    def estimate(self, height: float) -> Estimate | None:
        """The likeliest horizon, from a camera `height` up. None where too little sky shows."""
        if len(self._gaps) < MIN_SKY:
            return None
        (y, z), lifts = self._feet.T, self._gaps * min(height / USUAL_SHORE, 0.5)
        # Of the lines through two points, take the one that most lie on and few lie above.
        first = np.arange(0, len(y) - len(y) // 4, 2)
        first, second = (
            np.concatenate([first, first]),
            np.concatenate([first + len(y) // 4, np.minimum(first + len(y) // 2, len(y) - 1)]),
        )
        rolls = (z[second] - z[first]) / (y[second] - y[first] - 1e-9)
        above = z - z[first, None] - rolls[:, None] * (y - y[first, None])
        votes = ((np.abs(above) < STRAIGHT) - 2 * (above > 2 * STRAIGHT)).sum(axis=1)
        on_line = np.abs(above[votes.argmax()]) < 2 * STRAIGHT
        y, values = y[on_line], np.array([z + lifts, lifts])[:, on_line]
        middle, means = y.sum() / len(y), values.sum(axis=1) / len(y)
        across = y - middle
        roll, lean = values @ across / (across @ across + 1e-9)
        # A bank that runs away at a slant has a skyline that leans the other way.
        doubt = np.array(
            [1.5 * means[1], 3 * abs(lean) + means[1] / (4 * (y.max() - y.min()) + 0.01)]
        )
        doubt[0] += doubt[1] * abs(middle)
        return Estimate(np.array([means[0] - roll * middle, roll]), doubt + LEAST_DEVIATION)
