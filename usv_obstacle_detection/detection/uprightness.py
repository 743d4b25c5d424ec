"""Telling which way is up in a picture.

The PEN copes with about 35 degrees of roll. Beyond that it takes water for shore, and calm water
for the sky that it mirrors, and is sure of it. Its context, the mean of its coarsest features,
still tells whether a picture is upright, by a logistic fit.
"""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from usv_obstacle_detection.core.images import roll_frame
from usv_obstacle_detection.detection.runners import Runner

UPSIDE_DOWN = (
    "the picture seems to be upside down: check upside_down and the mounting on TF, "
    "or set check_upright to false if it shows mere reflections"
)
ON_ITS_SIDE = (
    "the picture seems to lie on its side, where it has no sea edge: "
    "if the camera is mounted so, turn its frames upright in the driver"
)
CONTEXT = 3  # among the PEN's outputs
STEEP, SIDEWAYS, INVERTED = 30.0, 60.0, 150.0  # degrees of roll from which a picture is so
# Log-odds of being upright, under which a picture is tried levelled, turned over, and every way.
UNSURE, DOUBTFUL, UNLIKELY = 3.0, 0.0, -2.0
# Log-odds by which the turned picture must win: an odd view scores low whichever way is up.
MARGIN, LINES_MARGIN = 4.0, 2.0  # the second for a turn that levels its lines
AGREEMENT, AGREED_MARGIN = 10.0, -1.0  # degrees between lines and far edge, and the margin then
FAINT_EDGE = 8.0  # of Scharr's gradient; below it, noise would count as much as a line


class Roll(NamedTuple):
    degrees: float = 0.0  # anticlockwise, roughly; 0 unless it is STEEP
    reason: str = ""  # why the picture is of no use, even turned


class Judge(NamedTuple):
    """A PEN, and the fit on its context."""

    runner: Runner
    weights: tuple[float, ...]

    def score(self, outputs: list[np.ndarray]) -> float:
        """The log-odds that the picture is upright."""
        return self.weights[0] + float(np.dot(outputs[CONTEXT].ravel(), self.weights[1:]))


def _measure_lines(bgr: np.ndarray) -> float:
    """Degrees anticlockwise at which most lines run, as ripples, shores and clouds do."""
    grey = cv2.GaussianBlur(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY).astype(np.float32), (5, 5), 1)
    across, down = (cv2.Scharr(grey, -1, x, 1 - x)[3:-3, 3:-3].ravel() for x in (1, 0))
    weights = 1 / (np.sqrt(across * across + down * down) + FAINT_EDGE)
    a, d = across * weights, down * weights
    return math.degrees(math.atan2(2 * a @ down, d @ down - a @ across)) / 2


def find_roll(judge: Judge, bgr: np.ndarray, outputs: list[np.ndarray], far_edge: float) -> Roll:
    """`outputs` are the judge's for `bgr`; `far_edge` is the angle of the water's edge there."""
    if (own := judge.score(outputs)) > UNSURE and abs(far_edge) < STEEP:
        return Roll()

    @cache
    def score(roll: float) -> float:
        return judge.score(judge.runner(roll_frame(bgr, -roll)[0]))

    lines = _measure_lines(bgr)
    margins = {180.0: MARGIN} if own <= DOUBTFUL else {}
    if margins and min(own, score(180.0)) <= UNLIKELY:
        # Across the lines too: posts, trees and their reflections may outweigh the ripples.
        for turn in (0, 90, 180, 270):
            if STEEP < abs(roll := math.remainder(lines + turn, 360)) < INVERTED:
                margins[roll] = MARGIN if turn % 180 else LINES_MARGIN
    if own <= UNSURE and STEEP < abs(lines) < SIDEWAYS:
        margins[lines] = LINES_MARGIN
    if min(abs(lines), abs(far_edge)) > STEEP and abs(lines - far_edge) < AGREEMENT:
        margins[lines] = AGREED_MARGIN
    better = [roll for roll, margin in margins.items() if score(roll) > own + margin]
    if not better:
        return Roll()
    if (best := max(better, key=score)) == 180:
        return Roll(best, UPSIDE_DOWN)
    # On its side, calm water and the sky that it mirrors may look alike.
    opposite = (roll for roll in margins if abs(math.remainder(roll - best, 360)) > 179)
    unsure = any(score(roll) > score(best) - LINES_MARGIN for roll in opposite)
    return Roll(best, ON_ITS_SIDE if unsure else "")
