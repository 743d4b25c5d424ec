"""From a camera frame to what the PEN sees."""

from __future__ import annotations

import cv2
import numpy as np

MAX_GAIN = 3.0
GREY = 115  # the PEN's zero, with which it pads
WORKING_WIDTH = 512
PANORAMA = (2048, 192)  # a very long frame grows, up to the first, to keep the second across
LABEL_PIXELS = 512 * 384
NETWORK_PIXELS = 416 * 384


def working_size(width: int, height: int) -> tuple[int, int]:
    """Multiples of 32 near the frame's aspect: WORKING_WIDTH long, but within LABEL_PIXELS."""
    long, short = max(width, height), min(width, height)
    wanted = min(max(WORKING_WIDTH / long, PANORAMA[1] / short), PANORAMA[0] / long)
    scale = min(wanted, np.sqrt(LABEL_PIXELS / (width * height)))
    return max(1, round(width * scale / 32)) * 32, max(1, round(height * scale / 32)) * 32


def network_size(width: int, height: int) -> tuple[int, int]:
    """The working size, narrowed to NETWORK_PIXELS for speed. The rows stay: they carry range."""
    columns, rows = working_size(width, height)
    return min(columns, NETWORK_PIXELS // rows // 32 * 32), rows


def stretch_contrast(bgr: np.ndarray) -> np.ndarray:
    """Give a dark or hazy frame the contrast of an ordinary one."""
    sample = cv2.resize(bgr, (48, 36))
    low, span = int(sample.min()), max(1, int(np.ptp(sample)))
    gain = min(MAX_GAIN, 225 / span)
    if gain <= 1.05:
        return bgr
    new_low = (255 - gain * span) * low / (255 - span)
    return cv2.addWeighted(bgr, gain, bgr, 0, new_low - gain * low)
