"""Writing messages to a ROS 2 bag, with no ROS installed."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from usv_obstacle_detection.messages.build import Message
from usv_obstacle_detection.messages.typestore import serialise, typestore


class BagWriter:
    """A bag in a new folder: sqlite3, which is all that a stock Humble plays."""

    def __init__(self, folder: Path, compress: bool = False) -> None:
        self._writer = Writer(folder, version=8, storage_plugin=StoragePlugin.SQLITE3)
        if compress:
            self._writer.set_compression(CompressionMode.MESSAGE, CompressionFormat.ZSTD)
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
