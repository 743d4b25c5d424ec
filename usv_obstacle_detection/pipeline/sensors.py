"""Handing the boat's other sensors to the corridor finder, from rclpy and from bags alike."""

from __future__ import annotations

from typing import Any

from usv_obstacle_detection.corridors import CorridorFinder
from usv_obstacle_detection.messages.parse import (
    parse_odometry,
    parse_orientation,
    parse_stamp,
    parse_transforms,
)

IMU_TYPE = "sensor_msgs/msg/Imu"
ODOMETRY_TYPE = "nav_msgs/msg/Odometry"
TF_TYPE = "tf2_msgs/msg/TFMessage"


STATIC_TF = "tf_static"  # in place of the type, for what never changes


def feed_sensor(finder: CorridorFinder, kind: str, message: Any) -> None:
    if kind == IMU_TYPE:
        finder.add_imu(
            parse_stamp(message.header) / 1e9, parse_orientation(message), message.header.frame_id
        )
    elif kind == ODOMETRY_TYPE:
        finder.add_odometry(*parse_odometry(message))
    elif kind in (TF_TYPE, STATIC_TF):
        for transform in parse_transforms(message):
            finder.add_transform(*transform)
