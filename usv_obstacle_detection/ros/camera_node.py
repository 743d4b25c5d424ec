"""What the two nodes that take images share: the newest frame, decoded and watched."""

from __future__ import annotations

import time
from functools import partial
from typing import Any, TypeVar

from usv_obstacle_detection.core.camera_watch import Arrival, LossWatch
from usv_obstacle_detection.geometry.tf_tree import TfTree
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.build import Message
from usv_obstacle_detection.messages.decoding import FrameDecoder
from usv_obstacle_detection.messages.parse import parse_stamp, parse_transforms
from usv_obstacle_detection.pipeline.sensors import TF_TYPE
from usv_obstacle_detection.pipeline.steps import Read
from usv_obstacle_detection.ros.base import ERROR, OK, WARN, BaseNode
from usv_obstacle_detection.ros.inputs import Input
from usv_obstacle_detection.settings import CameraSettings

S = TypeVar("S", bound=CameraSettings)
RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
LOSS_ADVICE = (
    "Fast DDS loses large best-effort frames: make the camera reliable, or start both it and these "
    "nodes with this package's config/dds/shared_memory.xml as their profile"
)


class CameraNode(BaseNode[S]):
    """A subclass gives `process`."""

    def __init__(self, name: str, kind: type[S], outputs: dict[str, str]) -> None:
        self._last_frame = self._busy = 0.0
        self._frames, self._loss, self._tf = 0, LossWatch(), TfTree()
        self.notes: dict[str, str] = {}  # for diagnostics
        self.warning = ""
        super().__init__(name, kind, outputs)

    def process(self, head: Message, read: Read, arrival: Arrival) -> None:
        raise NotImplementedError

    def load(self, settings: S) -> None:
        self._decoder = FrameDecoder(settings.bit_depth)

    def listen(self) -> list[Input]:
        sources = [("", RAW), ("", COMPRESSED), ("/compressed", COMPRESSED)]
        self._camera = Input(self, "image", sources, self.guard(self._on_frame))
        return [
            self._camera,
            Input(self, "/tf_static", [("", TF_TYPE)], self.guard(self._on_tf), 50, True),
        ]

    def _on_tf(self, message: Any) -> None:
        for transform in parse_transforms(message):
            self._tf.add(*transform)

    def _on_frame(self, image: Any) -> None:
        started, stamp = time.monotonic(), parse_stamp(image.header)
        self._loss.add(stamp / 1e9)
        self._frames += 1
        read = partial(self._decoder.decode_from, self._camera.match.topic, image)
        upside_down = self._tf.is_upside_down(self.settings.base_frame, image.header.frame_id)
        clock = self.get_clock().now().nanoseconds
        delay = (clock - stamp) / 1e9 if stamp and clock else None
        try:
            if self.is_wanted():
                self.process(
                    build.header(stamp, image.header.frame_id),
                    read,
                    Arrival(started, image.header.frame_id, delay, upside_down),
                )
        finally:
            self._last_frame = time.monotonic()
            self._busy += 0.2 * (self._last_frame - started - self._busy)

    def health(self) -> tuple[bytes, str, dict[str, str]]:
        match, lost = self._camera.match, self._loss.lost
        figures = {
            "topic": match.topic,
            "frames": str(self._frames),
            "ms a frame": f"{self._busy * 1e3:.1f}",
        }
        figures |= {"frames missed": f"{lost:.0%}", **self.notes}
        if time.monotonic() - self._last_frame > self.settings.camera_timeout:
            cause = self._camera.absence or f"no frames come on {match.topic}"
            advice = (
                ""
                if match.reliable or self._camera.absence
                else f"; if it is running, note that {LOSS_ADVICE}"
            )
            return ERROR, f"the camera is silent: {cause}{advice}", figures
        if warning := "; ".join(filter(None, [self._decoder.hint, self.warning])):
            return WARN, warning, figures
        # Frames that are skipped because this node is busy are no fault.
        if lost > 0.1 and not match.reliable and self._busy < 0.7 * self._loss.period:
            return (
                WARN,
                f"{lost:.0%} of the frames on {match.topic} are lost; {LOSS_ADVICE}",
                figures,
            )
        return OK, "ok" if self.is_wanted() else "idle: no subscribers", figures
