"""Coordinate frames (REP 103).

optical  x right, y down, z forward: the camera's own
level    x forward, y to port, z up: at the camera, turning with its yaw but never tilting
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

BODY_FROM_OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def rotation(roll: float = 0.0, pitch: float = 0.0, yaw: float = 0.0) -> np.ndarray:
    """SciPy's matrix for ROS's angles. Positive roll lifts port; positive pitch dips the bow."""
    return Rotation.from_euler("xyz", [roll, pitch, yaw]).as_matrix()


def is_orientation(xyzw: Sequence[float]) -> bool:
    """False for the zeros and NaNs of a message that holds none."""
    return 0.25 < sum(part * part for part in xyzw) < 4


def wrap_angle(angle: np.ndarray) -> np.ndarray:
    """Into -pi..pi."""
    return angle - math.tau * np.rint(angle / math.tau)
