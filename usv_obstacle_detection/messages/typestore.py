"""Messages as rosbags holds and serialises them."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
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
    "BoundingBox3D": ["geometry_msgs/Pose center", "geometry_msgs/Vector3 size"],
    "Detection3D": [
        "std_msgs/Header header",
        "ObjectHypothesisWithPose[] results",
        "BoundingBox3D bbox",
        "string id",
    ],
    "Detection3DArray": ["std_msgs/Header header", "Detection3D[] detections"],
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
    if name == "geometry_msgs/msg/Quaternion":  # rosbags keeps no default values
        fields = {"w": 1.0} | fields
    defaults = {
        field: _default(*kind) for field, kind in store.fielddefs[name][1] if field not in fields
    }
    return store.types[name](**defaults, **fields)


def to_rosbags(message: Message) -> Any:
    return message.built(_make)


def serialise(message: Message) -> bytes:
    return bytes(typestore().serialize_cdr(to_rosbags(message), message.type))
