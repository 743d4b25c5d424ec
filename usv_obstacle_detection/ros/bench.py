"""Timing the nodes as processes of their own, from a camera's publish to a planner's callback."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from ament_index_python import get_package_prefix, get_package_share_directory
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Image

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.evaluation.figures import round_figures
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.parse import parse_stamp
from usv_obstacle_detection.msg import CorridorArray
from usv_obstacle_detection.ros.base import spin
from usv_obstacle_detection.ros.conversion import to_ros
from usv_obstacle_detection.ros.dds import choose_variable

PROGRAMS = Path(get_package_prefix(build.OURS), "lib", build.OURS)
PROFILE = Path(get_package_share_directory(build.OURS), "config", "dds", "shared_memory.xml")
METRES = ["-p", "camera_height:=1", "-p", "hfov:=80"]
START_LIMIT, STOP_LIMIT = 30.0, 10.0  # seconds


class Echo(Node):
    """The floor: a node that only sends each image's stamp on."""

    def __init__(self) -> None:
        super().__init__("echo")
        out = self.create_publisher(CorridorArray, "corridors", 5)
        self.create_subscription(
            Image, "image", lambda m: out.publish(CorridorArray(header=m.header)), 1
        )


@contextmanager
def _running(commands: list[list[str]], space: str) -> Iterator[list[subprocess.Popen[bytes]]]:
    processes = [
        subprocess.Popen([*c, "-r", f"__ns:={space}"], stderr=subprocess.DEVNULL) for c in commands
    ]
    try:
        yield processes
    finally:
        for process in processes:
            process.send_signal(signal.SIGINT)
        for process in processes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(STOP_LIMIT)
            process.kill()


def _megabytes(process: subprocess.Popen[bytes]) -> float:
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return round(pages * os.sysconf("SC_PAGE_SIZE") / 1e6, 1)


def _measure(
    commands: list[list[str]], images: list[Any], rate: float, count: int
) -> dict[str, float]:
    space = f"/usv_bench_{os.getpid()}_{time.monotonic_ns()}"
    node, executor = Node("camera", namespace=space), SingleThreadedExecutor()
    sent: dict[int, float] = {}
    delays: list[float] = []

    def heard(message: Any) -> None:
        if (start := sent.pop(parse_stamp(message.header), None)) is not None:
            delays.append(time.perf_counter() - start)

    def play(frames: int) -> None:
        origin = time.perf_counter()
        for index in range(frames):
            time.sleep(max(0.0, origin + index / rate - time.perf_counter()))
            image = images[(index + len(sent)) % len(images)]
            image.header.stamp = node.get_clock().now().to_msg()
            sent[parse_stamp(image.header)] = time.perf_counter()
            camera.publish(image)

    camera = node.create_publisher(Image, "image", 2)
    node.create_subscription(CorridorArray, "corridors", heard, 50)
    executor.add_node(node)
    threading.Thread(target=executor.spin, daemon=True).start()
    time.sleep(2)  # a participant that has only just started can take 3 s to find another
    started = time.perf_counter()
    with _running(commands, space) as processes:
        while not delays:
            if time.perf_counter() - started > START_LIMIT:
                raise InputError(f"no answer from {commands[0][0]} within {START_LIMIT:g} s")
            play(2)
        first = time.perf_counter() - started
        play(int(min(rate, 60)))
        time.sleep(0.3)
        before = _megabytes(processes[0])
        delays.clear()
        sending = time.perf_counter()
        play(count)
        achieved = count / (time.perf_counter() - sending)
        time.sleep(0.5)
        after = _megabytes(processes[0])
    executor.shutdown()
    node.destroy_node()
    median, high = np.percentile(delays or [np.nan], [50, 99]) * 1e3
    figures = {
        "sent Hz": achieved,
        "answered": len(delays),
        "median ms": median,
        "99% ms": high,
        "first s": first,
    }
    return round_figures(figures, 1) | {
        "MB before": before,
        "MB after": after,
    }


def time_topics(frames: list[np.ndarray], rate: float, count: int) -> dict[str, float]:
    """`count` frames at `rate` through both nodes, and the echo. Memory is the detector's."""
    os.environ.setdefault(choose_variable(os.environ), str(PROFILE))
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    images = [to_ros(build.image(build.header(0, "camera"), frame)) for frame in frames]
    nodes = [
        [str(PROGRAMS / "obstacle_detector"), "--ros-args"],
        [str(PROGRAMS / "corridor_finder"), "--ros-args", *METRES],
    ]
    rclpy.init()
    try:
        echo = _measure(
            [[sys.executable, "-m", __name__, "--ros-args"]],
            images,
            rate,
            min(count, int(10 * rate)),
        )
        return _measure(nodes, images, rate, count) | {
            f"echo {name}": echo[name] for name in ("median ms", "99% ms", "first s")
        }
    finally:
        rclpy.try_shutdown()


if __name__ == "__main__":
    spin(Echo)
