"""The PEN's heads for things: a heat map of centres, as in CenterNet (Zhou et al. 2019).

Each cell also tells the offset to the centre, the size, the class and the colour of its thing.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from usv_obstacle_detection.core.boxes import from_centres

HEAT = 0
OFFSET = slice(1, 3)
LOG_SIZE = slice(3, 5)
CLASS = slice(5, 9)
COLOUR = slice(9, 16)
CHANNELS = 16
BOX_GAIN = 4.0  # on offsets and log sizes, so that they span the logits' range in 8 bits


class Level(NamedTuple):
    """A head, and the things that it answers for, by the root of their area in pixels."""

    stride: int
    smallest: float
    largest: float


LEVELS = Level(4, 0, 44), Level(16, 30, np.inf)
MIN_HEAT = -1.6  # log-odds of a peak that is worth scoring
MAX_PEAKS = 150  # of one head, so that glitter cannot slow a frame


def find_peaks(outputs: list[np.ndarray], strides: list[int]) -> tuple[np.ndarray, ...]:
    """The boxes at the heat's peaks, each in its input's pixels; a row of channels for each; and
    the index of its output."""
    rows, cells, counts = [], [], []
    for output in outputs:
        heat = output[HEAT]
        (found,) = ((heat > MIN_HEAT) & (heat == cv2.dilate(heat, None))).ravel().nonzero()  # type: ignore[call-overload]
        if len(found) > MAX_PEAKS:
            found = found[np.argsort(-heat.ravel()[found])[:MAX_PEAKS]]
        rows.append(output.reshape(CHANNELS, -1).take(found, axis=1))
        cells.append(np.divmod(found, heat.shape[1])[::-1])
        counts.append(len(found))
    peaks, sources = (
        np.concatenate(rows, axis=1, dtype=float).T,
        np.arange(len(counts)).repeat(counts),
    )
    centres = np.concatenate(cells, axis=1).T + 0.5 + peaks[:, OFFSET] / BOX_GAIN
    sizes = np.exp(peaks[:, LOG_SIZE].clip(-8, 20) / BOX_GAIN)
    return np.array(strides)[sources, None] * from_centres(centres, sizes), peaks, sources
