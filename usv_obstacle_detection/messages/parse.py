"""Reading ROS messages, as rclpy and rosbags give them."""

from __future__ import annotations

import math
import posixpath
from collections.abc import Iterator
from typing import Any

import numpy as np

from usv_obstacle_detection.core.boxes import from_centres
from usv_obstacle_detection.core.detections import Detections, parse_name
from usv_obstacle_detection.core.images import check_size
from usv_obstacle_detection.core.scene import BLIND, EdgeEnd, SeaEdge
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.tracking.obstacle_map import MapThing


def parse_stamp(header: Any) -> int:
    return header.stamp.sec * 10**9 + header.stamp.nanosec


def parse_orientation(imu: Any) -> tuple[float, ...]:
    """An Imu message's x, y, z, w; zeros if it says that it has none."""
    return (0, 0, 0, 0) if imu.orientation_covariance[0] == -1 else _parse_vector(imu.orientation)


def find_info_topic(image_topic: str) -> str:
    """Where image_transport puts a camera's calibration."""
    return posixpath.join(posixpath.dirname(image_topic.removesuffix("/compressed")), "camera_info")


def parse_sea_edge(message: Any) -> SeaEdge:
    """A SeaEdge message, from our node or another, with an entry for every column."""
    width, height = message.width, message.height
    if message.status != message.STATUS_OK:
        return SeaEdge.unknown(width, height, message.reason or BLIND)
    check_size(width, height)
    x, y, near, ends = (np.asarray(a) for a in (message.x, message.y, message.near_y, message.ends))
    if not (width and height and 0 < len(x) == len(y) == len(near) == len(ends)):
        raise InputError(
            "sea_edge: the image has no size, or the arrays are empty or differ in length"
        )
    if not np.isfinite([x, y, near]).all() or (np.diff(x) < 0).any():
        raise InputError("sea_edge: the points are not finite, or not from left to right")
    columns = np.arange(width)
    rows, near_rows = (np.interp(columns, x, values).clip(0, height) for values in (y, near))
    nearest = np.interp(columns, x, np.arange(len(x))).round().astype(int)
    outside = (columns < x[0] - 1) | (columns > x[-1] + 1)
    ends = np.where(outside, EdgeEnd.UNKNOWN, ends[nearest]).astype(np.uint8)
    sky = np.asarray(message.sky_y, float)[nearest] if len(message.sky_y) == len(x) else None
    return SeaEdge(
        width,
        height,
        np.where(outside, near_rows, rows),
        ends,
        near_rows,
        message.upside_down,
        reason="" if (rows < near_rows).any() else message.reason,
        sky_rows=sky,
    )


def _parse_size(box: Any) -> tuple[float, float]:
    return (box.size_x, box.size_y) if hasattr(box, "size_x") else (box.size.x, box.size.y)


def _parse_best(detection: Any) -> tuple[float, int, str]:
    """Score, place and name of the best hypothesis. Of equals, the last is the most particular."""
    if not hasattr(detection, "results"):
        return detection.score, 0, detection.class_name or str(detection.class_id)
    each = (result.hypothesis for result in detection.results)
    return max(((h.score, i, h.class_id) for i, h in enumerate(each)), default=(0.0, 0, ""))


def parse_detections(message: Any) -> Detections:
    """vision_msgs' or yolo_ros's boxes. A tilted one gives the upright one around it."""
    boxes = [detection.bbox for detection in message.detections]
    rows = [
        [b.center.position.x, b.center.position.y, b.center.theta, *_parse_size(b)] for b in boxes
    ]
    x, y, theta, width, height = np.array(rows, float).reshape(-1, 5).T
    cos, sin = np.abs(np.cos(theta)), np.abs(np.sin(theta))
    sizes = np.abs([width * cos + height * sin, width * sin + height * cos]).T
    best = list(map(_parse_best, message.detections))
    xyxy = from_centres(np.column_stack([x, y]), sizes)
    return Detections.from_named(xyxy, [score for score, *_ in best], [name for *_, name in best])


def _parse_vector(value: Any) -> tuple[float, ...]:
    return (
        (value.x, value.y, value.z, value.w) if hasattr(value, "w") else (value.x, value.y, value.z)
    )


def parse_odometry(odometry: Any) -> tuple[float, tuple[float, ...], tuple[float, ...], str, str]:
    """The arguments of `CorridorFinder.add_odometry`."""
    pose, header = odometry.pose.pose, odometry.header
    return (
        parse_stamp(header) / 1e9,
        _parse_vector(pose.position),
        _parse_vector(pose.orientation),
        header.frame_id,
        odometry.child_frame_id,
    )


def parse_transforms(
    message: Any,
) -> Iterator[tuple[str, str, tuple[float, ...], tuple[float, ...]]]:
    """Parent, child, xyz and xyzw."""
    for one in message.transforms:
        yield (
            one.header.frame_id,
            one.child_frame_id,
            _parse_vector(one.transform.translation),
            _parse_vector(one.transform.rotation),
        )


def parse_map(message: Any) -> list[MapThing]:
    things = []
    for one in message.detections:
        place, names = one.bbox.center.position, parse_name(_parse_best(one)[2])
        covariance = np.reshape(one.results[0].pose.covariance, (6, 6))[:2, :2]
        things.append(
            MapThing(
                int(one.id), *names, place.x, place.y, covariance, one.bbox.size.x, 0j, math.nan
            )
        )
    return things
