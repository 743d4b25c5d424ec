"""Everything that the default PEN is trained on, gathered in memory."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import numpy as np
from rich.progress import track

from usv_obstacle_detection.datasets.masks import read_mask
from usv_obstacle_detection.datasets.pictures import Picture
from usv_obstacle_detection.datasets.sites import Site
from usv_obstacle_detection.training.crops import Crops, Pool
from usv_obstacle_detection.training.examples import CutOut, Example
from usv_obstacle_detection.training.pseudo_labels import locate, read_example, tidy
from usv_obstacle_detection.training.rendered import render_frames

RENDERED_SHARE = 0.04
PSEUDO_LABEL_WEIGHT = 0.85  # of a model-labelled site, against a labelled one of the same size


def _make_pool(examples: list[Example], trust: float = 1.0) -> Pool:
    """Variety of sites matters more than frames, so a site weighs as the root of its size."""
    return Pool(examples, trust * len(examples) ** 0.5, trust == 1)


def _read_site(site: Site, pseudo_labels: Path | None) -> Pool:
    examples = []
    for path, (image, labels) in zip(site.images, site, strict=True):
        if pseudo_labels and (with_sky := locate(pseudo_labels, "sky", Picture(path))).exists():
            labels = tidy(read_mask(with_sky), specks=False)
        examples.append(Example.from_mask(image, labels))
    return _make_pool(examples)


def gather_crops(
    sites: list[Site], pictures: list[Picture], pseudo_labels: Path, rendered: int, seed: int
) -> Crops:
    """`pseudo_labels` is the folder that the teachers wrote for `pictures`."""
    pools = [
        _read_site(site, pseudo_labels if pictures else None) for site in track(sites, "Reading")
    ]
    by_site: dict[str, list[Example]] = defaultdict(list)
    cut_outs: list[CutOut] = []
    for picture in track(pictures, "Reading pseudo-labels"):
        example, own = read_example(pseudo_labels, picture)
        by_site[picture.site].append(example)
        cut_outs += own
    pools += [_make_pool(by_site[name], PSEUDO_LABEL_WEIGHT) for name in sorted(by_site)]
    scenes = track(render_frames(rendered, np.random.default_rng(seed)), "Rendering", rendered)
    if examples := [Example.from_mask(*scene) for scene in scenes]:
        pools.append(Pool(examples, RENDERED_SHARE * sum(pool.weight for pool in pools)))
    return Crops(pools, cut_outs, seed)
