"""The default method: the PEN on the whole frame, the EM, and the PEN again on the far water."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.images import resize
from usv_obstacle_detection.detection import pen_em
from usv_obstacle_detection.detection.band import cut_band, place_band
from usv_obstacle_detection.detection.colours import drop_unseen_colours
from usv_obstacle_detection.detection.hysteresis import apply_hysteresis
from usv_obstacle_detection.detection.levelling import Levelled
from usv_obstacle_detection.detection.mixture import to_log_odds
from usv_obstacle_detection.detection.preparation import (
    apply_contrast,
    measure_contrast,
    network_size,
)
from usv_obstacle_detection.detection.runners import Runner
from usv_obstacle_detection.detection.things import UNCALIBRATED, gather_peaks, select_things
from usv_obstacle_detection.detection.uprightness import CONTEXT, Judge, Roll, find_roll
from usv_obstacle_detection.detection.weights import Weights

OBSCURED_ODDS = 0.5  # from which a cell counts as hidden
MIN_OBSCURED = 24  # cells in a patch; fewer are a highlight or a shadow, which hides little
BORDER = 2  # pixels; many cameras and codecs leave a dark line there


class Segmentation(NamedTuple):
    odds: np.ndarray  # 2 x rows x columns on any grid, as `to_log_odds` gives them
    obscured: np.ndarray | None = None  # on that grid: log-odds that dirt, glare or fog hides it
    things: Detections = Detections()
    evidence: np.ndarray = np.empty((0, len(UNCALIBRATED)))
    roll: Roll = Roll()  # if it has a reason, the rest means nothing


class PenEm:
    """With `em` off, the PEN's priors as they are. With no `judge`, no picture is rolled."""

    def __init__(self, runner: Runner, weights: Weights, em: bool, judge: Judge | None) -> None:
        self._runner, self._predict = runner, pen_em.fit_posterior if em else pen_em.compute_priors
        self._thing_weights, self._judge = weights.thing_weights, judge
        self._levels = weights.finds_things  # with one look, the smaller view would lose buoys

    def __call__(self, bgr: np.ndarray, small: np.ndarray) -> Segmentation | None:
        """None if the frame is blind. `small` is the frame at the network's size."""
        answer = self._look(bgr, small, self._judge)
        if answer is None or (roll := answer.roll).reason or not roll.degrees or not self._levels:
            return answer
        view = Levelled(bgr, roll.degrees)
        if (answer := self._look(view.bgr, view.small, None)) is None:
            return None
        things, inside = view.restore_things(answer.things)
        odds = np.array([view.restore_cells(channel) for channel in answer.odds])
        obscured = None if answer.obscured is None else view.restore_cells(answer.obscured)
        return Segmentation(odds, obscured, things[inside], answer.evidence[inside], roll)

    def _look(self, bgr: np.ndarray, small: np.ndarray, judge: Judge | None) -> Segmentation | None:
        """Both looks; the first alone if the `judge` finds the picture rolled."""
        gain, offset = measure_contrast(small)
        framed = cv2.copyMakeBorder(
            small[BORDER:-BORDER, BORDER:-BORDER], *[BORDER] * 4, cv2.BORDER_REPLICATE
        )  # type: ignore[call-overload]
        outputs = self._runner(framed := apply_contrast(framed, gain, offset))
        regions, *heads = outputs[:CONTEXT]
        if cv2.mean(regions[pen_em.BLINDNESS])[0] > 0:
            return None
        odds = to_log_odds(self._predict(regions))
        odds[0] = apply_hysteresis(odds[0])
        water, size = odds[0] > 0, (bgr.shape[1], len(bgr))
        obscured = _find_obscured(regions[pen_em.BLINDNESS]) if heads else None  # format 1 has none
        if obscured is not None:
            water &= obscured <= 0
        place = place_band(water, *size) if water.any() else None
        far_edge = math.degrees(math.atan2(*place[0][0, 1::-1])) if place else 0.0
        if judge and judge.runner is not self._runner:
            outputs = judge.runner(framed := resize(framed, network_size(*size, True)))
        roll = find_roll(judge, framed, outputs, far_edge) if judge else Roll()
        if roll.degrees or not place or not heads:
            return Segmentation(odds, obscured, roll=roll)
        to_frame, band_size = place
        band = apply_contrast(cut_band(bgr, to_frame, band_size), gain, offset)
        peaks = gather_peaks(heads, self._runner(band, close=True)[0], to_frame, size)
        things, evidence = select_things(peaks, water, size, self._thing_weights)
        return Segmentation(odds, obscured, drop_unseen_colours(things, bgr, small), evidence)


def _find_obscured(odds: np.ndarray) -> np.ndarray | None:
    hidden = (odds > OBSCURED_ODDS).view(np.uint8)
    if cv2.countNonZero(hidden) < MIN_OBSCURED:
        return None
    _, patches, stats, _ = cv2.connectedComponentsWithStats(hidden)
    small = stats[:, cv2.CC_STAT_AREA] < MIN_OBSCURED
    return np.where(
        small.take(np.asarray(patches, np.intp)), np.float32(-1), odds - np.float32(OBSCURED_ODDS)
    )
