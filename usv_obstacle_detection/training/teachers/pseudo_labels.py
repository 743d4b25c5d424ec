"""Model-labelled training data: masks for frames that have boxes or nothing, and cut-outs."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
import torch
from rich.progress import track

from usv_obstacle_detection.core.images import read_image, write_image
from usv_obstacle_detection.core.labels import NOT_WATER
from usv_obstacle_detection.datasets.pictures import Picture
from usv_obstacle_detection.datasets.sites import Site
from usv_obstacle_detection.training.teachers.outlines import OutlineTeacher
from usv_obstacle_detection.training.teachers.regions import RegionTeacher

FRAMES_A_SITE = 150  # labelled frames from each site that the region teacher is fitted on
CUT_OUT_SIDE = 14  # pixels; smaller things are too blurred to paste elsewhere


def label_outlines(pictures: list[Picture], folder: Path) -> None:
    """Write each picture's outlined things to `outlines/`, and the clear ones to `cut_outs/`."""
    images = [read_image(picture.path) for picture in pictures]
    outlined = [np.zeros(image.shape[:2], np.uint8) for image in images]
    things = [(i, box) for i, picture in enumerate(pictures) for box in picture.xyxy]
    (folder / "cut_outs").mkdir(parents=True, exist_ok=True)
    masks = OutlineTeacher().outlines([(images[i], box) for i, box in things])
    for index, mask in track(masks, "Outlining boxed things", total=len(things)):
        owner, box = things[index]
        outlined[owner][mask] = 255
        x, y, w, h = cv2.boundingRect(mask.astype(np.uint8))
        if max(w, h) >= CUT_OUT_SIDE and mask.sum() > 0.3 * np.prod(box[2:] - box[:2]):
            bgra = np.dstack([images[owner], mask.astype(np.uint8) * 255])[y : y + h, x : x + w]
            write_image(folder / "cut_outs" / f"{pictures[owner].site}_{index}.png", bgra)
    for picture, mask in zip(pictures, outlined, strict=True):
        write_image(picture.file_in(folder / "outlines"), mask)


def label_regions(sites: list[Site], pictures: list[Picture], folder: Path) -> None:
    """Write each picture's regions to `regions/`, and labelled frames' sky to `sky/`."""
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
            path = Picture(site.name, site.images[index]).file_in(folder / "sky")
            write_image(path, teacher.split_sky(grid, mask))
    for picture in track(pictures, "Labelling regions"):
        image = read_image(picture.path)
        regions = teacher.label(teacher.features(image, patches=1000), image.shape)
        write_image(picture.file_in(folder / "regions"), regions)


def pseudo_label(sites: list[Site], pictures: list[Picture], folder: Path, seed: int) -> None:
    """Run both teachers into `folder`, unless an earlier run finished doing so."""
    if not (folder / "finished").exists():
        label_outlines(pictures, folder)
        torch.manual_seed(seed)
        label_regions(sites, pictures, folder)
        (folder / "finished").touch()
