"""Making the things' boxes and the mask's boxes agree, so that each obstacle has one."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from usv_obstacle_detection.core.boxes import box_intersections, box_sides, box_sizes
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.intervals import free_corridors
from usv_obstacle_detection.core.labels import WATER

SMALL = 28  # cells of the label image; a smaller thing's box is more exact than its mask
HALO = 3  # cells by which the mask of a small thing is blurred
MIN_KEPT = 0.65  # share of a box's height that trimming leaves; less, and the mask is what errs
MAX_GROWTH = 1.8  # in area, of a thing's box that takes in the rest of its patch


def clear_halos(labels: np.ndarray, cells: np.ndarray) -> None:
    """Turn to water each patch that lies within HALO of small things, which are drawn in later.

    `cells` are the things' boxes on the label image. Buoys in a row share one patch.
    """
    (height, width), halos = (
        labels.shape,
        cells[box_sides(cells) < SMALL] + [-HALO, -HALO, HALO + 1, HALO + 1],
    )
    groups: list[list[int]] = []
    for x1, y1, x2, y2 in sorted(alone := halos.astype(int).tolist()):
        if groups and x1 <= (last := groups[-1])[2] + HALO and y1 < last[3] and y2 > last[1]:
            last[1:] = min(y1, last[1]), max(x2, last[2]), max(y2, last[3])
        else:
            groups.append([x1, y1, x2, y2])
    for x1, y1, x2, y2 in {*map(tuple, alone + groups)}:
        if x1 > 0 and y1 > 0 and x2 < width and y2 < height:
            ring = labels[y1 - 1 : y2 + 1, x1 - 1 : x2 + 1] != WATER
            if not (ring[0].any() or ring[-1].any() or ring[:, 0].any() or ring[:, -1].any()):
                labels[y1:y2, x1:x2] = WATER


def trim_feet(things: Detections, labels: np.ndarray, to_cells: np.ndarray) -> Detections:
    """A large thing's box takes in its reflection, which the mask tells from the thing."""
    xyxy, cells = things.xyxy.copy(), things.xyxy * to_cells
    for index in np.flatnonzero(box_sides(cells) >= SMALL).tolist():
        x1, y1, x2, y2 = cells[index].astype(int).tolist()
        rows = np.flatnonzero((labels[y1:y2, x1:x2] != WATER).any(axis=1))
        if len(rows) and rows[-1] >= MIN_KEPT * (y2 - y1):
            xyxy[index, 3] = min(xyxy[index, 3], np.ceil((y1 + rows[-1] + 1) / to_cells[3]))
    return replace(things, xyxy=xyxy)


def merge_boxes(
    things: Detections, patches: Detections, notches: np.ndarray, slack: float
) -> tuple[Detections, np.ndarray]:
    """The things, grown where needed, and which of the mask's `patches` still need their own box.

    `notches` is True for the patches whose waterline the sea edge follows in any case.
    """
    if not len(things) or not len(patches):
        return things, np.ones(len(patches), bool)
    xyxy, needed = things.xyxy.copy(), np.ones(len(patches), bool)
    scores = things.scores.copy()
    touching = box_intersections(patches.xyxy, xyxy) > 0
    for index in np.flatnonzero(touching.any(axis=1)).tolist():
        patch, own = patches.xyxy[index], np.flatnonzero(touching[index])
        spans = xyxy[own, ::2] + [-slack, slack]
        left_over = np.diff(free_corridors(spans - patch[0], patch[2] - patch[0])).sum()
        if notches[index]:
            needed[index] = left_over > 0.4 * (patch[2] - patch[0])
            # The mask has a large thing's waterline more exactly than its box does.
            large = own[box_sizes(xyxy[own])[:, 0] > max(0.6 * (patch[2] - patch[0]), 4 * slack)]
            reach = xyxy[large, 3] + box_sizes(xyxy[large])[:, 1] / 2
            xyxy[large, 3] = patch[3].clip(xyxy[large, 3], reach)
        elif not left_over or len(own) == 1:
            # Together, the boxes grow to cover every column and row of the patch.
            own = own[np.argsort(xyxy[own, 0])]
            grown = xyxy[own].copy()
            grown[:, 1], grown[:, 3] = (
                np.minimum(grown[:, 1], patch[1]),
                np.maximum(grown[:, 3], patch[3]),
            )
            grown[0, 0] = min(grown[0, 0], patch[0])
            grown[:, 2] = np.maximum(grown[:, 2], np.append(grown[1:, 0], patch[2]))
            if (
                box_sides(grown) ** 2 <= MAX_GROWTH * (box_sizes(xyxy[own]) + slack).prod(axis=1)
            ).all():
                xyxy[own], needed[index] = grown, False
                scores[own] = scores[own].clip(patches.scores[index])
    return replace(things, xyxy=xyxy, scores=scores), needed
