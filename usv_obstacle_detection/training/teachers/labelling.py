"""Running the teachers over frames that have boxes or nothing, into a folder of pseudo-labels."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from rich.progress import track

from usv_obstacle_detection.core.boxes import box_iou, box_sides, box_sizes
from usv_obstacle_detection.core.detections import BOAT, PERSON, Detections
from usv_obstacle_detection.core.images import read_image, write_image
from usv_obstacle_detection.core.labels import NOT_WATER
from usv_obstacle_detection.datasets.box_files import BoxRecord, write_box_file
from usv_obstacle_detection.datasets.pictures import Picture
from usv_obstacle_detection.datasets.sites import Site
from usv_obstacle_detection.training.pseudo_labels import locate, name_classes, read_boxes
from usv_obstacle_detection.training.teachers.objects import ObjectTeacher
from usv_obstacle_detection.training.teachers.outlines import OutlineTeacher
from usv_obstacle_detection.training.teachers.regions import RegionTeacher

FRAMES_A_SITE = 150  # labelled frames from each site that the region teacher is fitted on
SURE = 0.9  # score from which a detection becomes a label; below, it counts neither way
CHUNK = 100  # pictures held in memory at once
MAX_THINGS = 255  # in a picture


def label_objects(pictures: list[Picture], folder: Path) -> None:
    """Look for persons and boats on the sites that have no boxes, or box boats but not persons."""
    names: dict[str, set[str]] = defaultdict(set)
    for picture in pictures:
        names[picture.site] |= set(name_classes(picture.things).classes)
    chosen = [p for p in pictures if not names[p.site] or names[p.site] & {BOAT, PERSON} == {BOAT}]
    if chosen:
        teacher = ObjectTeacher()
        for picture in track(chosen, "Finding persons and boats"):
            image = read_image(picture.path)
            path = locate(folder, "detections", picture, ".jsonl")
            write_box_file(
                path, BoxRecord(picture.path.name, (image.shape[1], len(image)), teacher(image))
            )


def _gather_things(picture: Picture, folder: Path) -> Detections:
    """Its own boxes, and the sure detections that they lack. Largest first."""
    found = read_boxes(folder, "detections", picture)
    overlap = box_iou(found.xyxy, picture.things.xyxy).max(axis=1, initial=0)
    new = (found.scores > SURE) & (overlap <= np.where(found.classes == PERSON, 0.6, 0.3))
    things = Detections.join(picture.things, found[new & (box_sizes(found.xyxy).min(axis=1) >= 2)])
    return things[np.argsort(-box_sides(things.xyxy), kind="stable")[:MAX_THINGS]]


def label_outlines(pictures: list[Picture], folder: Path) -> None:
    teacher = OutlineTeacher()
    for start in track(range(0, len(pictures), CHUNK), "Outlining things"):
        chunk = pictures[start : start + CHUNK]
        images = [read_image(p.path) for p in chunk]
        things = [_gather_things(p, folder) for p in chunk]
        numbers: list[np.ndarray] = [np.zeros(image.shape[:2], np.uint8) for image in images]
        places = [(i, row) for i, own in enumerate(things) for row in range(len(own))]
        for index, mask in teacher.outlines(
            [(images[i], things[i].xyxy[row]) for i, row in places]
        ):
            i, row = places[index]
            numbers[i][mask] = np.maximum(numbers[i][mask], row + 1)
        for picture, drawn, own in zip(chunk, numbers, things, strict=True):
            write_image(locate(folder, "outlines", picture), drawn)
            record = BoxRecord(picture.path.name, (drawn.shape[1], len(drawn)), own)
            write_box_file(locate(folder, "outlines", picture, ".jsonl"), record)


def label_regions(sites: list[Site], pictures: list[Picture], folder: Path) -> None:
    """Each picture's regions, and the sky of labelled frames that do not mark it."""
    teacher = RegionTeacher()
    chosen = [(s, i) for s in sites for i in range(0, len(s), -(-len(s) // FRAMES_A_SITE))]
    features, labels = [], []
    for site, index in track(chosen, "Fitting the region teacher"):
        image, mask = site.read(index)
        features.append(teacher.features(image, patches=600))
        labels.append(mask)
    teacher.fit(features, labels)
    for (site, index), grid, mask in zip(chosen, features, labels, strict=True):
        if (mask == NOT_WATER).any():
            write_image(
                locate(folder, "sky", Picture(site.images[index])), teacher.split_sky(grid, mask)
            )
    for picture in track(pictures, "Labelling regions"):
        image = read_image(picture.path)
        regions = teacher.label(teacher.features(image, patches=900), image.shape)
        write_image(locate(folder, "regions", picture), regions)


def pseudo_label(sites: list[Site], pictures: list[Picture], folder: Path, seed: int) -> None:
    """Label the pictures that an earlier run has not."""
    if pictures := [p for p in pictures if not locate(folder, "regions", p).exists()]:
        label_objects(pictures, folder)
        label_outlines(pictures, folder)
        torch.manual_seed(seed)
        label_regions(sites, pictures, folder)
