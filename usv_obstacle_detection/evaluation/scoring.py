"""Scoring a method, or another tool's masks, on labelled sets."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from rich.markup import escape
from rich.progress import track

from usv_obstacle_detection.core.labels import UNKNOWN, WATER
from usv_obstacle_detection.datasets.masks import find_mask, mask_meaning, masks_by_stem, read_mask
from usv_obstacle_detection.datasets.sites import find_sites
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.detection.detector import LIKELY
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.evaluation.figures import Figures
from usv_obstacle_detection.evaluation.mask_scores import (
    WIDTH,
    at_scoring_width,
    count_masks,
    find_mistakes,
    mask_figures,
)
from usv_obstacle_detection.evaluation.modd import find_sequences
from usv_obstacle_detection.evaluation.protocol import Marks, count_marks, protocol_figures
from usv_obstacle_detection.evaluation.set_scores import (
    FALSE,
    MISSED,
    SetScores,
    count_in_words,
    encircle,
)

REMARKED = 0.01  # share of the water that must be wrong, for a frame to be among the worst


class LabelledSet(NamedTuple):
    name: str
    images: list[Path]
    frames: Iterator[tuple[np.ndarray, np.ndarray, Marks]]
    benchmark: str = ""  # that it is a sequence of


class Answer(NamedTuple):
    labels: np.ndarray
    rows: np.ndarray
    xyxy: np.ndarray


Method = Callable[[Path, np.ndarray], Answer]


def _figures(counts: Counter[str]) -> Figures:
    return mask_figures(counts) | protocol_figures(counts) | {"blind_frames": counts["blind"]}


def find_sets(root: Path) -> list[LabelledSet]:
    if sequences := find_sequences(root):
        return [LabelledSet(s.name, s.images, s.frames(), s.benchmark) for s in sequences]
    return [
        LabelledSet(
            site.name, site.images, ((i, labels, Marks.from_labels(labels)) for i, labels in site)
        )
        for site in find_sites(root)
    ]


def detector_method(detector: ObstacleDetector) -> Method:
    def answer(_path: Path, image: np.ndarray) -> Answer:
        scene = detector(image)
        rows = np.full(image.shape[1], len(image)) if scene.blind else scene.edge.rows
        unmarked = scene.is_thing & (scene.obstacles.scores < LIKELY)
        return Answer(scene.labels, rows, scene.obstacles.xyxy[~unmarked])

    return answer


def masks_method(folder: Path, set_name: str) -> Method:
    """Masks named as the images, in `folder`, or in its subfolder for the set or for masks."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    inner = (folder / set_name / "masks", folder / set_name, folder / "masks", folder)
    masks = masks_by_stem(next(place for place in inner if place.is_dir()))
    meaning = mask_meaning(list(masks.values()))

    def answer(path: Path, image: np.ndarray) -> Answer:
        mask = find_mask(masks, path)
        if mask is None:
            raise InputError(f"{folder}: no mask {path.stem}.png for {path}")
        labels = cv2.resize(
            meaning[read_mask(mask)], image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT
        )
        marks = Marks.from_labels(labels)
        return Answer(labels, marks.rows, np.vstack([marks.small, marks.large]))

    return answer


def _draw_mistakes(image: np.ndarray, truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    marked, water = image.copy(), labels == WATER
    marked[water & (truth != WATER) & (truth != UNKNOWN)] = MISSED
    marked[~water & (truth == WATER)] = FALSE
    picture = cv2.addWeighted(image, 0.5, marked, 0.5, 0)
    wrong = find_mistakes(at_scoring_width(truth, truth), at_scoring_width(labels, truth) == WATER)
    for blobs, colour in ((wrong.phantoms, FALSE), (wrong.missed, MISSED)):
        x, y, w, h = np.reshape(
            [cv2.boundingRect(blob.view(np.uint8)) for blob in blobs], (-1, 4)
        ).T
        encircle(picture, np.column_stack([x, y, x + w, y + h]) * image.shape[1] / WIDTH, colour)
    return picture


def score_set(labelled: LabelledSet, method: Method) -> SetScores:
    scores = SetScores(labelled.name, _figures)
    frames = track(labelled.frames, escape(labelled.name), len(labelled.images), transient=True)
    for path, (image, truth, marks) in zip(labelled.images, frames, strict=True):
        answer = method(path, image)
        n = count_masks(truth, answer.labels)
        n.update(
            count_marks(marks, answer.rows, answer.xyxy),
            blind=int((answer.labels == UNKNOWN).all()),
        )
        wrong = 1 - n["water_shared"] / n["water_union"] if n["water_union"] else 0
        missed = n["afloat"] - n["found"]
        faults = ["blind"] * n["blind"] + ["unsafe: something large is called water"] * n["unsafe"]
        faults += count_in_words(obstacles_missed=missed, phantoms=n["phantoms"])
        faults += [f"{wrong:.1%} of the water is wrong"] * (wrong > REMARKED)
        badness = n["unsafe"] + wrong + 0.05 * missed + 0.01 * n["phantoms"]
        scores.add(
            path.name, n, badness, faults, partial(_draw_mistakes, image, truth, answer.labels)
        )
    return scores


def pool_sequences(sets: list[LabelledSet], scores: list[SetScores]) -> list[SetScores]:
    """A benchmark's own figures are over all its frames, not means over its sequences."""
    pools: dict[str, SetScores] = {}
    for labelled, one in zip(sets, scores, strict=True):
        if name := labelled.benchmark:
            pools.setdefault(name, SetScores(f"all of {name}", _figures)).counts.update(one.counts)
    return list(pools.values())
