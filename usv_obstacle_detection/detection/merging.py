"""Making the things' boxes and the mask's boxes agree, so that each obstacle has one."""

from __future__ import annotations

from dataclasses import replace
from itertools import compress

import numpy as np

from usv_obstacle_detection.core.boxes import box_intersections, box_sides
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.intervals import find_gaps
from usv_obstacle_detection.core.labels import WATER

SMALL = 28  # cells of the label image; a smaller thing's box is more exact than its mask
HALO = 3  # cells by which the mask of a small thing is blurred
MIN_KEPT = 0.65  # share of a box's height that trimming leaves; less, and the mask is what errs
MAX_LEFT_OVER = 0.4  # share of a notch that its things may leave, for it to need no box
MAX_GROWTH = 3.5  # in area, of a thing's box that takes in the rest of its patch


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
            solid = labels[y1 - 1 : y2 + 1, x1 - 1 : x2 + 1] != WATER
            if np.count_nonzero(solid) == np.count_nonzero(solid[1:-1, 1:-1]):
                labels[y1:y2, x1:x2] = WATER


def trim_feet(things: Detections, labels: np.ndarray, to_cells: np.ndarray) -> Detections:
    """A large thing's box takes in its reflection, which the mask tells from the thing."""
    xyxy, cells = things.xyxy.copy(), things.xyxy * to_cells
    for index in (box_sides(cells) >= SMALL).nonzero()[0].tolist():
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
    needed = np.ones(len(patches), bool)
    if not len(things) or not len(patches):
        return things, needed
    # As lists: on so few boxes, NumPy would take three times as long.
    boxes, scores = things.xyxy.tolist(), things.scores.tolist()
    touching = (box_intersections(patches.xyxy, things.xyxy) > 0).tolist()
    for index, patch in enumerate(patches.xyxy.tolist()):
        if not (rows := list(compress(range(len(boxes)), touching[index]))):
            continue
        own, width = sorted(boxes[row] for row in rows), patch[2] - patch[0]
        gaps = find_gaps([(b[0] - slack, b[2] + slack) for b in own], patch[0], patch[2])
        if notches[index]:
            needed[index] = sum(right - left for left, right in gaps) > MAX_LEFT_OVER * width
            # The mask has a large thing's waterline more exactly than its box does.
            for box in own:
                if box[2] - box[0] > max((1 - MAX_LEFT_OVER) * width, 4 * slack):
                    box[3] = min(max(patch[3], box[3]), box[3] + (box[3] - box[1]) / 2)
                    if len(own) == 1 and not needed[index]:
                        box[0], box[2] = min(box[0], patch[0]), max(box[2], patch[2])
        elif (not gaps or len(own) == 1) and _grow_to_cover(own, patch, slack):
            needed[index] = False
            for row in rows:
                scores[row] = max(scores[row], patches.scores[index])
    return replace(things, xyxy=np.array(boxes), scores=np.array(scores)), needed


def _grow_to_cover(boxes: list[list[float]], patch: list[float], slack: float) -> bool:
    """Grow a row of boxes over every column and row of the patch, unless that takes too much."""
    # One within another's columns is a part of it, or stands behind it, and keeps its own foot.
    boxes = [b for i, b in enumerate(boxes) if all(b[2] > other[2] for other in boxes[:i])]
    rights = [box[0] for box in boxes[1:]] + [patch[2]]
    grown = [
        [x1, min(y1, patch[1]), max(x2, right), max(y2, patch[3])]
        for (x1, y1, x2, y2), right in zip(boxes, rights, strict=True)
    ]
    grown[0][0] = min(grown[0][0], patch[0])
    pairs = list(zip(boxes, grown, strict=True))
    if any(_measure_area(new, 0) > MAX_GROWTH * _measure_area(old, slack) for old, new in pairs):
        return False
    for old, new in pairs:
        old[:] = new
    return True


def _measure_area(box: list[float], slack: float) -> float:
    return (box[2] - box[0] + slack) * (box[3] - box[1] + slack)
