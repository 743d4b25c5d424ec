"""From the peaks of both looks to one scored and named box for each thing on the water."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from usv_obstacle_detection.core.boxes import box_intersections, box_sides, warp_boxes
from usv_obstacle_detection.core.detections import (
    BOAT,
    BUOY,
    CLASSES,
    COLOURS,
    OBSTACLE_CLASS,
    PERSON,
    Detections,
)
from usv_obstacle_detection.detection import centres
from usv_obstacle_detection.detection.centres import LEVELS, MIN_HEAT, find_peaks
from usv_obstacle_detection.detection.mixture import softmax

MIN_STRENGTH = 0.26  # of a peak, for a box
AGREEMENT = 0.3  # share of the other look's heat that adds to that
MASK_SIZE = 4.0  # cells from which the mask sees a thing too
SURE_CLASS, SURE_COLOUR = 0.5, 0.36  # probabilities below which a thing is unnamed
SURE_STRENGTH = 0.3  # below which it is unnamed too
NAMELESS_PRIOR = 2.0  # log-odds; training pastes in far more nameless things than real water holds
MIN_FOOTING = 0.25  # share of water under a thing whose strength is below a half
SAME_THING = 0.35  # overlap over the smaller box, for boxes of like size
PART = 0.9  # share of a box that lies in a larger one, for it to be a part of that thing
BAND_SIZE = 5.0  # cells; up to this size, the band's box is the more exact
LIKE_SIZE = 2.2  # ratio of two boxes' sides
FOOTING = 0.3, 2.0  # heights below a box within which water must show: for others, and for persons
# Logistic weights for weights files that were never calibrated: the heat alone.
UNCALIBRATED = (0.0, 1.0, 0.0, 0.0)
_CLASSES, _COLOURS = np.array(CLASSES), np.array([*COLOURS, ""])
_CLASS_PRIORS = NAMELESS_PRIOR * (_CLASSES == OBSTACLE_CLASS)


class Peaks(NamedTuple):
    xyxy: np.ndarray  # in the frame's pixels
    channels: np.ndarray  # as in `centres`
    close: np.ndarray  # True for those of the band


def gather_peaks(
    whole: list[np.ndarray], band: np.ndarray, to_frame: np.ndarray, size: tuple[int, int]
) -> Peaks:
    """`whole` and `band` are the heads' outputs, and `to_frame` is the band's map."""
    scale = np.tile(np.divide(size, whole[0].shape[:0:-1]) / LEVELS[0].stride, 2)
    found = [find_peaks(output, level) for output, level in zip(whole, LEVELS, strict=True)]
    xyxy, channels = find_peaks(band, LEVELS[0])
    uncut = (xyxy[:, 1] > 0) & (xyxy[:, 3] < LEVELS[0].stride * band.shape[1] - 1)
    boxes = np.vstack([*(b * scale for b, _ in found), warp_boxes(xyxy[uncut], to_frame)])
    close = np.arange(len(boxes)) >= len(boxes) - np.count_nonzero(uncut)
    return Peaks(
        boxes.clip(0, size * 2), np.vstack([*(c for _, c in found), channels[uncut]]), close
    )


def _share_within(sums: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """The mean of a mask over each box, from its integral image."""
    x1, y1, x2, y2 = (
        (xyxy + [0, 0, 1, 1]).clip(0, [sums.shape[1] - 1, len(sums) - 1] * 2).astype(int).T
    )
    return (sums[y2, x2] - sums[y1, x2] - sums[y2, x1] + sums[y1, x1]) / np.maximum(
        (x2 - x1) * (y2 - y1), 1
    )


def select_things(
    peaks: Peaks,
    water: np.ndarray,
    size: tuple[int, int],
    weights: tuple[float, ...],
    min_strength: float = MIN_STRENGTH,
) -> tuple[Detections, np.ndarray]:
    """The things, best first, and the evidence that each one's score rests on.

    `water` is a mask of the frame at any size.
    """
    xyxy, channels, heat = peaks.xyxy, peaks.channels, peaks.channels[:, centres.HEAT]
    classes = softmax(channels[:, centres.CLASS] - _CLASS_PRIORS, axis=1)
    colours = softmax(channels[:, centres.COLOUR], axis=1)
    person, boat = (classes.argmax(axis=1) == CLASSES.index(name) for name in (PERSON, BOAT))
    aboard = (person[:, None] & boat) | (boat[:, None] & person)  # two things, however they overlap
    cells = xyxy * np.tile(np.divide(water.shape[::-1], size), 2)
    sums = cv2.integral(water.view(np.uint8))
    foot = cells[:, [0, 3, 2, 3]] + [-1, -0.5, 1, 1]
    foot[:, 3] += np.take(FOOTING, person) * (cells[:, 3] - cells[:, 1])
    footing, sides = _share_within(sums, foot), box_sides(xyxy).clip(1e-6)

    shared = box_intersections(xyxy, xyxy) / np.minimum(sides, sides[:, None]) ** 2
    same = (shared > SAME_THING) & (sides < LIKE_SIZE * sides[:, None]) & ~aboard
    same &= same.T
    # Within one look, neighbours in a row overlap, so there it takes more to be the same.
    same &= (peaks.close != peaks.close[:, None]) | (shared > 2 * SAME_THING)
    other_look = np.where(same & (peaks.close != peaks.close[:, None]), heat - MIN_HEAT, 0).max(
        axis=1, initial=0
    )
    wet, large = _share_within(sums, cells), np.log(box_sides(cells).clip(1))
    evidence = np.column_stack([np.ones(len(heat)), heat, other_look, large * (1 - wet)])
    scores = expit(evidence @ (weights or UNCALIBRATED))
    strength = expit(heat + AGREEMENT * other_look)
    # The mask misses small things, but a large box on what it calls water must be very strong.
    on_water = (box_sides(cells) > MASK_SIZE) & (wet > 0.8)

    taken = (footing <= MIN_FOOTING * (strength < 0.5) * ~person) | (sides < 1)
    taken |= strength < min_strength + 0.2 * on_water
    kept, exact = [], peaks.close == (box_sides(cells) < BAND_SIZE)
    for index in np.argsort(-strength - 0.15 * exact + 0.2 * on_water).tolist():
        if not taken[index]:
            kept.append(index)
            taken |= same[index]
    # A stripe or the foot of a buoy is no second one, unless it is surer, or of another colour.
    best, paints = (same * strength).max(axis=1, initial=0), colours.argmax(axis=1)
    part = (shared > PART) & (sides[:, None] < sides) & ~aboard & (best[:, None] < best + 0.15)
    unpainted = classes.argmax(axis=1) != CLASSES.index(BUOY)
    part &= (
        (paints[:, None] == paints)
        | (unpainted[:, None] & unpainted)
        | (best[:, None] < 0.7 * best)
    )
    kept = [index for index in kept if not part[index, kept].any()]
    votes = same[kept] * expit(heat)
    classes, colours = (votes @ p / votes.sum(axis=1, keepdims=True) for p in (classes, colours))
    names = np.where(
        (classes.max(axis=1) >= SURE_CLASS) & (best[kept] >= SURE_STRENGTH),
        _CLASSES[classes.argmax(axis=1)],
        OBSTACLE_CLASS,
    )
    paints = np.where(
        (names == BUOY) & (colours.max(axis=1) >= SURE_COLOUR), _COLOURS[colours.argmax(axis=1)], ""
    )
    corners = xyxy[kept].round()
    corners[:, :2] = np.minimum(corners[:, :2], corners[:, 2:] - 1).clip(0)
    return Detections(
        corners, (same[kept] * scores).max(axis=1, initial=0), names, paints
    ), evidence[kept]
