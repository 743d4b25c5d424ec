"""From the peaks of both looks to one scored and named box for each thing on the water."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from usv_obstacle_detection.core.boxes import (
    box_intersections,
    box_sides,
    scale_between,
    warp_boxes,
)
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
from usv_obstacle_detection.detection.parts import join_parts

MIN_STRENGTH = 0.22  # of a peak, for a box
AGREEMENT = 0.3  # share of the other look's heat that adds to that
ON_WATER, ON_WATER_STRENGTH = 0.8, 0.2  # share of water in a large box; its handicap
SPECK, SPECK_STRENGTH = 0.15, 0.15  # camera heights, under which it is most likely foam; likewise
LARGE, SOLID = 8.0, 0.5  # cells, and most water, of a box that the mask blocks in any case
SOLID_STRENGTH = 0.08  # its handicap; a faint one is a piece of the shore, trees and all
EXACT_BONUS = 0.15  # in strength, for the box of the look that has it more exactly
INEXACT_SHARE = 0.3  # weight of the other look's box in their mean
MASK_SIZE = 4.0  # cells from which the mask sees a thing too
SURE_CLASS, SURE_COLOUR = 0.5, 0.3  # probabilities below which a thing is unnamed
SURE_STRENGTH, SURE_SCORE = 0.26, 0.07  # below which it is unnamed too
PERSON_STRENGTH = 0.35  # likewise; an invented person shuts the way with a hidden boat
NAMELESS_PRIOR = 2.0  # log-odds; training pastes in far more nameless things than real water holds
MIN_FOOTING = 0.25  # share of water under a thing whose strength is below a half
SAME_THING = 0.35  # overlap over the smaller box, for boxes of like size
SAME_IN_ONE_LOOK = 0.55  # there it takes more, since neighbours in a row overlap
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
    fine, coarse = LEVELS[0].stride, LEVELS[1].stride
    xyxy, channels, sources = find_peaks([*whole, band], [fine, coarse, fine])
    close = sources == len(whole)
    uncut = ~close | ((xyxy[:, 1] > 0) & (xyxy[:, 3] < fine * band.shape[1] - 1))
    scale = scale_between(whole[0].shape[:0:-1], size) / fine
    xyxy = np.where(close[:, None], warp_boxes(xyxy, to_frame), xyxy * scale)
    return Peaks(xyxy[uncut].clip(0, size * 2), channels[uncut], close[uncut])


def _share_within(sums: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """The mean of a mask over each box, from its integral image."""
    x1, y1, x2, y2 = (
        (xyxy + [0, 0, 1, 1]).clip(0, [sums.shape[1] - 1, len(sums) - 1] * 2).astype(int).T
    )
    return (sums[y2, x2] - sums[y1, x2] - sums[y2, x1] + sums[y1, x1]) / np.maximum(
        (x2 - x1) * (y2 - y1), 1
    )


def select_things(
    peaks: Peaks, water: np.ndarray, size: tuple[int, int], weights: tuple[float, ...]
) -> tuple[Detections, np.ndarray]:
    """The things, best first, and the evidence that each one's score rests on.

    `water` is a mask of the frame at any size.
    """
    xyxy, channels, heat = peaks.xyxy, peaks.channels, peaks.channels[:, centres.HEAT]
    classes = softmax(channels[:, centres.CLASS] - _CLASS_PRIORS, axis=1)
    colours = softmax(channels[:, centres.COLOUR], axis=1)
    person, boat = (classes.argmax(axis=1) == CLASSES.index(name) for name in (PERSON, BOAT))
    aboard = (person[:, None] & boat) | (boat[:, None] & person)  # two things, however they overlap
    cells = xyxy * scale_between(size, water.shape[::-1])
    sums = cv2.integral(water.view(np.uint8))
    foot = cells[:, [0, 3, 2, 3]] + [-1, -0.5, 1, 1]
    foot[:, 3] += np.where(person, FOOTING[1], FOOTING[0]) * (cells[:, 3] - cells[:, 1])
    footing, wet = _share_within(sums, np.concatenate([foot, cells])).reshape(2, -1)
    sides, spans = box_sides(xyxy).clip(1e-6), box_sides(cells)

    shared = box_intersections(xyxy, xyxy) / np.minimum(sides, sides[:, None]) ** 2
    same = (shared > SAME_THING) & (sides < LIKE_SIZE * sides[:, None]) & ~aboard
    same &= same.T
    two_looks = peaks.close != peaks.close[:, None]
    same &= two_looks | (shared > SAME_IN_ONE_LOOK)
    other_look = np.where(same & two_looks, heat - MIN_HEAT, 0).max(axis=1, initial=0)
    evidence = np.array([np.ones(len(heat)), heat, other_look, np.log(spans.clip(1)) * (1 - wet)]).T
    scores = expit(evidence @ (weights or UNCALIBRATED))
    strength = expit(heat + AGREEMENT * other_look)
    # The mask misses small things, but a large box on what it calls water must be very strong.
    on_water = (spans > MASK_SIZE) & (wet > ON_WATER)

    # A thing's size over its depth below the far edge is about its own over the camera's height.
    far_edge = water.argmax(axis=0).take(cells[:, 0].astype(int), mode="clip")
    speck = spans < SPECK * (cells[:, 3] - far_edge)

    taken = (footing <= MIN_FOOTING * (strength < 0.5) * ~person) | (sides < 1)
    solid = (spans > LARGE) & (wet < SOLID)
    handicaps = ON_WATER_STRENGTH * on_water, SPECK_STRENGTH * speck, SOLID_STRENGTH * solid
    taken |= strength < MIN_STRENGTH + np.maximum.reduce(handicaps)
    chosen, exact = [], peaks.close == (spans < BAND_SIZE)
    rank = strength + EXACT_BONUS * exact - ON_WATER_STRENGTH * on_water
    for index in (-rank).argsort().tolist():
        if not taken[index]:
            chosen.append(index)
            taken |= same[index]
    kept = np.array(chosen, int)
    members = same[kept]
    votes = members * expit(heat)
    classes, colours = _average(classes, votes), _average(colours, votes)
    scores, best = ((members * each).max(axis=1, initial=0) for each in (scores, strength))
    kinds = _CLASSES[classes.argmax(axis=1)]
    corners, whole = join_parts(
        _average(xyxy, votes**2 * np.where(exact, 1, INEXACT_SHARE)),
        strength[kept],
        best,
        footing[kept] > MIN_FOOTING,
        kinds,
        colours.argmax(axis=1),
    )
    corners = corners.round()
    corners[:, :2] = np.minimum(corners[:, :2], corners[:, 2:] - 1).clip(0)
    sure = best >= np.where(kinds == PERSON, PERSON_STRENGTH, SURE_STRENGTH)
    sure &= (scores >= SURE_SCORE) & (classes.max(axis=1) >= SURE_CLASS)
    painted = sure & (kinds == BUOY) & (colours.max(axis=1) >= SURE_COLOUR)
    names = (
        np.where(sure, kinds, OBSTACLE_CLASS),
        np.where(painted, _COLOURS[colours.argmax(axis=1)], ""),
    )
    return Detections(corners, scores, *names)[whole], evidence[kept[whole]]


def _average(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights @ rows / weights.sum(axis=1, keepdims=True)
