"""The band along the far water, where things are small, which the PEN looks at a second time."""

from __future__ import annotations

import cv2
import numpy as np

from usv_obstacle_detection.core.images import MAX_SHRINK, resize

COLUMNS = 768  # a smaller frame is enlarged, up to twice, since the PEN's cells are 4 pixels wide
ROWS = 80  # down to where the first look finds a small ball
ABOVE = 0.25  # share of the rows that lie above the far edge
MIN_SEEN = 0.2  # share of the far edge that must be in view to tell its slope
NEAR = 2  # cells within which a column agrees with a line
CACHE_LINE = 64  # bytes


def place_band(water: np.ndarray, width: int, height: int) -> tuple[np.ndarray, tuple[int, int]]:
    """The 2 x 3 map from the band to the frame, and the band's size, which is the same for every
    frame of one size. `water` is a mask of the frame at any size, and not empty."""
    slope, middle = _find_far_edge(water, width, height)
    along = np.array([1, slope]) / np.hypot(1, slope)
    length = (min(COLUMNS, 2 * width) + 31) // 32 * 32
    # A steep edge leaves by the top or the bottom, and the band spends no columns beyond there.
    left, right = -width / 2, width / 2
    if slope:
        top = (ABOVE - 1) * ROWS * width / length
        exits = (top - middle) / slope, (height - middle) / slope
        left, right = max(left, min(exits)), min(right, max(exits))
    step, x = max(width, (right - left) / along[0]) / length, (left + right) / 2
    linear = step * np.array([along, [-along[1], along[0]]]).T
    origin = np.array([width / 2 + x, middle + slope * x]) - linear @ (length / 2, ABOVE * ROWS)
    return np.concatenate([linear, origin[:, None]], axis=1), (length, ROWS)


def _find_far_edge(water: np.ndarray, width: int, height: int) -> tuple[float, float]:
    """Its slope, and its row at the frame's middle."""
    first, cell = water.argmax(axis=0), height / len(water)
    (columns,) = (water[0] | (first > 0)).nonzero()
    x, y = (columns + 0.5) * width / water.shape[1] - width / 2, first[columns] * cell
    line, seen = _fit_line(x, y, cell), y > 0
    if not MIN_SEEN * len(y) <= np.count_nonzero(seen) < len(y):
        return line
    # Water at the top: the edge has rolled out of view there, or what we see of it is a near thing.
    return max(
        (line, _fit_line(x[seen], y[seen], cell)),
        key=lambda fit: np.count_nonzero(abs((fit[0] * x + fit[1]).clip(0) - y) <= NEAR * cell),
    )


def _fit_line(x: np.ndarray, y: np.ndarray, cell: float) -> tuple[float, float]:
    """Near things only ever lower the edge, so the median slope is taken on its far half too."""
    slope, far = 0.0, np.ones(len(x), bool)
    for _ in range(2):
        if half := np.count_nonzero(far) // 2:
            xs, ys = x[far], y[far]
            slope = float(_median((ys[-half:] - ys[:half]) / (xs[-half:] - xs[:half])))
        offsets = y - slope * x
        far = offsets <= _median(offsets) + cell
    return slope, float(_median(offsets[far]))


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
