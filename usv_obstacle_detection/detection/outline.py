"""From labels to the sea edge and the boxes that, together, account for all that is not water."""

from __future__ import annotations

import operator
from statistics import median_high
from typing import NamedTuple

import cv2
import numpy as np

from usv_obstacle_detection.core.boxes import find_runs
from usv_obstacle_detection.core.labels import OBSTACLE, SKY, UNKNOWN, WATER
from usv_obstacle_detection.core.scene import EdgeEnd

SLIVER = 2  # cells
ASIDE = 6  # cells to each side of a notch at which the skyline behind it is taken
STANDING = 6  # cells by which a thing on the horizon must rise, if it makes no notch
NOTCH_DEPTH = 3  # cells by which the edge must dip for a notch
NOTCH_SHARE = 0.25  # of its own greatest dip, likewise
NOTCH_WIDTH = 0.4  # of the frame; anything wider is shore, or twice that with horizon on both sides
MIN_RISES = 8  # pairs of columns that tell the tilt of the edge; a view has 56
_AFLOAT, _SHORE = 1, 2
_END_BY_LABEL = np.full(UNKNOWN + 1, EdgeEnd.UNKNOWN, np.uint8)
# NumPy takes many times longer over an enum's member than over a plain int.
_HORIZON, _SOLID, _BORDER, _UNKNOWN_END = map(int, EdgeEnd)
_END_BY_LABEL[[OBSTACLE, SKY]] = _SOLID, _HORIZON


class Outline(NamedTuple):
    """All in cells of the label image."""

    rows: np.ndarray
    ends: np.ndarray
    near_rows: np.ndarray
    afloat: list[list[int]]  # xyxy
    notches: list[list[int]]

    def without_water(self, height: int) -> Outline:
        """With an edge that vouches for no column."""
        rows = np.full_like(self.rows, height)
        return Outline(rows, np.full_like(self.ends, _UNKNOWN_END), rows, self.afloat, [])


def _below_the_last(mask: np.ndarray) -> np.ndarray:
    """For each column, the row just below its lowest True; 0 where it has none."""
    numbers = np.arange(1, len(mask) + 1, dtype=np.uint16)[:, None]
    return (mask * numbers).max(axis=0).astype(np.intp)


def _first(mask: np.ndarray) -> np.ndarray:
    """For each column, the row of its highest True; the height where it has none."""
    return len(mask) - _below_the_last(mask[::-1])


def _split_solid(labels: np.ndarray, hull: np.ndarray | None) -> tuple[np.ndarray, list[list[int]]]:
    """The row at which the shore ends in each column, and the boxes of what floats free.

    Shore is what is not water and hangs together with the top of the view.
    """
    height, width = labels.shape
    is_solid = labels != WATER if hull is None else (labels != WATER) & ~hull
    top = np.zeros(width, np.intp) if hull is None else _first(~hull).clip(max=height - 1)
    # Only the rows that hold both water and something else need the work.
    start = max(0, int(is_solid.argmin()) // width - 1)
    stop = max(sum(cv2.boundingRect(is_solid.view(np.uint8))[1::2]), top.max() + 1)
    solid, columns = is_solid[start:stop].view(np.uint8), np.arange(width)
    hidden = (labels[start:stop] == UNKNOWN) & is_solid[start:stop]
    while len(seeds := (solid[top, columns] == _AFLOAT).nonzero()[0]):
        cv2.floodFill(solid, None, (int(seeds[0]), int(top[seeds[0]])), (_SHORE,), flags=8)
    if hidden.any():  # the water is seen only up to dirt or glare, wherever that lies
        solid[hidden] = _SHORE
    contours = cv2.findContours(
        (solid == _AFLOAT).view(np.uint8),
        cv2.RETR_EXTERNAL,
        cv2.CHAIN_APPROX_SIMPLE,
        offset=(0, start),
    )[0]
    boxes = [[x, y, x + w, y + h] for x, y, w, h in map(cv2.boundingRect, contours)]
    return np.maximum(start + _below_the_last(solid == _SHORE), top), boxes


def trace_outline(labels: np.ndarray, hull: np.ndarray | None) -> Outline:
    height, width = labels.shape
    columns = np.arange(width)
    rows, afloat = _split_solid(labels, hull)
    near_rows = np.full(width, height)
    if hull is not None:  # an edge that runs behind a rail is seen again below the rail
        every_row = np.arange(height, dtype=np.int16)[:, None]
        below = _first(~hull & (every_row >= rows.astype(np.int16)))
        rows = np.where(below < height, below, rows)
        near_rows = _first(hull & (every_row >= rows.astype(np.int16)))
    ends = np.where(rows > 0, _END_BY_LABEL[labels[rows - 1, columns]], _BORDER)
    # A sliver between water and sky is blur, or a shore so far off that it is the horizon.
    behind = labels[np.maximum(rows - SLIVER - 1, 0), columns]
    ends[(ends == _SOLID) & (behind == SKY)] = _HORIZON
    ends[(rows >= near_rows) & (ends != _SOLID)] = _UNKNOWN_END  # no water in sight

    afloat = [box for box in afloat if box[3] > rows[box[0] : box[2]].min()]
    return Outline(
        rows, ends.astype(np.uint8), near_rows, afloat, _find_notches(labels, rows, ends)
    )


def _level_edge(rows: np.ndarray, height: int) -> tuple[np.ndarray, float]:
    """The edge less its tilt, and that tilt. Out of view, it is taken to run straight on."""
    columns, step = np.arange(len(rows)), max(1, len(rows) // 8)
    inside = (rows > 0) & (rows < height)
    rises = (rows[step::8] - rows[:-step:8])[inside[step::8] & inside[:-step:8]]
    if len(rises) < MIN_RISES:
        return rows, 0.0
    tilt = median_high(rises.tolist()) / step
    level = rows - tilt * columns
    if inside.all():
        return level, tilt
    onward = np.interp(columns, columns[inside], level[inside])
    return np.where(rows > 0, np.maximum(level, onward), np.minimum(level, onward)), tilt


def _find_dips(
    level: np.ndarray, depth: np.ndarray, solid: np.ndarray, notch: int
) -> list[tuple[int, int]]:
    """The runs of columns in which a thing dips the levelled edge by `notch` cells or more."""
    dips = solid & (depth >= notch)
    for left, right in find_runs(dips).tolist():  # a deep notch leaves the bay beside it out
        if (least := NOTCH_SHARE * max(depth[left:right].tolist())) > notch:
            dips[left:right] = depth[left:right] >= least
    # A shore that merely curves dips the edge too, but gently; a thing has a steep side.
    steep = (np.abs(level[4:] - level[:-4]) >= notch).tolist()
    return [(a, b) for a, b in find_runs(dips).tolist() if any(steep[max(0, a - 4) : b])]


def _find_notches(labels: np.ndarray, rows: np.ndarray, ends: np.ndarray) -> list[list[int]]:
    """Boxes for what dips the edge, or stands alone on the horizon."""
    width = len(rows)
    level, tilt = _level_edge(rows, len(labels))
    level = level.astype(np.float32)
    notch = round(NOTCH_DEPTH * (1 + tilt**2))  # under roll, the same bend drops more rows
    window = np.ones((1, int(width * NOTCH_WIDTH) | 1), np.uint8)
    depth = cv2.morphologyEx(level[None], cv2.MORPH_TOPHAT, window)[0]
    solid, kinds = ends == _SOLID, ends.tolist()
    spans = [
        (left, right)
        for left, right in find_runs(solid).tolist()
        if right - left <= kinds[max(0, left - 1) : right + 1].count(_HORIZON) * NOTCH_WIDTH * width
    ]
    for left, right in spans:
        solid[left:right] = False
    boxes = []
    for left, right in spans + _find_dips(level, depth, solid, notch):
        # As lists: on so few columns, NumPy would take three times as long.
        feet, depths = rows[left:right].tolist(), depth[left:right].tolist()
        foot, dip, start = max(feet), max(depths), max(0, left - ASIDE)
        skyline = _below_the_last(labels[:foot, start : right + ASIDE] == SKY).tolist()
        own, beside = min(skyline[left - start : right - start]), min(skyline[0], skyline[-1])
        # Against land its top cannot be seen; it is at least as high as the edge behind it.
        behind = min(map(operator.sub, feet, depths))
        if left == 0 or right == width:  # with one side unseen, a bend of the shore feigns depth
            behind = max(behind, int(rows[start : right + ASIDE].min()))
            dip = min(dip, foot - behind)
        top = max(0, int(behind - dip / 2))
        at_sea = beside >= top - STANDING  # else it may be trees behind it
        if at_sea and 0 < own < beside - SLIVER:
            top = own
        # A low strip on the horizon that does not dip the edge is a far shore.
        if dip >= notch or min(feet) - top >= STANDING:
            boxes.append([left, min(top, foot - 1), right, foot])
    return boxes


def trace_skyline(
    sky_odds: np.ndarray, water_odds: np.ndarray, obscured: np.ndarray | None
) -> np.ndarray:
    """For each column, the row at which its first run of sky ends, to a part of a cell; or NaN."""
    margin = np.minimum(sky_odds, -water_odds)
    margin = margin if obscured is None else np.minimum(margin, -obscured)
    ends = (margin[:-1] > 0) & (margin[1:] <= 0)
    rows, columns = ends.argmax(axis=0), np.arange(margin.shape[1])
    above, below = margin[rows, columns], margin[rows + 1, columns]
    return np.where(
        ends[rows, columns], rows + 0.5 + above / np.maximum(above - below, 1e-6), np.nan
    )
