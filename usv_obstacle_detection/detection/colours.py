"""Withholding the colours that the PEN names, where the picture cannot show them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from usv_obstacle_detection.core.boxes import box_sides
from usv_obstacle_detection.core.detections import Detections

MIN_HUE_LEVEL = 1 / 6  # of white; in a darker thing, the PEN takes a mere tint for red or green
MIN_HUE_SIDE = 3.0  # pixels; cameras and codecs keep one colour for four of them
MIN_GREEN = 0.9  # of a pixel's strongest channel; a "green" paint may be as blue as it is green
_ON = np.array([[0.3, 0.5], [0.5, 0.3], [0.7, 0.5], [0.5, 0.7]])  # points, as shares of a box
_BESIDE = np.array([[-0.5, 0.5], [1.5, 0.5], [-0.5, 0.9], [1.5, 0.9]])


def _probe(bgr: np.ndarray, xyxy: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Boxes x points x BGR."""
    at = (xyxy[:, None, :2] * (1 - points) + xyxy[:, None, 2:] * points).astype(int)
    at = np.minimum(np.maximum(at, 0), (bgr.shape[1] - 1, len(bgr) - 1))
    return bgr[at[..., 1], at[..., 0]]


def _green_share(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., 1] / (pixels.sum(axis=2) + 1)


def drop_unseen_colours(things: Detections, bgr: np.ndarray, small: np.ndarray) -> Detections:
    """What is too dark or too small to show a hue is black, or of no known colour.

    `small` is the frame at the network's size.
    """
    sample = small[::32, ::32]
    if (sample[..., 0] == sample[..., 2]).all():  # to a grey camera, a red buoy is black
        return replace(things, colours=np.full(len(things), ""))
    pixels = _probe(bgr, things.xyxy, _ON)
    levels = pixels.max(axis=2)
    dark = levels.max(axis=1) < MIN_HUE_LEVEL * sample.max()
    unseen = (dark | (box_sides(things.xyxy) < MIN_HUE_SIDE)) & (things.colours != "black")
    # The PEN takes a glossy black buoy, which mirrors the sky, for a green one. A far green one
    # blends with the water and is not green either, but it is greener than the water beside it.
    doubtful = (things.colours == "green") & (pixels[..., 1] < MIN_GREEN * levels).all(axis=1)
    if doubtful.any():
        water = _green_share(_probe(bgr, things.xyxy, _BESIDE)).mean(axis=1)
        unseen |= doubtful & (_green_share(pixels).max(axis=1) < water)
    return replace(things, colours=np.where(unseen, "", things.colours))
