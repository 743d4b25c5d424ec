"""The public detector."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from usv_obstacle_detection.core.boxes import box_centres, box_sides, scale_between
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.images import detect_upright, resize
from usv_obstacle_detection.core.labels import UNKNOWN
from usv_obstacle_detection.core.scene import Scene, SeaEdge, source_cells
from usv_obstacle_detection.detection import box_scores, merging
from usv_obstacle_detection.detection.hull import Hull
from usv_obstacle_detection.detection.outline import trace_outline, trace_skyline
from usv_obstacle_detection.detection.paper_methods import PEN_METHODS, SSM_METHODS, PaperMethod
from usv_obstacle_detection.detection.preparation import network_size, working_size
from usv_obstacle_detection.detection.runners import DEVICES, Runner, make_runner
from usv_obstacle_detection.detection.segmenter import PenEm, Segmentation
from usv_obstacle_detection.detection.uprightness import ON_ITS_SIDE, SIDEWAYS, Judge
from usv_obstacle_detection.detection.weights import DEFAULT_PEN, PAPER_PEN, Weights
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.settings import DetectorSettings

METHODS = ("pen-em", "pen", *PEN_METHODS, *SSM_METHODS)
MIN_SIDE = 16  # pixels
MIN_CONTRAST = 5  # grey levels between a frame's dark and bright parts
MIN_BRIGHTNESS = 24  # grey level of its bright parts; a darker frame hides things in its noise
DOUBTFUL_ODDS = 1.1  # a chance of water between 1 in 4 and 3 in 4
GREY_FILL = 3, 65  # rows and columns of the network's input
LIKELY = 0.25  # score from which a small thing is drawn into the labels; any has its box
MAX_DOUBT = 0.4  # share of the frame


class ObstacleDetector:
    """Call it with an H x W x 3 uint8 BGR frame to get its `Scene`.

    method   one of METHODS; only `ssm` keeps state between frames
    weights  a file from `usv-detect train` or `adapt`; by default the shipped ones
    device   "auto" (the GPU where torch sees one), "cpu" or "cuda"
    threads  for the network on a CPU
    hull     the own bow, as a polygon or a mask image (see `Hull`)
    upside_down  the camera is mounted so; results are still in the pixels of its frames
    check_upright  level a steeply rolled frame, and call one blind that still seems upside down
    """

    def __init__(
        self,
        method: str = "pen-em",
        weights: str | Path | Weights | None = None,
        device: str = "auto",
        threads: int | None = None,
        hull: str | Path | ArrayLike | None = None,
        upside_down: bool = False,
        check_upright: bool = True,
    ) -> None:
        if method not in METHODS:
            raise InputError(f"no method {method!r}; choose from {', '.join(METHODS)}")
        if device not in DEVICES:
            raise InputError(f"no device {device!r}; choose from {', '.join(DEVICES)}")
        if threads is not None and not 1 <= threads <= 256:
            raise InputError(f"threads must be from 1 to 256, not {threads}")
        self.method, self._upside_down = method, upside_down
        self.hull = None if hull is None else Hull(hull)
        self._runner: Runner | None = None
        self._score_weights: tuple[float, ...] = ()
        self._looks_twice = False
        self.segment: PenEm | PaperMethod
        if method in SSM_METHODS:
            if weights:
                raise InputError(f"method {method} has no network, so it takes no weights")
            self.segment = PaperMethod(method, None)
            return
        if not isinstance(weights, Weights):
            weights = Weights.load(weights, PAPER_PEN if method in PEN_METHODS else DEFAULT_PEN)
        self._runner = make_runner(weights, device, threads)
        self._score_weights, self._looks_twice = weights.score_weights, weights.finds_things
        if method in PEN_METHODS:
            self.segment = PaperMethod(method, self._runner)
            return
        judge = None
        if check_upright and weights.upright_weights:
            judge = Judge(self._runner, weights.upright_weights)
        elif check_upright:  # these weights cannot tell which way is up, so the shipped ones do
            shipped = Weights.load(None)
            judge = Judge(make_runner(shipped, device, threads), shipped.upright_weights)
        self.segment = PenEm(self._runner, weights, method == "pen-em", judge)

    @classmethod
    def from_settings(cls, s: DetectorSettings) -> ObstacleDetector:
        hull = np.reshape(s.hull_polygon, (-1, 2)) if s.hull_polygon else s.hull_mask or None
        weights, threads = s.weights or None, s.threads or None
        return cls(s.method, weights, s.device, threads, hull, s.upside_down, s.check_upright)

    @property
    def device(self) -> str:
        """Where the network runs now, in words."""
        return self._runner.device if self._runner else "cpu (no network)"

    def __call__(self, bgr: np.ndarray, upside_down: bool = False) -> Scene:
        turn = upside_down or self._upside_down
        return detect_upright(partial(self._detect, turned=turn), bgr, turn)

    def _detect(self, bgr: np.ndarray, turned: bool) -> Scene:
        height, width = bgr.shape[:2]
        if min(width, height) < MIN_SIDE:
            return Scene.unknown(width, height)
        small = resize(bgr, network_size(width, height, self._looks_twice))
        answer = None if _is_flat(small) else self.segment(bgr, small)
        if answer is None or not np.isfinite(answer.odds).all():
            return Scene.unknown(width, height)
        if answer.roll.reason:
            return Scene.unknown(width, height, answer.roll.reason)
        doubt = np.count_nonzero(np.abs(answer.odds[0]) < DOUBTFUL_ODDS) / answer.odds[0].size
        if doubt > MAX_DOUBT:
            return Scene.unknown(width, height, doubt=doubt)

        columns, lines = working_size(width, height)
        grid = (min(width, columns), min(height, lines))
        water_odds, labels = _label(answer, grid)
        if (lost := _find_grey_fill(small)) is not None:
            labels[cv2.resize(lost, grid) > 0] = UNKNOWN
        things, to_cells = answer.things, scale_between((width, height), grid)
        if (hull := self.hull.cells((width, height), grid) if self.hull else None) is not None:
            hull = hull[::-1, ::-1] if turned else hull
            np.putmask(labels, hull, UNKNOWN)
            x, y = box_centres(things.xyxy * to_cells).astype(int).T
            things = things[~hull[y, x]]
        merging.clear_halos(labels, things.xyxy[things.scores >= LIKELY] * to_cells)
        things = merging.trim_feet(things, labels, to_cells)
        found, reason = trace_outline(labels, hull), ""
        if abs(answer.roll.degrees) > SIDEWAYS:  # a column of the picture is no bearing then
            found, reason = found.without_water(len(labels)), ON_ITS_SIDE

        across, down = source_cells(grid[0], width), source_cells(grid[1], height)
        first_rows = down.searchsorted(np.arange(grid[1] + 1))
        rows, near_rows = (first_rows[r][across] for r in (found.rows, found.near_rows))
        xyxy = np.array(found.afloat + found.notches, float).reshape(-1, 4)
        xyxy[:, ::2] = across.searchsorted(xyxy[:, ::2])
        xyxy[:, 1::2] = down.searchsorted(xyxy[:, 1::2])
        evidence = box_scores.gather_evidence(water_odds, found)
        patches = Detections.of(xyxy, box_scores.score_boxes(evidence, self._score_weights))
        notches = np.arange(len(xyxy)) >= len(found.afloat)
        likely = things.xyxy[things.scores >= LIKELY]
        drawn = likely[box_sides(likely * to_cells) < merging.SMALL]
        things, needed = merging.merge_boxes(things, patches, notches, merging.HALO / to_cells[0])
        skyline = (
            trace_skyline(answer.odds[1], answer.odds[0], answer.obscured)
            * height
            / answer.odds.shape[1]
        )
        sky_rows = np.minimum(skyline[source_cells(len(skyline), width)], rows).round()
        edge = SeaEdge(width, height, rows, found.ends[across], near_rows, False, reason, sky_rows)
        return Scene(
            edge, Detections.join(things, patches[needed]), labels, doubt, evidence[needed], drawn
        )


def _label(answer: Segmentation, grid: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The log-odds of water and the labels, enlarged to the grid."""
    water_odds, sky_odds = (cv2.resize(channel, grid) for channel in answer.odds)
    water = water_odds > 0
    sky = ((sky_odds > 0) > water).view(np.uint8)
    labels = water.view(np.uint8) + sky + sky  # obstacle 0, water 1, sky 2
    if answer.obscured is not None:
        np.putmask(labels, cv2.resize(answer.obscured, grid) > 0, UNKNOWN)
    return water_odds, labels


def _find_grey_fill(bgr: np.ndarray) -> np.ndarray | None:
    """Where a JPEG lost its data: the decoder fills in exactly 128, which may pass for water."""
    sample = cv2.inRange(np.ascontiguousarray(bgr[::4, ::32]), (128,) * 3, (128,) * 3)
    if not np.logical_and(sample[:, 1:], sample[:, :-1]).any():
        return None
    grey = cv2.inRange(bgr, (128,) * 3, (128,) * 3)
    grey = cv2.dilate(
        cv2.erode(grey, np.ones(GREY_FILL, np.uint8)), np.ones(np.add(GREY_FILL, 2), np.uint8)
    )
    return grey if grey.any() else None


def _is_flat(bgr: np.ndarray) -> bool:
    """Dark, blown out or one colour, but for noise and up to 2% (a time stamp, hot pixels)."""
    sample = cv2.blur(cv2.resize(bgr, (64, 48)), (3, 3))[::2, ::2].reshape(-1, 3)
    ordered, spare = np.sort(sample, axis=0, kind="stable"), len(sample) // 50
    dark, bright = ordered[spare], ordered[-spare]
    return bool((bright - dark).max() < MIN_CONTRAST or bright.max() < MIN_BRIGHTNESS)
