"""From a camera frame to what the PEN sees."""

from __future__ import annotations

import cv2
import numpy as np

MAX_GAIN = 3.0
GREY = 115  # the PEN's zero, with which it pads
WORKING_WIDTH = 512
PANORAMA = (2048, 192)  # a very long frame grows, up to the first, to keep the second across
LABEL_PIXELS = 512 * 384
ONE_LOOK_PIXELS, FIRST_LOOK_PIXELS = 416 * 384, 416 * 256


def working_size(width: int, height: int) -> tuple[int, int]:
    """Multiples of 32 near the frame's aspect: WORKING_WIDTH long, but within LABEL_PIXELS."""
    long, short = max(width, height), min(width, height)
    wanted = min(max(WORKING_WIDTH / long, PANORAMA[1] / short), PANORAMA[0] / long)
    scale = min(wanted, np.sqrt(LABEL_PIXELS / (width * height)))
    return max(1, round(width * scale / 32)) * 32, max(1, round(height * scale / 32)) * 32


def network_size(width: int, height: int, looks_twice: bool) -> tuple[int, int]:
    """Less than the working size, for speed; the more so where a second look finds small things."""
    columns, rows = working_size(width, height)
    pixels = FIRST_LOOK_PIXELS if looks_twice else ONE_LOOK_PIXELS
    if looks_twice:  # the columns give way the more, since the rows carry range
        rows = max(1, round(rows * min(1, (pixels / (columns * rows)) ** 0.45) / 32)) * 32
    return min(columns, max(32, pixels // rows // 32 * 32)), rows


def measure_contrast(bgr: np.ndarray) -> tuple[float, float]:
    """The gain and offset that give a dark or hazy frame the contrast of an ordinary one."""
    low, high = cv2.minMaxLoc(cv2.resize(bgr, (48, 36)).reshape(36, -1))[:2]
    span = max(1, high - low)
    gain = min(MAX_GAIN, 225 / span)
    return (gain, (255 - gain * span) * low / (255 - span) - gain * low) if gain > 1.05 else (1, 0)


def apply_contrast(bgr: np.ndarray, gain: float, offset: float) -> np.ndarray:
    return bgr if gain == 1 else cv2.addWeighted(bgr, gain, bgr, 0, offset)


def stretch_contrast(bgr: np.ndarray) -> np.ndarray:
    return apply_contrast(bgr, *measure_contrast(bgr))
