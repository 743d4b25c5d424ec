"""Everything that the default PEN is trained on, gathered in memory."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
from rich.progress import track

from usv_obstacle_detection.core.images import list_images, read_image
from usv_obstacle_detection.datasets.pictures import Picture, tidy
from usv_obstacle_detection.datasets.sites import Site, read_mask
from usv_obstacle_detection.training.crops import Crops, LabelledImage, Pool
from usv_obstacle_detection.training.rendered import render_frames

RENDERED_SHARE = 0.06
PSEUDO_LABEL_WEIGHT = 0.55  # of a model-labelled site, against a labelled one of the same size


def _pool(frames: list[LabelledImage], trust: float = 1.0) -> Pool:
    """Variety of sites matters more than frames, so a site weighs as the root of its size."""
    return Pool(frames, trust * len(frames) ** 0.5)


def _read_site(site: Site, pseudo_labels: Path | None) -> Pool:
    frames = []
    for path, (image, labels) in zip(site.images, site, strict=True):
        if (
            pseudo_labels
            and (with_sky := Picture(site.name, path).file_in(pseudo_labels / "sky")).exists()
        ):
            labels = tidy(read_mask(with_sky), specks=False)
        frames.append(LabelledImage.at_working_size(image, labels))
    return _pool(frames)


def gather_crops(
    sites: list[Site], pictures: list[Picture], pseudo_labels: Path, rendered: int, seed: int
) -> Crops:
    """`taught` is the folder that the teachers wrote for `pictures`."""
    pools = [
        _read_site(site, pseudo_labels if pictures else None) for site in track(sites, "Reading")
    ]
    for name in sorted({picture.site for picture in pictures}):
        frames = [
            LabelledImage.at_working_size(read_image(picture.path), picture.labels(pseudo_labels))
            for picture in pictures
            if picture.site == name
        ]
        pools.append(_pool(frames, PSEUDO_LABEL_WEIGHT))
    scenes = track(render_frames(rendered, np.random.default_rng(seed)), "Rendering", rendered)
    if frames := [LabelledImage.at_working_size(*scene) for scene in scenes]:
        pools.append(Pool(frames, RENDERED_SHARE * sum(pool.weight for pool in pools)))
    paths = list_images(pseudo_labels / "cut_outs") if pictures else []
    return Crops(pools, [read_image(path, cv2.IMREAD_UNCHANGED) for path in paths], seed)
