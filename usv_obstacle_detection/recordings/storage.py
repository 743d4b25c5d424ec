"""One storage file of a bag: MCAP by its reference reader, sqlite3 and ROS 1's by rosbags."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import mcap.reader
from rosbags import rosbag1, rosbag2

Record = tuple[str, int, bytes]  # topic, time of recording in nanoseconds, and data


class Channel(NamedTuple):
    type: str  # "package/msg/Name"
    ros1: bool  # how it is serialised
    messages: int


def _to_type(name: str) -> str:
    package, kind = name.partition("/")[0], name.rpartition("/")[2]
    return "tf2_msgs/msg/TFMessage" if kind == "tfMessage" else f"{package}/msg/{kind}"


class RosbagsFile:
    def __init__(self, path: Path) -> None:
        self._ros1 = path.suffix == ".bag"
        self._path = path
        self.channels = dict[str, Channel]()
        with self._open() as reader:
            for c in reader.connections:
                earlier = self.channels[c.topic].messages if c.topic in self.channels else 0
                self.channels[c.topic] = Channel(
                    _to_type(c.msgtype), self._ros1, earlier + c.msgcount
                )

    def _open(self) -> Any:
        return (rosbag1.Reader if self._ros1 else rosbag2.Reader)(self._path)

    def read(self, topics: Collection[str]) -> Iterator[Record]:
        with self._open() as reader:
            if wanted := [c for c in reader.connections if c.topic in topics]:
                yield from ((c.topic, time, data) for c, time, data in reader.messages(wanted))


class McapFile:
    def __init__(self, path: Path) -> None:
        self._path, self._in_order = path, False
        with path.open("rb") as stream:
            summary = mcap.reader.make_reader(stream).get_summary()
        counts: Counter[str] = Counter()
        kinds: dict[str, tuple[Any, Any]] = {}
        statistics = (
            summary.statistics.channel_message_counts if summary and summary.statistics else {}
        )
        self._indexed = bool(
            summary
            and summary.chunk_indexes
            and statistics
            and statistics.keys() <= summary.channels.keys()
        )
        if (
            summary
            and self._indexed
            and all(c.schema_id in (0, *summary.schemas) for c in summary.channels.values())
        ):
            for channel in summary.channels.values():
                kinds[channel.topic] = summary.schemas.get(channel.schema_id), channel
                counts[channel.topic] += statistics.get(channel.id, 0)
        else:  # all of the summary is optional
            self._indexed, self._in_order, last = False, True, 0
            for schema, channel, message in self._iterate(None, sort=False):
                kinds[channel.topic] = schema, channel
                counts[channel.topic] += 1
                self._in_order, last = self._in_order and message.log_time >= last, message.log_time
        self.channels = {
            topic: Channel(
                _to_type(schema.name if schema else ""),
                channel.message_encoding == "ros1",
                counts[topic],
            )
            for topic, (schema, channel) in kinds.items()
            if channel.message_encoding in ("cdr", "ros1")
        }

    def _iterate(self, topics: Collection[str] | None, sort: bool) -> Iterator[Any]:
        with self._path.open("rb") as stream:
            reader = (mcap.reader.SeekingReader if self._indexed else mcap.reader.NonSeekingReader)(
                stream
            )
            yield from reader.iter_messages(topics, log_time_order=sort)

    def read(self, topics: Collection[str]) -> Iterator[Record]:
        """With no index, a file that is out of order is sorted in memory."""
        for _, channel, message in self._iterate(topics, sort=not self._in_order):
            yield channel.topic, message.log_time, message.data
