"""The `obstacle_detector` node."""

from __future__ import annotations

from usv_obstacle_detection.core.camera_watch import Arrival
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.messages.build import OURS, Message
from usv_obstacle_detection.pipeline.steps import Read, SceneStep
from usv_obstacle_detection.pipeline.topics import scene_messages
from usv_obstacle_detection.ros.camera_node import RAW, CameraNode
from usv_obstacle_detection.settings import DetectorSettings


class ObstacleDetectorNode(CameraNode[DetectorSettings]):
    def __init__(self) -> None:
        outputs = {"water_mask": RAW, "overlay": RAW, "sea_edge": f"{OURS}/msg/SeaEdge"}
        outputs["obstacles"] = "vision_msgs/msg/Detection2DArray"
        self._step = SceneStep()
        super().__init__("obstacle_detector", DetectorSettings, outputs)

    def load(self, settings: DetectorSettings) -> None:
        self._step.configure(settings)
        super().load(settings)
        self.notes["device"] = device = self._step.detector.device
        self.get_logger().info(f"{settings.method} runs on {device}")

    def process(self, head: Message, read: Read, arrival: Arrival) -> None:
        bgr, scene = self._step(read, arrival)
        self.send(scene_messages(head, scene, bgr))
        if scene.blind:
            raise InputError(scene.edge.reason)
        device = self._step.detector.device
        self.warning = scene.edge.reason if device == self.notes["device"] else f"now on {device}"
