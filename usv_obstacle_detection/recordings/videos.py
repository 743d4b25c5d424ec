"""A video's frames as a player shows them: upright, with square pixels, each at its own time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from usv_obstacle_detection.core.images import check_size
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.recordings.frames import FOLDER_RATE, Frame, Recording

DAMAGED = "a frame of the video is damaged"
MISSING_SHARE, MISSING_SECONDS = 0.02, 0.5  # by which a whole file may fall short of its own header


def _fail(problem: str) -> np.ndarray:
    raise InputError(problem)


def _show(frame: av.VideoFrame, pixel_shape: float) -> np.ndarray:
    size = round(frame.width * max(1, pixel_shape)), round(frame.height / min(1, pixel_shape))
    check_size(*size)
    bgr: np.ndarray = frame.to_ndarray(format="bgr24")
    bgr = bgr if pixel_shape == 1 else cv2.resize(bgr, size)
    return np.ascontiguousarray(np.rot90(bgr, round(frame.rotation / 90)))


def _decode(path: Path, container: Any) -> Iterator[Frame]:
    stream = container.streams.video[0]
    rate = float(stream.average_rate or stream.guessed_rate or 0)
    pixel_shape = float(stream.sample_aspect_ratio or 1)
    period = 1 / (rate if 0 < rate < 1000 else FOLDER_RATE)
    index, packets, start, seconds = 0, 0, None, -period
    with container:
        for packet in container.demux(stream):
            packets += bool(packet.size)
            reads: list[tuple[float | None, Callable[[], np.ndarray]]]
            try:
                reads = [
                    (
                        f.time,
                        partial(_fail, DAMAGED) if f.is_corrupt else partial(_show, f, pixel_shape),
                    )
                    for f in packet.decode()
                ]
            except av.FFmpegError:
                reads = [(None, partial(_fail, DAMAGED))]
            for time, read in reads:
                start = time if start is None else start
                told = None if time is None or start is None else time - start
                seconds = told if told is not None and told > seconds else seconds + period
                yield Frame(f"{index:06d}", round((seconds + period) * 1e9), read)
                index += 1
        whole = (
            (container.duration or 0) / av.time_base
            if len(container.streams) == 1
            else float((stream.duration or 0) * stream.time_base)
        )
        lacks_frames = (
            packets < (1 - MISSING_SHARE) * stream.frames
            and seconds + 2 * period < (1 - MISSING_SHARE) * stream.frames * period
        )
        if lacks_frames or seconds + period < (1 - MISSING_SHARE) * whole - MISSING_SECONDS:
            raise InputError(
                f"{path}: the video is cut off after {index} frames, at {seconds + period:.1f} s"
            )


def _guard(path: Path, frames: Iterator[Frame]) -> Iterator[Frame]:
    try:
        yield from frames
    except av.FFmpegError as error:
        raise InputError(f"{path}: the video is cut off or damaged ({error.strerror})") from error


def open_video(path: Path) -> Recording:
    try:
        # FFmpeg would follow a playlist to any address.
        container = av.open(f"file:{path.resolve()}", options={"protocol_whitelist": "file"})
        length = container.streams.video[0].frames
    except (av.FFmpegError, IndexError) as error:
        raise InputError(f"{path}: not an image, a bag or a whole video") from error
    return Recording(_guard(path, _decode(path, container)), length or None)
