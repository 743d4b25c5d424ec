"""Training the default PEN from start to finish."""

from __future__ import annotations

from pathlib import Path

import torch

from usv_obstacle_detection.datasets.pictures import Picture
from usv_obstacle_detection.datasets.sites import Site
from usv_obstacle_detection.detection.networks.pen import load_pretrained_pen
from usv_obstacle_detection.detection.weights import Weights
from usv_obstacle_detection.training.corpus import gather_crops
from usv_obstacle_detection.training.export import default_weights
from usv_obstacle_detection.training.loop import optimise

LEARNING_RATE = 2e-3
STEPS_A_RENDERED_FRAME = 50
RANGE_FRAMES = 8  # from each site, for the ranges of the 8-bit activations


def train_pen(
    sites: list[Site], pictures: list[Picture], out: Path, steps: int, seed: int, workers: int
) -> Weights:
    """Run again with the same arguments, it goes on from its last checkpoint in `out`."""
    if pictures:
        from usv_obstacle_detection.training.teachers.pseudo_labels import pseudo_label

        pseudo_label(sites, pictures, out / "pseudo_labels", seed)
    crops = gather_crops(
        sites, pictures, out / "pseudo_labels", steps // STEPS_A_RENDERED_FRAME, seed
    )
    torch.manual_seed(seed)
    recipe = f"{sum(map(len, sites))} + {len(pictures)} frames, {steps} steps, seed {seed}"
    checkpoint = (out / "checkpoint.pt", recipe)
    pen = optimise(
        load_pretrained_pen(), crops, steps, LEARNING_RATE, workers, checkpoint=checkpoint
    )
    return default_weights(pen, crops.whole_frames(RANGE_FRAMES))
