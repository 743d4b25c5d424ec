"""Reading ROS 1 and ROS 2 bags, storage file by storage file, so that no metadata is needed."""

from __future__ import annotations

import shlex
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zstandard
from natsort import natsorted
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from usv_obstacle_detection.errors import InputError

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_TYPE, IMU_TYPE = "sensor_msgs/msg/CameraInfo", "sensor_msgs/msg/Imu"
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
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        for file in self._files:
            try:
                with self._reader(file) as reader:
                    for connection in reader.connections:
                        package, *_, name = connection.msgtype.split("/")
                        self.types[connection.topic] = f"{package}/msg/{name}"
                        self.counts[connection.topic] += connection.msgcount
            except InputError:
                if not self.counts:
                    raise

    def topics(self, *types: str) -> list[str]:
        return sorted(t for t, kind in self.types.items() if kind in types and self.counts[t])

    def _readable(self, file: Path) -> Path:
        """The file under a plain name, unpacked. rosbags goes by suffix and puts names in URIs."""
        plain = Path(self._scratch.name, f"{self._files.index(file)}{_storage(file)}")
        if not plain.exists() and file.suffix.lower() == ".zstd":
            with file.open("rb") as packed, plain.open("wb") as unpacked:
                zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
        elif not plain.exists():
            plain.symlink_to(file.resolve())
        return plain

    @contextmanager
    def _reader(self, file: Path) -> Iterator[Any]:
        quoted, journal = shlex.quote(str(file)), file.with_name(file.name + "-wal")
        if journal.exists() and journal.stat().st_size:
            raise InputError(
                f"{file}: the recording was cut off, and messages remain in {journal.name}. "
                f"Repair it with: sqlite3 {quoted} 'PRAGMA wal_checkpoint(TRUNCATE)'"
            )
        try:
            reader = rosbag1.Reader if _storage(file) == ".bag" else rosbag2.Reader
            with reader(self._readable(file)) as opened:
                yield opened
        except Exception as error:  # damage surfaces as the error of whichever decoder meets it
            cause = str(error).replace(self._scratch.name, "") or type(error).__name__
            unpack = f"zstd -d {quoted}; " if file.suffix.lower() == ".zstd" else ""
            repair = _REPAIRS[_storage(file)].format(shlex.quote(str(file).removesuffix(".zstd")))
            raise InputError(
                f"{file}: the recording is cut off or damaged ({cause}). "
                f"Repair it with: {unpack}{repair}"
            ) from error

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Topic, time of recording in nanoseconds, and message."""
        for file in self._files:
            ros1 = _storage(file) == ".bag"
            store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
            deserialize = store.deserialize_ros1 if ros1 else store.deserialize_cdr
            with self._reader(file) as reader:
                wanted = [c for c in reader.connections if c.topic in topics]
                for connection, time, data in reader.messages(wanted) if wanted else ():
                    if not ros1 and data[:4] == zstandard.FRAME_HEADER:  # compressed by message
                        data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
                    yield connection.topic, time, deserialize(data, self.types[connection.topic])
