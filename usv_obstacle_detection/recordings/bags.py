"""Reading ROS 1 and ROS 2 bags, storage file by storage file, so that no metadata is needed."""

from __future__ import annotations

import errno
import os
import shlex
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import zstandard
from natsort import natsorted
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.pipeline.sensors import TF_TYPE
from usv_obstacle_detection.recordings.storage import Channel, McapFile, RosbagsFile

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_TYPE, FIX_TYPE = "sensor_msgs/msg/CameraInfo", "sensor_msgs/msg/NavSatFix"
_REPAIRS = {
    ".mcap": "mcap recover {} -o repaired.mcap",
    ".db3": "sqlite3 {} .recover | sqlite3 repaired.db3",
    ".bag": "rosbag reindex {}",
}


def _storage(path: Path) -> str:
    """ ".mcap", ".db3", ".bag", or "" for a file that is no part of a bag."""
    suffix = Path(path.name.lower().removesuffix(".zstd").removesuffix(".active")).suffix
    return suffix if suffix in _REPAIRS and path.name[0] != "." else ""


def storage_files(path: Path) -> list[Path]:
    """The parts of the bag at `path`, in order; none if it is no bag."""
    if path.name == "metadata.yaml":
        path = path.parent
    files = [file for file in (path.iterdir() if path.is_dir() else [path]) if _storage(file)]
    # Playing a compressed bag leaves an unpacked copy beside each part.
    return natsorted((f for f in files if f.with_name(f.name + ".zstd") not in files), key=str)


class Bag:
    """`types` and `counts` are by topic. A damaged part is reported when reading reaches it."""

    def __init__(self, path: Path) -> None:
        self._files = storage_files(path)
        self._scratch = tempfile.TemporaryDirectory()
        self._parts: list[RosbagsFile | McapFile | InputError] = []
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        for file in self._files:
            try:
                with self._explain_errors(file):
                    part = (McapFile if _storage(file) == ".mcap" else RosbagsFile)(
                        self._unpack(file)
                    )
            except InputError as error:
                if not self.counts:
                    raise
                self._parts.append(error)
                continue
            self._parts.append(part)
            for topic, channel in part.channels.items():
                self.types[topic] = channel.type
                self.counts[topic] += channel.messages

    def topics(self, *types: str) -> list[str]:
        return sorted(t for t, kind in self.types.items() if kind in types and self.counts[t])

    def _unpack(self, file: Path) -> Path:
        """The file under a plain name. rosbags goes by suffix, and puts names in URIs."""
        journal = file.with_name(file.name + "-wal")
        if journal.exists() and journal.stat().st_size:
            raise InputError(
                f"{file}: the recording was cut off, and messages remain in {journal.name}. "
                f"Repair it with: sqlite3 {shlex.quote(str(file))} "
                "'PRAGMA wal_checkpoint(TRUNCATE)'"
            )
        plain = Path(self._scratch.name, f"{self._files.index(file)}{_storage(file)}")
        if file.suffix.lower() == ".zstd":
            with file.open("rb") as packed, plain.open("wb") as unpacked:
                zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
        else:
            plain.symlink_to(file.resolve())
        return plain

    @contextmanager
    def _explain_errors(self, file: Path) -> Iterator[None]:
        try:
            if not os.access(file, os.R_OK):
                raise InputError(f"{file}: cannot be opened for reading")
            yield
        except InputError:
            raise
        except Exception as error:  # damage surfaces as the error of whichever decoder meets it
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise InputError(f"{file}: {error.strerror}") from error
            cause = str(error).replace(self._scratch.name, "") or type(error).__name__
            unpack = f"zstd -d {shlex.quote(str(file))}; " if file.suffix.lower() == ".zstd" else ""
            repair = _REPAIRS[_storage(file)].format(shlex.quote(str(file).removesuffix(".zstd")))
            raise InputError(
                f"{file}: the recording is cut off or damaged ({cause}). "
                f"Repair it with: {unpack}{repair}"
            ) from error

    def read(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Topic, time of recording in nanoseconds, and message."""
        for file, part in zip(self._files, self._parts, strict=True):
            if isinstance(part, InputError):
                raise part
            with self._explain_errors(file):
                for topic, time, data in part.read(topics):
                    yield topic, time, _deserialise(topic, data, part.channels[topic])

    def read_first(self, topic: str) -> Any:
        return next(self.read([topic]))[2]


def _deserialise(topic: str, data: bytes, channel: Channel) -> Any:
    store = _get_store(channel.ros1)
    if not channel.ros1 and data[:4] == zstandard.FRAME_HEADER:  # compressed by message
        data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
    try:
        return (store.deserialize_ros1 if channel.ros1 else store.deserialize_cdr)(
            data, channel.type
        )
    except Exception as error:  # rosbags asserts, unpacks and indexes
        raise InputError(f"{topic}: a message does not fit the standard {channel.type}") from error


@cache
def _get_store(ros1: bool) -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    if TF_TYPE not in store.types:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF_TYPE))
    return store
