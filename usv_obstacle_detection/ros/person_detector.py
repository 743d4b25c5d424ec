"""The `person_detector` node."""

from __future__ import annotations

from usv_obstacle_detection.core.camera_watch import Arrival
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.build import Message
from usv_obstacle_detection.pipeline.steps import PeopleStep, Read
from usv_obstacle_detection.ros.camera_node import CameraNode
from usv_obstacle_detection.settings import PersonSettings


class PersonDetectorNode(CameraNode[PersonSettings]):
    def __init__(self) -> None:
        self._step = PeopleStep()
        super().__init__(
            "person_detector", PersonSettings, {"detections": "vision_msgs/msg/Detection2DArray"}
        )

    def load(self, settings: PersonSettings) -> None:
        self._step.configure(settings)
        super().load(settings)
        self.notes["provider"] = self._step.detector.provider
        self.warning = self._step.detector.warning
        self.get_logger().info(f"{settings.yolo_model} runs on {self._step.detector.provider}")

    def process(self, head: Message, read: Read, arrival: Arrival) -> None:
        found = self._step(read, arrival)
        self.send({"detections": lambda: build.detections(head, found)})
