"""An image, a folder, a video or a bag, as one stream of frames."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from usv_obstacle_detection.core.images import IMAGE_SUFFIXES, list_images, read_image
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.messages.decoding import FrameDecoder
from usv_obstacle_detection.recordings.bag_frames import open_bag
from usv_obstacle_detection.recordings.bags import storage_files
from usv_obstacle_detection.recordings.frames import FOLDER_RATE, Frame, Recording
from usv_obstacle_detection.recordings.videos import open_video


def open_recording(
    path: Path,
    topic: str | None = None,
    imu_topic: str | None = None,
    decoder: FrameDecoder | None = None,
    odom_topic: str | None = None,
) -> Recording:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if storage_files(path):
        return open_bag(path, topic, imu_topic, odom_topic, decoder or FrameDecoder())
    if topic or {imu_topic, odom_topic} - {None, "none"}:
        raise InputError(f"{path}: not a bag, so it has no topics")
    if path.is_dir():
        if not (paths := list_images(path)):
            raise InputError(f"{path}: holds no images and no bag")
        return _open_images(paths)
    return _open_images([path]) if path.suffix.lower() in IMAGE_SUFFIXES else open_video(path)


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
