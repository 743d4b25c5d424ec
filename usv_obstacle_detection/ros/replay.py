"""The `replay` node: plays a bag, a video or a folder as a camera would."""

from __future__ import annotations

import signal
import time
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import TransformStamped
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, Image

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.decoding import FrameDecoder
from usv_obstacle_detection.pipeline.sensors import IMU_TYPE, ODOMETRY_TYPE, STATIC_TF, TF_TYPE
from usv_obstacle_detection.recordings.frames import Frame
from usv_obstacle_detection.recordings.sources import open_recording
from usv_obstacle_detection.ros.base import shut_down
from usv_obstacle_detection.ros.conversion import message_class, to_ros
from usv_obstacle_detection.settings import split_list

WAIT_FOR_NODES = 15.0  # seconds
SETTLE = 1.0


def _copy(source: Any, target: Any) -> Any:
    """Fill an rclpy message from its rosbags twin, of ROS 1 (with K for k) or ROS 2."""
    for name in target.get_fields_and_field_types():
        value = getattr(source, name if hasattr(source, name) else name.upper())
        if name == "transforms":
            target.transforms = [_copy(item, TransformStamped()) for item in value]
        elif hasattr(value, "__msgtype__"):
            _copy(value, getattr(target, name))
        else:
            setattr(target, name, value.tolist() if isinstance(value, np.ndarray) else value)
    return target


class Replay(Node):
    def __init__(self) -> None:
        super().__init__("replay")
        defaults = {
            "input": "",
            "topic": "",
            "bag_imu_topic": "",
            "bag_odom_topic": "",
            "cameras": "",
            "rate": 1.0,
            "loop": False,
            "bit_depth": 16,
        }
        loose = ParameterDescriptor(dynamic_typing=True)
        self._given = {
            name: self.declare_parameter(name, v, loose).value for name, v in defaults.items()
        }
        spaces = [f"{name}/" for name in split_list(self._given["cameras"])] or [""]
        self._images = [self.create_publisher(Image, space + "image", 5) for space in spaces]
        self._infos = [
            self.create_publisher(CameraInfo, space + "camera_info", 5) for space in spaces
        ]
        self._sensors = {
            kind: self.create_publisher(message_class(kind), name, 100)
            for name, kind in (("imu", IMU_TYPE), ("odom", ODOMETRY_TYPE), ("/tf", TF_TYPE))
        }
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._mountings = self.create_publisher(message_class(TF_TYPE), "/tf_static", latched)
        self._static = dict[str, Any]()

    def play(self) -> None:
        given = self._given
        if not given["input"] or not isinstance(given["rate"], int | float) or given["rate"] <= 0:
            raise InputError(
                "set `input` to a bag, video or folder, and `rate` to a positive number"
            )
        waited = False
        while given["loop"] or not waited:
            path = Path(str(given["input"])).expanduser()
            decoder = FrameDecoder(given["bit_depth"])
            frames = open_recording(
                path,
                given["topic"] or None,
                given["bag_imu_topic"] or None,
                decoder,
                given["bag_odom_topic"] or None,
            ).frames
            if not waited:
                self._wait_for_nodes()
            waited, origin = True, None
            for frame in frames:
                due = (frame.recorded or frame.stamp) / 1e9 / given["rate"]
                origin = time.monotonic() - due if origin is None else origin
                time.sleep(max(0.0, origin + due - time.monotonic()))
                self._publish(frame)
        time.sleep(SETTLE)  # for the last frame to arrive

    def _wait_for_nodes(self) -> None:
        deadline = time.monotonic() + WAIT_FOR_NODES
        while time.monotonic() < deadline:
            if all(publisher.get_subscription_count() for publisher in self._images + self._infos):
                break
            time.sleep(0.05)
        time.sleep(SETTLE)

    def _publish(self, frame: Frame) -> None:
        if frame.camera >= len(self._images):
            raise InputError("`topic` names several cameras, so `cameras` must give each a name")
        for kind, sample in frame.sensors:
            if kind == STATIC_TF:  # a latched topic keeps only its last message
                self._static |= {
                    one.child_frame_id: _copy(one, TransformStamped()) for one in sample.transforms
                }
                self._mountings.publish(
                    message_class(TF_TYPE)(transforms=list(self._static.values()))
                )
            elif kind in self._sensors:
                self._sensors[kind].publish(_copy(sample, message_class(kind)()))
        if frame.camera_info:
            self._infos[frame.camera].publish(_copy(frame.camera_info, CameraInfo()))
        try:
            image = build.image(build.header(frame.stamp, frame.frame_id), frame.read())
        except InputError as error:
            self.get_logger().error(f"frame {frame.name}: {error}", throttle_duration_sec=5.0)
        else:
            self._images[frame.camera].publish(to_ros(image))


def _interrupt_once(*_: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C comes from the terminal and from launch
    raise KeyboardInterrupt


def main() -> int:
    # Ctrl-C must end a sleep, so here it is Python's alone.
    signal.signal(signal.SIGINT, _interrupt_once)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Replay()
    try:
        node.play()
    except InputError as error:
        node.get_logger().error(str(error))
        return 1
    except KeyboardInterrupt:
        pass
    finally:
        shut_down()
    return 0
