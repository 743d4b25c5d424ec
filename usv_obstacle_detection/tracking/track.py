"""What is told of a tracked thing."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from usv_obstacle_detection.core.detections import OBSTACLE_CLASS
from usv_obstacle_detection.tracking.kalman import Filters

MIN_CLOSING = 0.05  # m/s, for a time to collision
_ROWS, _COLUMNS = np.array([[0, 1, 2, 3, 0, 1, 2, 3], [0, 1, 2, 3, 2, 3, 0, 1]])  # of the filters


@dataclass
class Track:
    """In the level frame, relative to the boat. Velocity leaves our own turning out."""

    id: int
    position: np.ndarray
    velocity: np.ndarray  # NaN until the sightings support one
    covariance: np.ndarray  # of x, y, vx, vy
    width: float
    time_to_collision: float  # inf if it passes clear; NaN with no velocity
    confirmed: bool
    unseen: float  # seconds since it was last seen
    class_id: str = OBSTACLE_CLASS
    colour: str = ""
    # With odometry, from the map:
    map_id: int = 0
    ground_velocity: np.ndarray = field(default_factory=np.full(2, np.nan).copy)
    time_to_closest: float = math.nan
    closest_distance: float = math.nan


def to_cartesian(
    filters: Filters, bearings: np.ndarray, ranges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """N x 4 states of x, y, vx, vy, and their covariances, from bearing and inverse range."""
    r = ranges[:, None]
    turning = filters.rate[:, :1]
    closing = filters.rate[:, 1:] * ranges[:, None] ** 2
    out = np.array([np.cos(bearings), np.sin(bearings)]).T
    left, count = out[:, ::-1] * [-1, 1], len(ranges)
    jacobian, polar = np.zeros((2, count, 4, 4))
    jacobian[:, :2, 0] = jacobian[:, 2:, 2] = r * left
    jacobian[:, :2, 1] = jacobian[:, 2:, 3] = -(r**2) * out
    jacobian[:, 2:, 0] = -r * turning * out - closing * left
    jacobian[:, 2:, 1] = 2 * r * closing * out - r**2 * turning * left
    entries = [filters.variance, filters.rate_variance, filters.covariance, filters.covariance]
    polar[:, _ROWS, _COLUMNS] = np.concatenate(entries, axis=1)
    states = np.concatenate([r * out, r * turning * left - closing * out], axis=1)
    return states, jacobian @ polar @ jacobian.transpose(0, 2, 1)


def time_to_collision(states: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """Seconds until each thing is upon us: inf if it passes beyond its reach, NaN if unknown."""
    x, y, vx, vy = states.T
    distances, speeds = np.hypot(x, y), np.hypot(vx, vy)
    closing = -(x * vx + y * vy) / distances
    clear = (closing <= MIN_CLOSING) | (np.abs(x * vy - y * vx) >= reaches * speeds)
    return np.where(clear, np.inf, distances / np.maximum(closing, MIN_CLOSING))
