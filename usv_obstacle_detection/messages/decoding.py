"""From `sensor_msgs` Image and CompressedImage to BGR, for nodes and bags alike."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from usv_obstacle_detection.core.images import check_size, decode_image
from usv_obstacle_detection.errors import InputError

# Encoding without its bits: channels, and OpenCV's conversion to BGR. OpenCV names a Bayer
# pattern by its second row, ROS by its first.
_ORDERS: dict[str, tuple[int, int | None]] = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    "bayer_rggb": (1, cv2.COLOR_BAYER_BG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BAYER_RG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BAYER_GR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BAYER_GB2BGR),
}
_PLANAR = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
# Encoding: bytes a sample, channels, conversion.
ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{f"{name}{8 * size}": (size, *order) for name, order in _ORDERS.items() for size in (1, 2)},
    **{f"8uc{_ORDERS[name][0]}": (1, *_ORDERS[name]) for name in ("mono", "bgr", "bgra")},
    **dict.fromkeys(["yuv422", "uyvy"], (1, 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(["yuv422_yuy2", "yuyv", "yuy2"], (1, 2, cv2.COLOR_YUV2BGR_YUY2)),
    **{name: (1, 1, conversion) for name, conversion in _PLANAR.items()},
}
_DEPTH = ("16uc1", "32fc1", "compresseddepth")  # REP 118
_VIDEO = ("h264", "h.264", "h265", "h.265", "hevc", "av1", "vp8", "vp9", "theora", "ffmpeg")


def check_kind(encoding_or_format: str) -> None:
    """Refuse what is no camera picture at all."""
    text = encoding_or_format.lower()
    if any(word in text for word in _DEPTH):
        raise InputError(f"{encoding_or_format!r} is a depth image; use the camera's colour topic")
    if any(word in text for word in _VIDEO):
        raise InputError(
            f"{encoding_or_format!r} is a video stream; republish it as raw, JPEG or PNG"
        )


class FrameDecoder:
    """Takes the messages of rclpy and of rosbags. `hint` is advice on the last frame, or ""."""

    def __init__(self, bit_depth: int = 16) -> None:
        self._bit_depth, self.hint = bit_depth, ""

    def __call__(self, message: Any) -> np.ndarray:
        self.hint, compressed = "", hasattr(message, "format")
        check_kind(message.format if compressed else message.encoding)
        if not len(message.data):
            raise InputError("the frame is empty")
        try:
            pixels, conversion = _decompress(message) if compressed else _read_raw(message)
            return self._eight_bits(
                pixels if conversion is None else cv2.cvtColor(pixels, conversion)
            )
        except cv2.error as error:  # a size that the encoding cannot have
            raise InputError(
                f"the frame's size does not suit its encoding ({error.err})"
            ) from error

    def decode_from(self, topic: str, message: Any) -> np.ndarray:
        """As a call, with the topic named in any error."""
        try:
            return self(message)
        except InputError as error:
            raise InputError(f"{topic}: {error}") from error

    def _eight_bits(self, bgr: np.ndarray) -> np.ndarray:
        if bgr.dtype == np.uint8:
            return bgr
        if bgr.dtype != np.uint16:
            raise InputError(f"the picture holds {bgr.dtype} samples, not 8- or 16-bit ones")
        used = int(bgr[::4, ::4].max()).bit_length()
        if used > self._bit_depth or (self._bit_depth == 16 and 0 < used <= 12):
            likely = max(10, used + used % 2)
            self.hint = (
                f"the frames use {used} bits, but bit_depth is {self._bit_depth}; try {likely}"
            )
        return cv2.convertScaleAbs(bgr, alpha=255 / (2**self._bit_depth - 1))


def _read_raw(message: Any) -> tuple[np.ndarray, int | None]:
    name = message.encoding.strip().lower()
    width = message.width
    rows = message.height
    if name not in ENCODINGS:
        raise InputError(f"encoding {message.encoding!r} is not supported; publish bgr8 or mono8")
    if not width or not rows:
        raise InputError("the frame is empty")
    check_size(width, rows)
    size, channels, conversion = ENCODINGS[name]
    row_bytes = width * channels * size
    step, have = message.step or row_bytes, len(message.data)
    if name in _PLANAR:  # some drivers count the chroma plane into the step
        rows, step = (
            rows * 3 // 2,
            (width if 2 * step == 3 * width and have == rows * step else step),
        )
    if step < row_bytes or have < step * (rows - 1) + row_bytes:
        raise InputError(
            f"the frame is truncated: {have} bytes at step {step} "
            f"for {width}x{message.height} {name}"
        )
    stored = np.dtype(f"{'>' if message.is_bigendian else '<'}u{size}")
    strides = (step, channels * size, size)
    pixels = np.ndarray((rows, width, channels), stored, message.data, 0, strides)
    return np.ascontiguousarray(pixels, f"u{size}"), conversion


def _decompress(message: Any) -> tuple[np.ndarray, int | None]:
    """image_transport writes "ENCODING; CODEC compressed [STORED ORDER]"; others just the codec."""
    pixels = decode_image(bytes(message.data), cv2.IMREAD_UNCHANGED)
    original, _, codec = (part.strip() for part in message.format.lower().partition(";"))
    if pixels.ndim == 2:
        # image_transport turns a Bayer frame grey before it makes a JPEG, and then says "mono8".
        mosaic = original.startswith("bayer") and original in ENCODINGS and "mono" not in codec
        return pixels, ENCODINGS[original if mosaic else "mono8"][2]
    swapped = original.startswith("rgb") and "compressed" in codec and "compressed bgr" not in codec
    return pixels, _ORDERS[("rgb" if swapped else "bgr") + "a" * (pixels.shape[2] == 4)][1]
