"""The folder of model-made labels, and training examples from it.

For each picture it holds `regions` (a label image), `outlines` (the boxes, and an image of their
numbers from 1, largest first) and, where a model looked for unboxed things, `detections`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from usv_obstacle_detection.core.boxes import box_intersections, box_iou, box_sides
from usv_obstacle_detection.core.detections import BOAT, OBSTACLE_CLASS, PERSON, SWIMMER, Detections
from usv_obstacle_detection.core.images import read_image, shrink_to
from usv_obstacle_detection.core.labels import NOT_WATER, OBSTACLE, SKY, UNKNOWN, WATER
from usv_obstacle_detection.datasets.box_files import read_box_file
from usv_obstacle_detection.datasets.masks import read_mask
from usv_obstacle_detection.datasets.pictures import Picture
from usv_obstacle_detection.training.examples import DOUBTFUL, UNCLASSED, CutOut, Example

SPECK = 0.004  # share of the frame
SPILL = 0.016  # share of the frame's longer side
CUT_OUT_SIDE = 12  # pixels; smaller things are too blurred to paste elsewhere
LARGE_BOX = 70**2  # pixels from which the region teacher can tell water inside a box
MAX_SIDE = 1280  # pixels at which a picture is held


def locate(folder: Path, kind: str, picture: Picture, suffix: str = ".png") -> Path:
    (site := folder / kind / picture.site).mkdir(parents=True, exist_ok=True)
    return site / (picture.path.stem + suffix)


def read_boxes(folder: Path, kind: str, picture: Picture) -> Detections:
    path = locate(folder, kind, picture, ".jsonl")
    return read_box_file(path)[0].boxes if path.exists() else Detections()


def name_classes(things: Detections) -> Detections:
    """With our own class names; any other is unclassed."""
    parsed = Detections.from_named(things.xyxy, things.scores, things.classes)
    unclassed = (parsed.classes == OBSTACLE_CLASS) & ~np.isin(
        things.classes, [OBSTACLE_CLASS, "litter"]
    )
    classes = np.select([unclassed, parsed.classes == SWIMMER], [UNCLASSED, PERSON], parsed.classes)
    return replace(
        things,
        classes=classes,
        colours=np.where(things.colours == "", parsed.colours, things.colours),
    )


def tidy(labels: np.ndarray, specks: bool) -> np.ndarray:
    """Withdraw a teacher's usual slips: sky cut off from the top, and `specks` in the water."""
    parts = cv2.connectedComponents((labels == SKY).view(np.uint8))[1]
    labels[(parts > 0) & ~np.isin(parts, parts[: len(parts) // 8])] = NOT_WATER
    if specks:
        _, parts, stats, _ = cv2.connectedComponentsWithStats((labels != WATER).view(np.uint8))
        labels[(stats[:, cv2.CC_STAT_AREA] < SPECK * labels.size)[parts] & (parts > 0)] = UNKNOWN
    return labels


def _cut_out(image: np.ndarray, numbers: np.ndarray, things: Detections) -> Iterator[CutOut]:
    """Each thing that is whole and clear of others; a boat with the persons aboard."""
    shared = box_intersections(things.xyxy, things.xyxy) / box_sides(things.xyxy) ** 2
    for index, box in enumerate(things.xyxy):
        others = np.setdiff1d(
            np.flatnonzero(np.maximum(shared[index], shared[:, index]) > 0.1), index
        )
        aboard = (
            others[things.classes[others] == PERSON]
            if things.classes[index] == BOAT
            else others[:0]
        )
        mask = np.isin(numbers, np.append(aboard, index) + 1).view(np.uint8)
        x, y, width, height = cv2.boundingRect(mask)
        whole = min(x, y) > 1 and x + width < mask.shape[1] - 1 and y + height < len(mask) - 1
        if (
            whole
            and len(aboard) == len(others)
            and max(width, height) >= CUT_OUT_SIDE
            and mask.sum() > 0.25 * box_sides(box) ** 2
        ):
            window, own = np.s_[y : y + height, x : x + width], things[np.append(index, aboard)]
            shares = ((own.xyxy - [x, y] * 2) / ([width, height] * 2)).clip(0, 1)
            shares = shares if len(aboard) else np.array([[0.0, 0, 1, 1]])
            yield CutOut(np.dstack([image[window], mask[window] * 255]), replace(own, xyxy=shares))


def read_example(folder: Path, picture: Picture) -> tuple[Example, list[CutOut]]:
    """The regions with the outlined things drawn in."""
    image = read_image(picture.path)
    things = name_classes(read_boxes(folder, "outlines", picture))
    labels = tidy(read_mask(locate(folder, "regions", picture)), specks=True)
    # The teacher's patches are coarse, and its shore spills over onto the water.
    reach = np.ones((1 + 2 * round(SPILL * max(labels.shape)),) * 2, np.uint8)
    near_water = cv2.dilate((labels == WATER).view(np.uint8), reach) > 0
    labels[near_water & (labels != WATER)] = UNKNOWN
    numbers = read_mask(locate(folder, "outlines", picture))
    guesses = read_boxes(folder, "detections", picture).xyxy
    guesses = guesses[(box_iou(guesses, things.xyxy) < 0.4).all(axis=1)]
    for x1, y1, x2, y2 in things.xyxy.round().clip(0).astype(int):
        inside = labels[y1:y2, x1:x2]
        if inside.size < LARGE_BOX or (numbers[y1:y2, x1:x2] > 0).mean() < 0.25:
            inside[inside == WATER] = UNKNOWN
    labels[numbers > 0] = OBSTACLE
    cut_outs = list(_cut_out(image, numbers, things))
    things = Detections.join(things, Detections.of(guesses, 1, DOUBTFUL))
    if (scale := MAX_SIDE / max(labels.shape)) < 1:
        image = shrink_to(image, MAX_SIDE)
        labels = cv2.resize(labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        things = replace(things, xyxy=things.xyxy * scale)
    return Example(image, labels, things, boxed=True), cut_outs
