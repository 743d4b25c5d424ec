"""The `corridor_finder` node."""

from __future__ import annotations

import importlib.util
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.corridors import CorridorFinder
from usv_obstacle_detection.corridors.passage import Passage, Status
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.build import OURS
from usv_obstacle_detection.messages.parse import parse_detections, parse_sea_edge, parse_stamp
from usv_obstacle_detection.pipeline.sensors import IMU_TYPE, ODOMETRY_TYPE, TF_TYPE, feed_sensor
from usv_obstacle_detection.pipeline.topics import (
    LEVEL_FRAME,
    hidden_boat_messages,
    passage_messages,
)
from usv_obstacle_detection.ros.base import ERROR, OK, WARN, BaseNode
from usv_obstacle_detection.ros.inputs import Input
from usv_obstacle_detection.settings import FinderSettings

BOXES, SCAN = "vision_msgs/msg/Detection2DArray", "sensor_msgs/msg/LaserScan"
OUTPUTS = {
    "corridors": f"{OURS}/msg/CorridorArray",
    "hidden_boats": BOXES,
    "obstacle_scan": SCAN,
    "mavros_scan": SCAN,
    "tracks": f"{OURS}/msg/TrackArray",
    "obstacle_map": "vision_msgs/msg/Detection3DArray",
    "markers": "visualization_msgs/msg/MarkerArray",
    "/tf": TF_TYPE,
}
YOLO_ROS = "yolo_msgs/msg/DetectionArray"
UNPAIRED = 20  # edges, and boxes, that wait for their partner
REPEAT_UNKNOWN = 0.2  # seconds


class _Pairs:
    """One camera's sea edges and boxes, joined by their stamps."""

    def __init__(self) -> None:
        self.edges: dict[int, Any] = {}
        self.boxes: dict[int, Any] = {}

    def add(self, waiting: dict[int, Any], message: Any) -> tuple[Any, Any] | None:
        waiting[stamp := parse_stamp(message.header)] = message
        if len(waiting) > UNPAIRED:
            del waiting[next(iter(waiting))]
        if stamp not in self.edges or stamp not in self.boxes:
            return None
        pair = self.edges[stamp], self.boxes[stamp]
        for pending in (self.edges, self.boxes):
            while stamp in pending:  # with it go all that came before it
                del pending[next(iter(pending))]
        return pair


class CorridorFinderNode(BaseNode[FinderSettings]):
    def __init__(self) -> None:
        self._finder = CorridorFinder()
        self._pairs = defaultdict[str, _Pairs](_Pairs)
        self._detections = dict[str, Input]()
        self._passage = Passage(Status.UNKNOWN, "no frame has come yet")
        self._last_frame = self._last_edge = self._last_answer = 0.0
        super().__init__("corridor_finder", FinderSettings, OUTPUTS)

    def load(self, settings: FinderSettings) -> None:
        if self._state == "active" and settings.camera_names != self.settings.camera_names:
            raise InputError("cameras can change only while the node is not active")
        self._finder.configure(settings)
        self._level_frame = settings.scan_frame or f"{self.get_namespace()}/{LEVEL_FRAME}".lstrip(
            "/"
        )

    def listen(self) -> list[Input]:
        def subscribe(
            name: str, kinds: list[str], depth: int, callback: Callable[..., None], *first: Any
        ) -> Input:
            latches = name.endswith(("camera_info", "tf_static"))
            return Input(
                self,
                name,
                [("", kind) for kind in kinds],
                self.guard(partial(callback, *first)),
                depth,
                latches,
            )

        sensors = {"imu": IMU_TYPE, "odom": ODOMETRY_TYPE, "/tf": TF_TYPE, "/tf_static": TF_TYPE}
        inputs = [
            subscribe(name, [kind], 50, feed_sensor, self._finder, kind)
            for name, kind in sensors.items()
        ]
        kinds = [BOXES, *[YOLO_ROS] * bool(importlib.util.find_spec("yolo_msgs"))]
        for camera in self.settings.camera_names:
            space = f"{camera}/" * bool(camera)
            self._detections[camera] = subscribe(
                space + "detections", kinds, 5, self._on_detections, camera
            )
            inputs += [
                subscribe(
                    space + "camera_info",
                    ["sensor_msgs/msg/CameraInfo"],
                    1,
                    partial(self._finder.set_camera_info, camera=camera),
                ),
                self._detections[camera],
                subscribe(space + "obstacles", [BOXES], 3, self._on_obstacles, camera),
                subscribe(space + "sea_edge", [f"{OURS}/msg/SeaEdge"], 3, self._on_edge, camera),
            ]
        return inputs

    def _on_detections(self, camera: str, message: Any) -> None:
        stamp, several = parse_stamp(message.header) / 1e9, self._detections[camera].publishers > 1
        self._finder.add_detections(
            stamp, parse_detections(message), time.monotonic(), several, camera
        )

    def _on_obstacles(self, camera: str, message: Any) -> None:
        if pair := self._pairs[camera].add(self._pairs[camera].boxes, message):
            self._observe(camera, *pair)

    def _on_edge(self, camera: str, message: Any) -> None:
        self._last_edge, pairs = time.monotonic(), self._pairs[camera]
        if message.status != message.STATUS_OK:
            pairs.edges.clear()  # what is older must not follow this
            self._observe(camera, message, None)
        elif pair := pairs.add(pairs.edges, message):
            self._observe(camera, *pair)

    def _observe(self, camera: str, edge: Any, boxes: Any) -> None:
        stamp = parse_stamp(edge.header)
        frame_id = edge.header.frame_id
        now = time.monotonic()
        obstacles = Detections() if boxes is None else parse_detections(boxes)
        if self._finder.observe(
            stamp / 1e9, parse_sea_edge(edge), obstacles, now, frame_id, camera
        ):
            self._answer(self._finder.answer(now), stamp)
        self._last_frame = now
        self.send(
            hidden_boat_messages(
                build.header(stamp, frame_id), self._finder.get_view(camera), self.settings
            )
        )

    def _answer(self, passage: Passage, stamp: int) -> None:
        self._passage, self._last_answer = passage, time.monotonic()
        self.send(passage_messages(passage, stamp, self._level_frame, self.settings))

    def _say_unknown(self, reason: str) -> None:
        self._answer(Passage(Status.UNKNOWN, reason), self.get_clock().now().nanoseconds)

    def tick(self) -> None:
        now, timeout = time.monotonic(), self.settings.camera_timeout
        said = self._passage.status == Status.UNKNOWN and now - self._last_answer < REPEAT_UNKNOWN
        if now - self._last_frame > timeout and not said:
            if self._passage.status != Status.UNKNOWN:  # later on, this could part a new pair
                self._pairs.clear()
            heard = now - self._last_edge <= timeout
            self._say_unknown(
                "no usable sea_edge and obstacles come with the same stamp"
                if heard
                else f"the camera is silent: no sea_edge for {timeout:g} s"
            )

    def stop(self) -> None:
        self._say_unknown("corridor_finder is not active")

    def health(self) -> tuple[bytes, str, dict[str, str]]:
        passage = self._passage
        figures = {"status": passage.status.name.lower(), "corridors": str(len(passage.corridors))}
        figures |= {f"age of {name}": f"{age:.3f}" for name, age in passage.sources.items()}
        level = ERROR if passage.status == Status.UNKNOWN else WARN if passage.reason else OK
        return level, passage.reason or "ok", figures
