"""Corridors in the picture: found there when there are no metres, or projected into it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from usv_obstacle_detection.core.boxes import find_runs
from usv_obstacle_detection.core.intervals import free_corridors
from usv_obstacle_detection.core.scene import EdgeEnd, SeaEdge
from usv_obstacle_detection.corridors.passage import Corridor
from usv_obstacle_detection.geometry.ranging import Ranger

NARROWEST = 0.03  # of the picture's width
FAR_QUARTER = 0.25


def find_image_corridors(edge: SeaEdge, xyxy: np.ndarray, clear_row: float) -> list[Corridor]:
    """Columns with no box, whose water reaches `clear_row` and the far quarter of all water seen.

    The second rule keeps a near quay closed for a camera that looks down.
    """
    wet = edge.rows < edge.near_rows
    farthest = edge.rows[wet].min(initial=edge.height)
    row = min(clear_row * edge.height, farthest + FAR_QUARTER * (edge.height - farthest))
    reaches = (edge.rows <= row) | (edge.ends == EdgeEnd.HORIZON)
    gaps = free_corridors(np.vstack([find_runs(~(wet & reaches)), xyxy[:, ::2]]), edge.width)
    return [
        Corridor(left, right, float(edge.rows[int(left) : int(np.ceil(right))].max()))
        for left, right in gaps.tolist()
        if right - left >= NARROWEST * edge.width
    ]


def add_bearings(corridor: Corridor, ranger: Ranger) -> Corridor:
    """Under roll a column spans several bearings; these are the ones that are clear all along."""
    rows = (corridor.clear_row, (corridor.clear_row + ranger.lens.height) / 2)
    points = [[x, y] for x in (corridor.left_column, corridor.right_column) for y in rows]
    bearings = ranger.sight(np.array(points, float)).bearings
    left, right = bearings[:2].min(), bearings[2:].max()
    left, right = (left, right) if left > right else ((left + right) / 2,) * 2
    return replace(corridor, left_bearing=float(left), right_bearing=float(right))


def add_columns(corridors: list[Corridor], ranger: Ranger, look_ahead: float) -> list[Corridor]:
    """The pixels of each metric corridor's far end."""
    if not corridors:
        return []
    far = [
        (b, min(c.clear_range, look_ahead))
        for c in corridors
        for b in (c.left_bearing, c.right_bearing)
    ]
    ends = ranger.points(*np.array(far).T).clip(0, (ranger.lens.width, ranger.lens.height))
    nearer = max if ranger.attitude.level_from_optical[2, 1] < 0 else min  # as the picture hangs
    return [
        replace(
            corridor, left_column=min(x1, x2), right_column=max(x1, x2), clear_row=nearer(y1, y2)
        )
        for corridor, (x1, y1, x2, y2) in zip(corridors, ends.reshape(-1, 4).tolist(), strict=True)
    ]
