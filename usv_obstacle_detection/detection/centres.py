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


def find_peaks(output: np.ndarray, level: Level) -> tuple[np.ndarray, np.ndarray]:
    """The boxes at the heat's peaks, in the input's pixels, and a row of channels for each."""
    heat = np.ascontiguousarray(output[HEAT])
    cells = np.flatnonzero((heat > MIN_HEAT) & (heat == cv2.dilate(heat, None)))  # type: ignore[call-overload]
    if len(cells) > MAX_PEAKS:
        cells = cells[np.argsort(-heat.ravel()[cells])[:MAX_PEAKS]]
    y, x = np.divmod(cells, heat.shape[1])
    peaks = output[:, y, x].T.astype(float)
    centre = np.column_stack([x, y]) + 0.5 + peaks[:, OFFSET] / BOX_GAIN
    return level.stride * from_centres(
        centre, np.exp(peaks[:, LOG_SIZE].clip(-8, 20) / BOX_GAIN)
    ), peaks
