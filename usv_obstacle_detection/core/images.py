"""Frames as arrays, image files, and folders of them."""

from __future__ import annotations

import io
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from natsort import natsorted, ns
from PIL import Image

from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.scene import Scene
from usv_obstacle_detection.errors import InputError

T = TypeVar("T", Scene, Detections)
MAX_PIXELS = 8192 * 8192
MAX_SHRINK = 3  # by interpolation alone, which then still reads two pixels in three
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}


def list_images(folder: Path) -> list[Path]:
    """A folder's images in the order people expect (2 before 10), without hidden files."""
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != "." and path.is_file()
    ]
    return natsorted(paths, key=lambda path: (path.stem, path.suffix), alg=ns.IGNORECASE)


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"a {width}x{height} frame is over the limit of {MAX_PIXELS} pixels")


def decode_image(data: bytes, flags: int) -> np.ndarray:
    """Decode a JPEG, PNG or the like, once its header has shown that it is of a sane size."""
    stream = io.BytesIO(data)
    try:
        header = Image.open(stream)
    except Image.DecompressionBombError as error:
        raise InputError(f"the picture is over the limit of {MAX_PIXELS} pixels") from error
    except (OSError, ValueError) as error:
        raise InputError("not a picture: empty, truncated or of an unknown format") from error
    check_size(*header.size)
    # OpenCV would fill the missing part of a JPEG with grey, which may pass for water.
    cut = header.format == "JPEG" and data.find(b"\xff\xd9", stream.tell()) < 0
    image = None if cut else cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise InputError(f"the {header.format} picture is truncated or damaged")
    return image


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR) -> np.ndarray:
    """Read a picture; by default as BGR, turned upright by its EXIF tag."""
    try:
        return decode_image(path.read_bytes(), flags)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def encode_jpeg(bgr: np.ndarray, quality: int = 95) -> bytes:
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def write_image(path: Path, image: np.ndarray) -> None:
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def check_frame(bgr: np.ndarray) -> None:
    if not isinstance(bgr, np.ndarray):
        raise InputError(f"expected an H x W x 3 uint8 array, got {type(bgr).__name__}")
    if bgr.ndim != 3 or bgr.shape[2] != 3 or bgr.dtype != np.uint8 or not bgr.size:
        raise InputError(f"expected an H x W x 3 uint8 BGR frame, got {bgr.shape} {bgr.dtype}")
    check_size(bgr.shape[1], bgr.shape[0])


def resize(bgr: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize with little aliasing. Exact halving is OpenCV's one fast way of averaging."""
    while bgr.shape[1] >= MAX_SHRINK * size[0] and bgr.shape[0] >= MAX_SHRINK * size[1]:
        bgr = bgr[::2] if len(bgr) >= 4 * size[1] else bgr  # reading is what takes the time
        half = (bgr.shape[1] // 2, bgr.shape[0] // 2)
        bgr = cv2.resize(bgr[: 2 * half[1], : 2 * half[0]], half, interpolation=cv2.INTER_AREA)
    return bgr if bgr.shape[1::-1] == size else cv2.resize(bgr, size)


def shrink_to(bgr: np.ndarray, longest: int) -> np.ndarray:
    """No larger than that along either side."""
    scale = min(1, longest / max(bgr.shape))
    return resize(bgr, (max(1, round(bgr.shape[1] * scale)), max(1, round(len(bgr) * scale))))


def roll_frame(
    image: np.ndarray, degrees: float, size: tuple[int, int] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The picture turned anticlockwise about its middle, with its mirror image in the corners that
    come into view, and the 2 x 3 map. The result has the picture's `size` unless that is given."""
    width, height = own = image.shape[1], len(image)
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    size = size or own
    turn[:, 2] = turn[:, 2] + np.subtract(size, own) / 2
    # The warp would take three times as long if it did the mirroring itself.
    x, y = (np.maximum(np.abs(turn[:, :2]) @ size - own, 0) / 2 + 2).astype(int).tolist()
    padded = cv2.copyMakeBorder(image, y, y, x, x, cv2.BORDER_REFLECT)
    return cv2.warpAffine(padded, turn @ [[1, 0, -x], [0, 1, -y], [0, 0, 1]], size), turn


def detect_upright(detect: Callable[[np.ndarray], T], bgr: np.ndarray, upside_down: bool) -> T:
    """Show a detector the upright picture, and give its result in the pixels of the frame."""
    check_frame(bgr)
    return detect(cv2.flip(bgr, -1)).rotate_180(*bgr.shape[1::-1]) if upside_down else detect(bgr)
