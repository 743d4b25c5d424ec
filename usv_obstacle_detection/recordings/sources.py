"""An image, a folder, a video or a bag, as one stream of frames."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from usv_obstacle_detection.core.images import IMAGE_SUFFIXES, list_images, read_image
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.messages.decoding import FrameDecoder, check_kind
from usv_obstacle_detection.messages.parse import find_info_topic, parse_stamp
from usv_obstacle_detection.recordings.bags import (
    IMAGE_TYPES,
    IMU_TYPE,
    INFO_TYPE,
    Bag,
    storage_files,
)

FOLDER_RATE = 10  # frames a second that a folder is taken to have


@dataclass(frozen=True)
class Frame:
    name: str  # the image's stem, or the frame's number
    stamp: int  # nanoseconds
    read: Callable[[], np.ndarray]  # gives BGR, or raises InputError
    frame_id: str = "camera"
    recorded: int | None = None  # nanoseconds, in a bag
    camera_info: Any = None
    imu: list[Any] = field(default_factory=list)  # the messages since the frame before


class Recording(NamedTuple):
    frames: Iterator[Frame]
    length: int | None


def open_recording(
    path: Path,
    topic: str | None = None,
    imu_topic: str | None = None,
    decoder: FrameDecoder | None = None,
) -> Recording:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if storage_files(path):
        return _open_bag(path, topic, imu_topic, decoder or FrameDecoder())
    if topic or imu_topic:
        raise InputError(f"{path}: not a bag, so it has no topics")
    if path.is_dir():
        if not (paths := list_images(path)):
            raise InputError(f"{path}: holds no images and no bag")
        return _open_images(paths)
    return _open_images([path]) if path.suffix.lower() in IMAGE_SUFFIXES else _open_video(path)


def read_frames(frames: Iterable[Frame]) -> Iterator[tuple[Frame, np.ndarray]]:
    """The frames with their pictures. Bad ones are passed over, unless all are bad."""
    problem, any_good = InputError("the recording has no frames"), False
    for frame in frames:
        try:
            bgr = frame.read()
        except InputError as error:
            problem = error
            continue
        any_good = True
        yield frame, bgr
    if not any_good:
        raise problem


def _open_images(paths: list[Path]) -> Recording:
    stems = Counter(path.stem.lower() for path in paths)
    frames = (
        Frame(
            path.stem if stems[path.stem.lower()] == 1 else path.name,
            (index + 1) * 10**9 // FOLDER_RATE,
            partial(read_image, path),
        )
        for index, path in enumerate(paths)
    )
    return Recording(frames, len(paths))


def _open_video(path: Path) -> Recording:
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    found, first = capture.read()
    if not found:
        raise InputError(f"{path}: not an image, a bag or a video that OpenCV can read")
    rate = capture.get(cv2.CAP_PROP_FPS)
    period = round(1e9 / (rate if 0 < rate < 1000 else FOLDER_RATE))

    def frames() -> Iterator[Frame]:
        found, bgr, index = True, first, 0
        while found:
            yield Frame(f"{index:06d}", (index + 1) * period, partial(np.asarray, bgr))
            (found, bgr), index = capture.read(), index + 1
        capture.release()

    return Recording(frames(), max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT))) or None)


def _choose(topic: str | None, found: list[str], what: str, option: str) -> str | None:
    if topic is None and len(found) < 2:
        return next(iter(found), None)
    if same := [name for name in found if topic and name.strip("/") == topic.strip("/")]:
        return same[0]
    problem = f"has no {what} topic {topic}" if topic else f"has several {what} topics"
    raise InputError(
        f"the bag {problem}; choose with {option}:\n  " + "\n  ".join(found or ["(none)"])
    )


def _find_cameras(bag: Bag) -> list[str]:
    """Image topics, less depth images and the compressed copies of raw ones."""
    topics, cameras = bag.topics(*IMAGE_TYPES), []
    for topic in topics:
        message = next(bag.messages([topic]))[2] if len(topics) > 1 else None
        try:
            check_kind(getattr(message, "encoding", None) or getattr(message, "format", ""))
        except InputError:
            continue
        if not (topic.endswith("/compressed") and topic.removesuffix("/compressed") in topics):
            cameras.append(topic)
    return cameras or topics


def _open_bag(
    path: Path, topic: str | None, imu_topic: str | None, decoder: FrameDecoder
) -> Recording:
    bag = Bag(path)
    camera = _choose(
        topic, bag.topics(*IMAGE_TYPES) if topic else _find_cameras(bag), "camera", "--topic"
    )
    if camera is None:
        raise InputError(
            f"{path}: the bag has no images, only: {', '.join(bag.types) or 'nothing'}"
        )
    imus, infos = bag.topics(IMU_TYPE), bag.topics(INFO_TYPE)
    filtered = [name for name in imus if not name.endswith("_raw")]  # raw ones have no orientation
    imu = _choose(imu_topic, imus if imu_topic else filtered, "IMU", "--imu-topic")
    alone = len(infos) == 1 and len(bag.topics(*IMAGE_TYPES)) == 1
    info = infos[0] if alone else find_info_topic(camera)

    def frames() -> Iterator[Frame]:
        # The first frame may be recorded just before its calibration.
        calibration = next(bag.messages([info]))[2] if info in infos else None
        samples: list[Any] = []
        index = 0
        for name, time, message in bag.messages(
            {camera, imu or camera, info if info in infos else camera}
        ):
            if name == camera:
                stamp, frame_id = parse_stamp(message.header), message.header.frame_id
                read = partial(decoder.decode_from, camera, message)
                yield Frame(f"{index:06d}", stamp, read, frame_id, time, calibration, samples)
                samples, index = [], index + 1
            elif name == imu:
                samples.append(message)
            else:
                calibration = message

    return Recording(frames(), bag.counts[camera])
