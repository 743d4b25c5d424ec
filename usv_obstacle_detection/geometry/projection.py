"""Projecting boxes and the sea edge onto the water."""

from __future__ import annotations

import numpy as np

from usv_obstacle_detection.core.scene import EdgeEnd, SeaEdge
from usv_obstacle_detection.geometry.observation import BEAM, Sectors, Sweep, to_beams
from usv_obstacle_detection.geometry.ranging import Ranger

SAMPLES = 512  # of the sea edge across the picture


def project_boxes(xyxy: np.ndarray, edge: SeaEdge, ranger: Ranger) -> Sectors:
    """One for each box, taken to stand on the water along its lower side."""
    x1, y1, x2, y2 = xyxy.T
    matrix = ranger.attitude.level_from_optical
    lean = abs(matrix[2, 0] / np.hypot(matrix[2, 0], matrix[2, 1]))
    # Under roll, a box is lower than the middle of its waterline, which touches it at one end.
    foot = y2 - np.minimum(0.4 * lean * (x2 - x1), (y2 - y1) / 2)
    points = np.column_stack([x1, y2, x2, y2, (x1 + x2) / 2, foot, x1, foot, x2, foot])
    sighting = ranger.sight(points.reshape(-1, 2))
    bearings, near = (
        sighting.bearings.reshape(-1, 5),
        ranger.near(sighting).reshape(-1, 5).min(axis=1),
    )
    # A thing that the frame or the hull cuts off reaches into the blind zone.
    columns = np.clip([x1, (x1 + x2) / 2, x2 - 1], 0, edge.width - 1).astype(int)
    near[y2 >= edge.near_rows[columns].min(axis=0) - 1] /= 2
    spans = np.column_stack([bearings.min(axis=1), bearings.max(axis=1)])
    return Sectors(spans, near, ranger.best(sighting)[2::5])


def find_notches(xyxy: np.ndarray, edge: SeaEdge) -> np.ndarray:
    """True for boxes around a notch of the edge, which gives their waterline more exactly."""
    result = np.zeros(len(xyxy), bool)
    for index, (x1, y1, x2, y2) in enumerate(xyxy.tolist()):
        span = np.s_[max(0, int(x1)) : max(0, int(x2))]
        if len(rows := edge.rows[span]):
            result[index] = (
                y1 <= rows.min() and y2 == rows.max() and (edge.ends[span] == EdgeEnd.SOLID).all()
            )
    return result


def _edge_points(edge: SeaEdge) -> tuple[np.ndarray, np.ndarray]:
    """The edge as an unbroken line of points, and the column that each belongs to."""
    step = -(-edge.width // SAMPLES)
    blocks = np.pad(edge.rows, (0, -edge.width % step), mode="edge").reshape(-1, step)
    columns = np.minimum(np.arange(len(blocks)) * step + blocks.argmax(axis=1), edge.width - 1)
    rows = edge.rows[columns].astype(float)
    # Under roll, a step in the edge crosses beams too. It belongs to its nearer side.
    counts = np.append(np.ceil(np.abs(np.diff(rows)) / (2 * step)).clip(1), 1).astype(int)
    index = np.repeat(np.arange(len(rows)), counts)
    share = (np.arange(len(index)) - np.repeat(np.cumsum(counts) - counts, counts)) / counts[index]
    following = np.minimum(index + 1, len(rows) - 1)
    owner = columns[np.where((share > 0) & (rows[following] > rows[index]), following, index)]
    return np.column_stack(
        [owner + 0.5, rows[index] + share * (rows[following] - rows[index])]
    ), owner


def project_edge(edge: SeaEdge, ranger: Ranger) -> Sweep:
    points, columns = _edge_points(edge)
    sighting = ranger.sight(points)
    near, best, beams = ranger.near(sighting), ranger.best(sighting), to_beams(sighting.bearings)
    first, count = beams.min(), beams.max() - beams.min() + 1
    solid = edge.ends[columns] == EdgeEnd.SOLID
    dry = edge.rows[columns] >= edge.near_rows[columns]  # no water in the column at all

    def least(values: np.ndarray, where: np.ndarray) -> np.ndarray:
        result = np.full(count, np.inf)
        np.minimum.at(result, beams[where] - first, values[where])
        return result

    hits = least(np.where(dry, near / 2, near), solid)
    best, seen = least(best, solid), least(np.where(dry, 0, near), np.ones_like(solid))
    bearings = (first + np.arange(count)) * BEAM
    # A beam counts as seen only if it is in view from the picture's near side to the edge.
    corners = np.array([[edge.width, edge.height], [0, edge.height]], float)
    right, left = ranger.sight(corners).bearings
    seen[np.isinf(seen) | (bearings < right) | (bearings > left)] = 0
    return Sweep(bearings, hits, best, seen)
