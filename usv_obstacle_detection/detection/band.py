"""The band along the far water, where things are small, which the PEN looks at a second time."""

from __future__ import annotations

import cv2
import numpy as np

from usv_obstacle_detection.core.images import MAX_SHRINK, resize

COLUMNS = 768  # a smaller frame is enlarged, up to twice, since the PEN's cells are 4 pixels wide
ROWS = 80  # down to where the first look finds a small ball
ABOVE = 0.25  # share of the rows that lie above the far edge
CACHE_LINE = 64  # bytes


def place_band(water: np.ndarray, width: int, height: int) -> tuple[np.ndarray, tuple[int, int]]:
    """The 2 x 3 map from the band to the frame, and the band's size, which is the same for every
    frame of one size. `water` is a mask of the frame at any size, and not empty."""
    first = water.argmax(axis=0)
    (columns,) = (water[0] | (first > 0)).nonzero()
    x = (columns + 0.5) * width / water.shape[1]
    y = first[columns] * height / len(water)
    # Near things only ever lower the edge, so the median of slopes is taken on its far half too.
    slope, far = 0.0, np.ones(len(x), bool)
    for _ in range(2):
        if half := np.count_nonzero(far) // 2:
            xs, ys = x[far], y[far]
            slope = float(_median((ys[-half:] - ys[:half]) / (xs[-half:] - xs[:half])))
        offsets = y - slope * (x - width / 2)
        far = offsets <= _median(offsets) + height / len(water)
    along = np.array([1, slope]) / np.hypot(1, slope)
    length = (min(COLUMNS, 2 * width) + 31) // 32 * 32
    step = width / along[0] / length
    linear = step * np.array([along, [-along[1], along[0]]]).T
    origin = np.array([width / 2, _median(offsets[far])]) - linear @ (length / 2, ABOVE * ROWS)
    return np.concatenate([linear, origin[:, None]], axis=1), (length, ROWS)


def _median(values: np.ndarray) -> float:
    """NumPy's own takes ten times as long on so few."""
    return np.sort(values)[len(values) // 2]


def cut_band(bgr: np.ndarray, to_frame: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    corners = to_frame[1] @ [[0, size[0], 0, size[0]], [0, 0, size[1], size[1]], [1] * 4]
    top = min(max(int(corners.min()), 0), len(bgr) - 2)
    strip = bgr[top : max(top + 2, int(corners.max()) + 2)]
    to_strip = to_frame - [[0, 0, 0], [0, 0, top]]
    if (step := np.hypot(*to_frame[:, 0])) >= MAX_SHRINK:  # against aliasing
        shrink = 2 ** int(np.log2(step))
        small = (max(1, strip.shape[1] // shrink), max(1, len(strip) // shrink))
        strip = resize(strip[: small[1] * shrink, : small[0] * shrink], small)
        to_strip = (to_strip - [0, 0, (shrink - 1) / 2]) / shrink
    else:  # the warp reads in scattered blocks, and takes twice as long unless they are cached
        strip.reshape(len(strip), -1)[:, ::CACHE_LINE].copy()
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(strip, to_strip, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
