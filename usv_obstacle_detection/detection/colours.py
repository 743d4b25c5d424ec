"""Withholding the colours that the PEN names, where the picture cannot show them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from usv_obstacle_detection.core.boxes import box_sides
from usv_obstacle_detection.core.detections import Detections

MIN_HUE_LEVEL = 1 / 6  # of white; in a darker thing, the PEN takes a mere tint for red or green
MIN_HUE_SIDE = 3.0  # pixels; cameras and codecs keep one colour for four of them
_PROBES = np.array([[0.3, 0.5], [0.5, 0.3], [0.7, 0.5], [0.5, 0.7]])  # as shares of a box


def drop_unseen_colours(things: Detections, bgr: np.ndarray, small: np.ndarray) -> Detections:
    """What is too dark or too small to show a hue is black, or of no known colour.

    `small` is the frame at the network's size.
    """
    sample = small[::32, ::32]
    if (sample[..., 0] == sample[..., 2]).all():  # to a grey camera, a red buoy is black
        return replace(things, colours=np.full(len(things), ""))
    corners = things.xyxy[:, None]
    probes = (corners[..., :2] * (1 - _PROBES) + corners[..., 2:] * _PROBES).astype(int)
    dark = bgr[probes[..., 1], probes[..., 0]].max(axis=(1, 2)) < MIN_HUE_LEVEL * sample.max()
    unseen = (dark | (box_sides(things.xyxy) < MIN_HUE_SIDE)) & (things.colours != "black")
    return replace(things, colours=np.where(unseen, "", things.colours))
