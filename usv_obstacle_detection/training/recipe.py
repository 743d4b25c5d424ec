"""Training the default PEN from start to finish."""

from __future__ import annotations

import copy
from pathlib import Path

import torch

from usv_obstacle_detection.datasets.pictures import Picture
from usv_obstacle_detection.datasets.sites import Site
from usv_obstacle_detection.detection.networks.architectures import build_network
from usv_obstacle_detection.detection.networks.pen import Pen, load_pretrained_pen
from usv_obstacle_detection.detection.weights import Weights
from usv_obstacle_detection.training.corpus import gather_crops
from usv_obstacle_detection.training.export import default_weights
from usv_obstacle_detection.training.loop import blend, optimise
from usv_obstacle_detection.training.pruning import prune
from usv_obstacle_detection.training.rescaling import rescale

LEARNING_RATE = 2e-3
FINISHING_STEPS, FINISHING_RATE = 0.2, 0.3  # shares of the steps before, and of their learning rate
FAVOUR, FINISHING_FAVOUR = 1.7, 3.5  # of labelled frames: the teachers' waterlines are coarse
KEPT = 0.5  # share of the old weights in the result: on new water the mean beats either
STEPS_A_RENDERED_FRAME = 80
PRUNING_BATCHES = 48
RANGE_FRAMES = 8  # from each site, for the ranges of the 8-bit activations


def train_pen(
    sites: list[Site],
    pictures: list[Picture],
    start: Weights | None,
    out: Path,
    steps: int,
    seed: int,
    workers: int,
) -> Weights:
    """From `start`, or else from ImageNet. Run again, it goes on from its checkpoint in `out`."""
    crops = gather_crops(
        sites, pictures, out / "pseudo_labels", steps // STEPS_A_RENDERED_FRAME, seed
    )
    crops.favour_exact_labels(FAVOUR)
    torch.manual_seed(seed)
    pen = Pen() if start else load_pretrained_pen()
    if start:  # weights of format 1 lack the heads for things
        pen.load_state_dict(build_network(start).state_dict(), strict=False)
    rescale(pen, samples := crops[0].images)
    before = copy.deepcopy(pen.state_dict())
    recipe = f"{sum(map(len, sites))} + {len(pictures)} frames, {steps} steps, seed {seed}"
    pen = optimise(
        pen, crops, steps, LEARNING_RATE, workers, checkpoint=(out / "checkpoint.pt", recipe)
    )
    crops.favour_exact_labels(FINISHING_FAVOUR)
    if last := int(FINISHING_STEPS * steps):
        pen = optimise(
            pen,
            crops,
            last,
            FINISHING_RATE * LEARNING_RATE,
            workers,
            True,
            (out / "finishing.pt", recipe),
        )
    if start and start.finds_things:
        rescale(pen, samples)
        blend(pen, before, KEPT)
    pruned = prune(pen, (crops[step].images for step in range(PRUNING_BATCHES)))
    return default_weights(pen, crops.pick_frames(RANGE_FRAMES), pruned)
