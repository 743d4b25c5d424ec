"""What all cameras share of the boat: its IMU, its odometry and its TF tree."""

from __future__ import annotations

from collections.abc import Sequence

from scipy.spatial.transform import Rotation

from usv_obstacle_detection.geometry.frames import is_orientation
from usv_obstacle_detection.geometry.imu import ImuHistory
from usv_obstacle_detection.geometry.odometry import OdometryHistory
from usv_obstacle_detection.geometry.tf_tree import Mounting, TfTree


class Motion:
    def __init__(self) -> None:
        self.imu, self.imu_frame = ImuHistory(), ""
        self.odometry, self.odometry_tilt = OdometryHistory(), ImuHistory()
        self.tf = TfTree()

    def add_odometry(
        self,
        stamp: float,
        xyz: Sequence[float],
        xyzw: Sequence[float],
        frame_id: str,
        mounting: Mounting | None,
    ) -> None:
        """`mounting` is that of the frame whose pose this is, where that is not the boat's own."""
        # Odometry in two dimensions says that the boat is level, which it never is.
        is_flat = xyzw[0] == xyzw[1] == 0
        if mounting and is_orientation(xyzw):
            boat = Rotation.from_quat(xyzw) * Rotation.from_matrix(mounting.matrix.T)
            xyz = (xyz - boat.apply(mounting.xyz)).tolist()
            xyzw = boat.as_quat().tolist()
        self.odometry.add(stamp, xyz, xyzw, frame_id)
        if not is_flat:
            self.odometry_tilt.add(stamp, xyzw)
