"""Scoring boxes, classes and colours on frames that have labelled boxes."""

from __future__ import annotations

import itertools
from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
from rich.progress import track
from scipy.optimize import linear_sum_assignment

from usv_obstacle_detection.core.boxes import box_centres, box_intersections, box_sides, box_sizes
from usv_obstacle_detection.core.detections import BUOY, OBSTACLE_CLASS, Detections
from usv_obstacle_detection.core.images import read_image
from usv_obstacle_detection.core.scene import Scene
from usv_obstacle_detection.datasets.pictures import Picture
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.evaluation.figures import Figures, divide
from usv_obstacle_detection.evaluation.mask_scores import WIDTH
from usv_obstacle_detection.evaluation.set_scores import (
    FALSE,
    MISNAMED,
    MISSED,
    SetScores,
    count_in_words,
    encircle,
)

# In pixels at the scoring width:
SIZES = [4, 8, 16, 32, np.inf]  # root of a box's area; smaller things are left out
SLACK = 2  # by which labels may be off
OPEN_WATER = 16  # above a stray; nearer the shore, labels miss too much to tell
MARKED = 0.25  # share of a thing's foot that must not be water
UNFIT = 1e6
BANDS = [
    f"{low}-{high} pixels".replace("-inf pixels", " pixels and up")
    for low, high in itertools.pairwise(SIZES)
]


class Verdict(NamedTuple):
    counts: Counter[str]
    missed: np.ndarray  # boxes, as are the next two
    strays: np.ndarray
    misnamed: np.ndarray


def match_boxes(true: np.ndarray, found: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of both, one to one. A box matches by its foot, which is what a boat steers by."""
    slack = SLACK * width / WIDTH
    middles = box_centres(true)[:, None]
    sizes = box_sizes(true)[:, None] + 2 * slack
    aside = np.abs(box_centres(found)[:, 0] - middles[..., 0])
    below = found[:, 3] - middles[..., 1]
    fits = (aside <= sizes[..., 0] / 2) & (below >= -slack) & (below <= 1.5 * sizes[..., 1])
    fits &= (box_sizes(found)[:, 0] <= 2 * sizes[..., 0]) & (found[:, 1] <= true[:, 3:] + slack)
    rows, columns = linear_sum_assignment(
        np.where(fits, aside + np.abs(below - sizes[..., 1] / 2), UNFIT)
    )
    return rows[fits[rows, columns]], columns[fits[rows, columns]]


def _is_marked(water: np.ndarray, box: np.ndarray) -> bool:
    (x, y), reach = box_centres(box.clip(0)), box_sizes(box.clip(0))[0] / 4
    foot = water[int(y) : int(box[3]) + 1, int(x - reach) : int(x + reach) + 1]
    return bool(foot.size and foot.mean() <= 1 - MARKED)


def _find_strays(scene: Scene, true: np.ndarray, scale: float) -> np.ndarray:
    gap, xyxy = round(SLACK * scale), scene.obstacles.xyxy
    apart = xyxy[
        ~box_intersections(xyxy + (gap + 1e-6) * np.array([-1, -1, 1, 1]), true).any(axis=1)
    ]
    above = (
        scene.water_mask[max(0, y1 - round(OPEN_WATER * scale)) : max(0, y1 - gap), x1:x2]
        for x1, y1, x2, _ in apart.round().astype(int).tolist()
    )
    return apart[[bool(water.size and water.all()) for water in above]]


def to_figures(n: Counter[str]) -> Figures:
    return {
        "frames": n["frames"],
        "things": n["things"],
        "safe": divide(n["safe"], n["things"]),
        "found": divide(n["found"], n["things"]),
        "class_right": divide(n["class_right"], n["classed"]),
        "colour_right": divide(n["colour_right"], n["coloured"]),
        "colour_wrong": divide(n["colour_wrong"], n["coloured"]),
        "buoys_real": divide(n["buoys_real"], n["buoys"]),
        "strays": divide(n["strays"], n["frames"]),
    }


def judge(scene: Scene, labelled: Detections) -> Verdict:
    said, scale = scene.obstacles, scene.edge.width / WIDTH
    true = Detections.from_named(
        labelled.xyxy, 1, map(" ".join, zip(labelled.colours, labelled.classes, strict=True))
    )
    rows, columns = match_boxes(true.xyxy, said.xyxy, scene.edge.width)
    bands = np.searchsorted(SIZES, box_sides(true.xyxy) / scale, "right") - 1
    counted, found = bands >= 0, np.isin(np.arange(len(true)), rows)
    safe = found | np.array([_is_marked(scene.water_mask, box) for box in true.xyxy], bool)
    theirs, ours = true[rows[counted[rows]]], said[columns[counted[rows]]]
    classed, coloured = theirs.classes != OBSTACLE_CLASS, theirs.colours != ""
    other_class = classed & (theirs.classes != ours.classes)
    other_colour = coloured & (theirs.colours != ours.colours)
    buoys = (said.classes == BUOY) & (box_sides(said.xyxy) >= SIZES[0] * scale)
    strays = _find_strays(scene, true.xyxy, scale)
    masks = {"things": counted, "safe": counted & safe, "found": counted & found}
    masks |= {
        f"{name} {band}": mask & (bands == i)
        for name, mask in masks.items()
        for i, band in enumerate(BANDS)
    }
    masks |= {"classed": classed, "class_right": classed & ~other_class, "coloured": coloured}
    masks |= {
        "colour_right": coloured & ~other_colour,
        "colour_wrong": other_colour & (ours.colours != ""),
        "buoys": buoys,
        "buoys_real": buoys[columns],
    }
    n = Counter({name: int(mask.sum()) for name, mask in masks.items()})
    n.update(frames=1, strays=len(strays))
    return Verdict(n, true.xyxy[counted & ~found], strays, theirs.xyxy[other_class | other_colour])


def _draw(bgr: np.ndarray, verdict: Verdict) -> np.ndarray:
    encircle(bgr, verdict.strays, FALSE)
    encircle(bgr, verdict.misnamed, MISNAMED)
    encircle(bgr, verdict.missed, MISSED)
    return bgr


def _add_frame(scores: SetScores, picture: Picture, detector: ObstacleDetector) -> None:
    verdict = judge(detector(bgr := read_image(picture.path)), picture.things)
    n = verdict.counts
    faults = {
        "called_open_water": n["things"] - n["safe"],
        "marked_but_not_boxed": n["safe"] - n["found"],
        "wrong_class_or_colour": len(verdict.misnamed),
        "strays": n["strays"],
    }
    badness = float(np.dot(list(faults.values()), [1, 0.4, 0.2, 0.1]))
    scores.add(
        picture.path.name, n, badness, count_in_words(**faults), partial(_draw, bgr, verdict)
    )


def score_boxed(name: str, pictures: list[Picture], detector: ObstacleDetector) -> SetScores:
    scores = SetScores(name, to_figures)
    for picture in track(pictures, "Boxed frames", transient=True):
        _add_frame(scores, picture, detector)
    return scores


def split_by_size(n: Counter[str]) -> dict[str, Figures]:
    return {
        band: {"things": n[f"things {band}"]}
        | {key: divide(n[f"{key} {band}"], n[f"things {band}"]) for key in ("safe", "found")}
        for band in BANDS
    }
