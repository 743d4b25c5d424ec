"""The `corridor_finder` node."""

from __future__ import annotations

import importlib.util
import time
from collections.abc import Callable
from typing import Any

from usv_obstacle_detection.corridors import CorridorFinder, Passage, Status
from usv_obstacle_detection.messages.build import OURS
from usv_obstacle_detection.messages.parse import (
    parse_detections,
    parse_orientation,
    parse_sea_edge,
    parse_stamp,
)
from usv_obstacle_detection.people import Detections
from usv_obstacle_detection.pipeline.topics import passage_messages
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
    "markers": "visualization_msgs/msg/MarkerArray",
    "/tf": "tf2_msgs/msg/TFMessage",
}
YOLO_ROS = "yolo_msgs/msg/DetectionArray"
UNPAIRED = 20  # edges, and boxes, that wait for their partner
REPEAT_UNKNOWN = 0.2  # seconds


class CorridorFinderNode(BaseNode[FinderSettings]):
    def __init__(self) -> None:
        self._edges: dict[int, Any] = {}
        self._boxes: dict[int, Any] = {}
        self._finder = CorridorFinder()
        self._passage = Passage(Status.UNKNOWN, "no frame has come yet")
        self._last_frame = self._last_edge = self._last_answer = 0.0
        super().__init__("corridor_finder", FinderSettings, OUTPUTS)

    def load(self, settings: FinderSettings) -> None:
        self._finder.configure(settings)
        self._level_frame = settings.scan_frame or f"{self.get_namespace()}/camera_level".lstrip(
            "/"
        )

    def listen(self) -> list[Input]:
        def to(
            name: str, kind: str, callback: Callable[[Any], None], depth: int, *others: str
        ) -> Input:
            return Input(
                self,
                name,
                [("", k) for k in (kind, *others)],
                self.guard(callback),
                depth,
                name == "camera_info",
            )

        yolo_ros = [YOLO_ROS] * bool(importlib.util.find_spec("yolo_msgs"))
        self._detections = to("detections", BOXES, self._on_detections, 5, *yolo_ros)
        return [
            to("imu", "sensor_msgs/msg/Imu", self._on_imu, 50),
            to("camera_info", "sensor_msgs/msg/CameraInfo", self._finder.set_camera_info, 1),
            self._detections,
            to("obstacles", BOXES, self._on_obstacles, 3),
            to("sea_edge", f"{OURS}/msg/SeaEdge", self._on_edge, 3),
        ]

    def _on_imu(self, imu: Any) -> None:
        self._finder.add_imu(parse_stamp(imu.header) / 1e9, parse_orientation(imu))

    def _on_detections(self, message: Any) -> None:
        found = parse_detections(message)
        self._finder.add_detections(
            parse_stamp(message.header) / 1e9,
            found,
            time.monotonic(),
            self._detections.publishers > 1,
        )

    def _on_obstacles(self, message: Any) -> None:
        self._pair(self._boxes, message)

    def _on_edge(self, message: Any) -> None:
        self._last_edge = time.monotonic()
        if message.status == message.STATUS_OK:
            self._pair(self._edges, message)
            return
        self._edges.clear()  # what is older must not follow this
        self._find(message, Detections())

    def _pair(self, waiting: dict[int, Any], message: Any) -> None:
        stamp = parse_stamp(message.header)
        waiting[stamp] = message
        if len(waiting) > UNPAIRED:
            del waiting[next(iter(waiting))]
        if stamp in self._edges and stamp in self._boxes:
            edge, boxes = self._edges[stamp], self._boxes[stamp]
            for pending in (self._edges, self._boxes):
                while stamp in pending:  # with it go all that came before it
                    del pending[next(iter(pending))]
            self._find(edge, parse_detections(boxes))

    def _find(self, edge: Any, obstacles: Detections) -> None:
        stamp, now = parse_stamp(edge.header), time.monotonic()
        passage = self._finder(stamp / 1e9, parse_sea_edge(edge), obstacles, now)
        self._last_frame = now
        self._answer(passage, stamp, edge.header.frame_id)

    def _answer(self, passage: Passage, stamp: int, camera_frame: str) -> None:
        self._passage, self._last_answer = passage, time.monotonic()
        self.send(passage_messages(passage, stamp, camera_frame, self._level_frame, self.settings))

    def _unknown(self, reason: str) -> None:
        self._answer(Passage(Status.UNKNOWN, reason), self.get_clock().now().nanoseconds, "")

    def tick(self) -> None:
        now, timeout = time.monotonic(), self.settings.camera_timeout
        said = self._passage.status == Status.UNKNOWN and now - self._last_answer < REPEAT_UNKNOWN
        if now - self._last_frame > timeout and not said:
            self._edges.clear()
            self._boxes.clear()
            heard = now - self._last_edge <= timeout
            self._unknown(
                "no usable sea_edge and obstacles come with the same stamp"
                if heard
                else f"the camera is silent: no sea_edge for {timeout:g} s"
            )

    def stop(self) -> None:
        self._unknown("corridor_finder is not active")

    def health(self) -> tuple[bytes, str, dict[str, str]]:
        passage = self._passage
        figures = {"status": passage.status.name.lower(), "corridors": str(len(passage.corridors))}
        figures |= {f"age of {name}": f"{age:.3f}" for name, age in passage.sources.items()}
        level = ERROR if passage.status == Status.UNKNOWN else WARN if passage.reason else OK
        return level, passage.reason or "ok", figures
