"""Coordinate frames (REP 103).

optical  x right, y down, z forward: the camera's own
level    x forward, y to port, z up: at the camera, turning with its yaw but never tilting
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

BODY_FROM_OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def rotation(roll: float = 0.0, pitch: float = 0.0, yaw: float = 0.0) -> np.ndarray:
    """The matrix for ROS's angles. Positive roll lifts port; positive pitch dips the bow."""
    # SciPy takes several times as long, and each frame needs one.
    (cr, sr), (cp, sp), (cy, sy) = ((math.cos(a), math.sin(a)) for a in (roll, pitch, yaw))
    tilt = [[cp, sp * sr, sp * cr], [0, cr, -sr], [-sp, cp * sr, cp * cr]]
    return np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]]) @ tilt


def is_orientation(xyzw: Sequence[float]) -> bool:
    """False for the zeros and NaNs of a message that holds none."""
    return 0.25 < sum(part * part for part in xyzw) < 4


def wrap_angle(angle: np.ndarray) -> np.ndarray:
    """Into -pi..pi."""
    return angle - math.tau * np.rint(angle / math.tau)
