"""From our descriptions of messages to rclpy's own."""

from __future__ import annotations

import array
import importlib
from functools import cache
from typing import Any

import numpy as np

from usv_obstacle_detection.messages.build import Message


@cache
def message_class(name: str) -> Any:
    package, _, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


def _pack(values: np.ndarray) -> array.array[Any]:
    """rclpy checks any other kind of sequence item by item."""
    packed: array.array[Any] = array.array(values.dtype.char)
    packed.frombytes(values.data.cast("B") if values.size else b"")
    return packed


def _make(name: str, fields: dict[str, Any]) -> Any:
    return message_class(name)(
        **{key: _pack(v) if isinstance(v, np.ndarray) else v for key, v in fields.items()}
    )


def to_ros(message: Message) -> Any:
    return message.built(_make)
