"""Projecting boxes and the sea edge onto the water."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.intervals import number_repeats
from usv_obstacle_detection.core.scene import EdgeEnd, SeaEdge
from usv_obstacle_detection.geometry.observation import BEAM, Sectors, Sweep, to_beams
from usv_obstacle_detection.geometry.ranging import Ranger

SAMPLES = 256  # of the sea edge across the picture
OVERHANG, FILLED = 0.1, 0.5  # of a notch's box: the most below its lowest edge, the least solid
NEAR_SAMPLES = np.linspace(1, 0, 96)  # of the near side of the water, in shares of the width


def project_boxes(boxes: Detections, ranger: Ranger) -> Sectors:
    """One for each box, taken to stand on the water along its lower side."""
    x1, y1, x2, y2 = boxes.xyxy.T
    matrix = ranger.attitude.level_from_optical
    lean = abs(matrix[2, 0] / np.hypot(matrix[2, 0], matrix[2, 1]))
    # Under roll, a box is lower than the middle of its waterline, which touches it at one end.
    foot = y2 - np.minimum(0.4 * lean * (x2 - x1), (y2 - y1) / 2)
    points = np.array([x1, y2, x2, y2, (x1 + x2) / 2, foot, x1, foot, x2, foot]).T
    sighting = ranger.sight(points.reshape(-1, 2))
    bearings = sighting.bearings.reshape(-1, 5)
    near = ranger.near(sighting).reshape(-1, 5).min(axis=1)
    spans = np.array([bearings.min(axis=1), bearings.max(axis=1)]).T
    return Sectors(
        spans, near, ranger.best(sighting)[2::5], boxes.scores, boxes.classes, boxes.colours
    )


def find_notches(xyxy: np.ndarray, edge: SeaEdge) -> np.ndarray:
    """True for boxes around a notch of the edge, which gives their waterline more exactly."""
    result, is_open = np.zeros(len(xyxy), bool), edge.ends != int(EdgeEnd.SOLID)
    for index, (x1, y1, x2, y2) in enumerate(xyxy.tolist()):
        span, height = slice(max(0, int(x1)), max(0, int(x2))), y2 - y1
        overhang = y2 - max(rows := edge.rows[span].tolist(), default=-math.inf)
        if overhang <= OVERHANG * height and not np.count_nonzero(is_open[span]):
            result[index] = (overhang == 0 and y1 <= min(rows)) or (
                (edge.rows[span] - y1).clip(0, height).sum() > FILLED * height * len(rows)
            )
    return result


@lru_cache(maxsize=16)
def _split_columns(width: int, step: int) -> np.ndarray:
    return np.arange(-(-width // step) * step).clip(max=width - 1).reshape(-1, step)


def _sample_edge(edge: SeaEdge) -> tuple[np.ndarray, np.ndarray]:
    """The edge as an unbroken line of 2 x N points, and the column that each belongs to."""
    step = -(-edge.width // SAMPLES)
    blocks = _split_columns(edge.width, step)
    columns = blocks[:, 0] + edge.rows[blocks].argmax(axis=1)
    rows = edge.rows[columns].astype(float)
    # Under roll, a step in the edge crosses beams too. It belongs to its nearer side.
    rises = rows[1:] - rows[:-1]
    steps = (np.abs(rises) > step).nonzero()[0]
    counts = (np.abs(rises[steps]) // step).astype(int) + 1
    index, within = number_repeats(steps, counts)
    share = within / np.repeat(counts - 1, counts)
    x = np.concatenate([columns + 0.5, (index + 1) * step])
    y = np.concatenate([rows, rows[index] + share * rises[index]])
    return np.array([x, y]), np.concatenate([columns, columns[index + (rises[index] > 0)]])


def project_edge(edge: SeaEdge, ranger: Ranger) -> Sweep:
    points, columns = _sample_edge(edge)
    across = edge.width * NEAR_SAMPLES
    near_side = across, edge.near_rows[np.minimum(across.astype(int), edge.width - 1)]
    sighting, count = ranger.sight(np.concatenate([points, near_side], axis=1).T), len(columns)
    near = ranger.near(sighting)[:count]
    ranges = ranger.best(sighting)
    beams = to_beams(sighting.bearings[:count])
    first, solid = beams.min(), edge.ends[columns] == int(EdgeEnd.SOLID)
    dry = edge.rows[columns] >= edge.near_rows[columns]  # no water in the column at all
    bearings = np.arange(first, beams.max() + 1) * BEAM
    hits, best, seen = np.full((3, len(bearings)), np.inf)
    np.minimum.at(hits, beams[solid] - first, near[solid])
    np.minimum.at(best, beams[solid] - first, ranges[:count][solid])
    np.minimum.at(seen, beams - first, near * ~dry)
    if (skipped := np.isinf(seen)).any():  # a wide lens has more than a beam between two points
        before = np.maximum.accumulate(np.where(skipped, 0, np.arange(len(seen))))
        hits, best, seen = hits[before], best[before], seen[before]
    # A beam counts as seen only if it is in view from the picture's near side to the edge.
    near_bearings = np.maximum.accumulate(sighting.bearings[count:])
    seen[(bearings < near_bearings[0]) | (bearings > near_bearings[-1])] = 0
    return Sweep(bearings, hits, best, seen, np.interp(bearings, near_bearings, ranges[count:]))
