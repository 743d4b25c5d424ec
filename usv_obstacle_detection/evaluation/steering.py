"""How steady and how open the answers to a clip are. docs/planners.md defines the figures."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from usv_obstacle_detection.core.boxes import box_sides
from usv_obstacle_detection.corridors.passage import Corridor, Passage
from usv_obstacle_detection.datasets.box_files import BoxRecord
from usv_obstacle_detection.evaluation.figures import round_figures

USEFUL, GHOST = 3.0, 1.5  # metres
SMALLEST = 4 / 512  # of the picture's width: the side of a labelled thing that counts


def _stand_in_corridors(corridors: list[Corridor], record: BoxRecord) -> list[bool]:
    xyxy = record.boxes.xyxy[box_sides(record.boxes.xyxy) >= SMALLEST * record.size[0]]
    return [
        any(
            c.left_column < (x1 + x2) / 2 < c.right_column and y2 - (y2 - y1) / 4 > c.clear_row
            for c in corridors
        )
        for x1, y1, x2, y2 in xyxy.tolist()
    ]


def score_steering(
    answers: Iterable[tuple[str, Passage]], labels: list[BoxRecord]
) -> dict[str, float]:
    """From each frame's name and answer. `labels` may be empty, or cover only some frames."""
    by_name = {Path(record.image).stem: record for record in labels}
    reaches, nearest, speeds, inside = [], [], [], []
    for name, passage in answers:
        reaches.append(np.nanmax([0, *(corridor.clear_range for corridor in passage.corridors)]))
        nearest.append(np.nanmin([np.inf, *(passage.scan.ranges if passage.scan else ())]))
        speeds += [np.hypot(*t.velocity) for t in passage.tracks if np.isfinite(t.velocity).all()]
        if name in by_name:
            inside += _stand_in_corridors(passage.corridors, by_name[name])
    is_open = np.array(reaches) >= USEFUL
    figures = {
        "frames": len(reaches),
        "open": is_open.mean(),
        "reach": np.median(reaches),
        "flips": 100 * np.diff(is_open).sum() / len(reaches),
        "ghosts": np.mean(np.array(nearest) < GHOST),
        "track_speed": np.quantile(speeds or [0], 0.99),
    } | ({"falsely_free": np.mean(inside)} if inside else {})
    return round_figures(figures)
