"""Scoring a method, or another tool's masks, on labelled sets."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from rich.progress import track

from usv_obstacle_detection.core.labels import UNKNOWN, WATER
from usv_obstacle_detection.datasets.masks import find_mask, mask_meaning, masks_by_stem, read_mask
from usv_obstacle_detection.datasets.sites import find_sites
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.evaluation.mask_scores import (
    at_scoring_width,
    count_masks,
    mask_figures,
)
from usv_obstacle_detection.evaluation.modd import find_sequences
from usv_obstacle_detection.evaluation.protocol import Marks, count_marks, protocol_figures

WORST = 12  # frames kept as pictures for each set


class LabelledSet(NamedTuple):
    name: str
    images: list[Path]
    frames: Iterator[tuple[np.ndarray, np.ndarray, Marks]]


class Answer(NamedTuple):
    labels: np.ndarray
    rows: np.ndarray
    xyxy: np.ndarray


Method = Callable[[Path, np.ndarray], Answer]


@dataclass
class SetScores:
    name: str
    counts: Counter[str] = field(default_factory=Counter)
    frames: list[tuple[str, dict[str, float]]] = field(default_factory=list)
    worst: list[tuple[float, int, bytes]] = field(default_factory=list)  # badness, frame, JPEG

    @property
    def figures(self) -> dict[str, float]:
        return _figures(self.counts)


def _figures(counts: Counter[str]) -> dict[str, float]:
    figures = mask_figures(counts) | protocol_figures(counts) | {"blind_frames": counts["blind"]}
    return {name: round(value, 4) for name, value in figures.items()}


def find_sets(root: Path) -> list[LabelledSet]:
    if sequences := find_sequences(root):
        return [LabelledSet(s.name, s.images, s.frames()) for s in sequences]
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
        return Answer(scene.labels, rows, scene.obstacles.xyxy)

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


def _mistakes(image: np.ndarray, truth: np.ndarray, labels: np.ndarray) -> bytes:
    """The frame with false water in red, and missed water in yellow."""
    truth, water = at_scoring_width(truth, truth), at_scoring_width(labels, truth) == WATER
    plain = cv2.resize(image, truth.shape[::-1], interpolation=cv2.INTER_AREA)
    marked = plain.copy()
    marked[water & (truth != WATER) & (truth != UNKNOWN)] = (0, 0, 255)
    marked[~water & (truth == WATER)] = (0, 230, 255)
    return cv2.imencode(".jpg", cv2.addWeighted(plain, 0.4, marked, 0.6, 0))[1].tobytes()


def score_set(labelled: LabelledSet, method: Method) -> SetScores:
    scores = SetScores(labelled.name)
    frames = track(labelled.frames, labelled.name, len(labelled.images), transient=True)
    for path, (image, truth, marks) in zip(labelled.images, frames, strict=True):
        answer = method(path, image)
        counts = count_masks(truth, answer.labels)
        counts.update(
            count_marks(marks, answer.rows, answer.xyxy),
            blind=int((answer.labels == UNKNOWN).all()),
        )
        scores.counts.update(counts)
        missed_share = (
            1 - counts["water_shared"] / counts["water_union"] if counts["water_union"] else 0
        )
        badness = (
            counts["unsafe"]
            + missed_share
            + 0.05 * (counts["afloat"] - counts["found"])
            + 0.01 * counts["phantoms"]
        )
        if len(scores.worst) < WORST or badness > scores.worst[0][0]:
            entry = (badness, len(scores.frames), _mistakes(image, truth, answer.labels))
            (heapq.heappush if len(scores.worst) < WORST else heapq.heapreplace)(
                scores.worst, entry
            )
        scores.frames.append((path.name, _figures(counts)))
    return scores
