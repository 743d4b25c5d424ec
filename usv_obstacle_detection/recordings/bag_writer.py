"""Writing messages to a ROS 2 bag, with no ROS installed."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.build import OURS, Message

# The fields of vision_msgs 4, which rosbags does not know.
VISION_MSGS = {
    "Point2D": ["float64 x", "float64 y"],
    "Pose2D": ["Point2D position", "float64 theta"],
    "BoundingBox2D": ["Pose2D center", "float64 size_x", "float64 size_y"],
    "ObjectHypothesis": ["string class_id", "float64 score"],
    "ObjectHypothesisWithPose": [
        "ObjectHypothesis hypothesis",
        "geometry_msgs/PoseWithCovariance pose",
    ],
    "Detection2D": [
        "std_msgs/Header header",
        "ObjectHypothesisWithPose[] results",
        "BoundingBox2D bbox",
        "string id",
    ],
    "Detection2DArray": ["std_msgs/Header header", "Detection2D[] detections"],
}


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    texts = {f"vision_msgs/msg/{name}": "\n".join(lines) for name, lines in VISION_MSGS.items()}
    for path in Path(build.__file__).with_name("definitions").glob("*.msg"):
        texts[f"{OURS}/msg/{path.stem}"] = path.read_text()
    store.register(
        {k: v for name, text in texts.items() for k, v in get_types_from_msg(text, name).items()}
    )
    return store


def _default(kind: Nodetype, details: Any) -> Any:
    if kind == Nodetype.NAME:
        return _make(details, {})
    if kind == Nodetype.BASE:
        return "" if details[0] == "string" else 0
    (inner, inner_details), length = details
    if inner == Nodetype.NAME or inner_details[0] == "string":
        return []
    return np.zeros(length if kind == Nodetype.ARRAY else 0, inner_details[0])


def _make(name: str, fields: dict[str, Any]) -> Any:
    store = typestore()
    defaults = {
        field: _default(*kind) for field, kind in store.fielddefs[name][1] if field not in fields
    }
    return store.types[name](**defaults, **fields)


def serialise(message: Message) -> bytes:
    return bytes(typestore().serialize_cdr(message.built(_make), message.type))


class BagWriter:
    """An MCAP bag in a new folder."""

    def __init__(self, folder: Path) -> None:
        self._writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.open()
        self._connections: dict[str, Any] = {}

    def write(self, topic: str, time: int, message: Message) -> None:
        if topic not in self._connections:
            name = "/" + topic.lstrip("/")
            self._connections[topic] = self._writer.add_connection(
                name, message.type, typestore=typestore()
            )
        self._writer.write(self._connections[topic], time, serialise(message))

    def close(self) -> None:
        self._writer.close()
