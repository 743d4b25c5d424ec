"""What every recording is read as."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

FOLDER_RATE = 10  # frames a second that a folder is taken to have


@dataclass(frozen=True)
class Frame:
    name: str  # the image's stem, or the frame's number
    stamp: int  # nanoseconds
    read: Callable[[], np.ndarray]  # gives BGR, or raises InputError
    frame_id: str = "camera"
    recorded: int | None = None  # nanoseconds, in a bag
    camera_info: Any = None
    sensors: list[tuple[str, Any]] = field(
        default_factory=list
    )  # type and message, since the last frame
    camera: int = 0  # its number, among several


class Recording(NamedTuple):
    frames: Iterator[Frame]
    length: int | None
