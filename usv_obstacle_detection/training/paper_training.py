"""Weakly supervised training of the paper's PEN (Liu et al. 2021, sections 2.2 and 2.3)."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
import torch
from rich.progress import track

from usv_obstacle_detection.annotation import strokes
from usv_obstacle_detection.core.labels import OBSTACLE, SKY, WATER
from usv_obstacle_detection.datasets.sites import Site
from usv_obstacle_detection.detection.mixture import EmSettings, Mixture
from usv_obstacle_detection.detection.networks.paper_pen import PaperPen
from usv_obstacle_detection.detection.networks.pen import as_input
from usv_obstacle_detection.detection.paper_methods import (
    SIDE,
    VOLUME,
    flat_priors,
    make_thumbnail,
    pixel_features,
)
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.evaluation.figures import round_figures
from usv_obstacle_detection.training.device import mixed_precision, training_device
from usv_obstacle_detection.training.loop import Checkpoint

EPSILON = 1e-15
BATCH = 32


def make_soft_truth(small: np.ndarray, scribbled: np.ndarray) -> np.ndarray:
    """Equation 1, for a 64 x 64 frame and a label image of strokes. 4 x 64 x 64."""
    covers = [(scribbled == label).astype(float) for label in (OBSTACLE, WATER, SKY)]
    weights = np.array([cv2.resize(c, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for c in covers])
    priors = flat_priors(EPSILON)
    priors[:3][~weights.any(axis=(1, 2))] = 0  # a region with no stroke is not in the frame
    mixture = Mixture(pixel_features(small), EmSettings())
    return mixture.posterior(mixture.gaussians(weights), priors, np.log(EPSILON * VOLUME))


def make_weak_set(sites: list[Site], seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Thumbnails and their soft truth, from strokes generated on the sites' masks."""
    rng, images, truths = np.random.default_rng(seed), [], []
    for site in sites:
        for image, labels in track(site, f"Scribbling {site.name}"):
            if (labels == SKY).any():
                images.append(make_thumbnail(image))
                scribbled = strokes.rasterise(strokes.generate(labels, rng), *labels.shape[::-1])
                truths.append(make_soft_truth(images[-1], scribbled).astype(np.float32))
    if not images:
        names = ", ".join(site.name for site in sites)
        raise InputError(f"{names}: no mask marks the sky (value 2), as the paper's network needs")
    return torch.from_numpy(np.array(images)), torch.from_numpy(np.array(truths))


def paper_loss(priors: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """Equation 3."""
    return -torch.log(1 + 1e-6 - (priors - truth).abs()).mean()


def train_paper_pen(sites: list[Site], epochs: int, seed: int, checkpoint: Path) -> PaperPen:
    images, truths = make_weak_set(sites, seed)
    torch.manual_seed(seed)
    device = training_device()
    pen = PaperPen().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.Adam(pen.parameters(), fused=True)
    recipe = f"paper network, {len(images)} frames, seed {seed}"
    saver = Checkpoint(checkpoint, recipe, pen=pen, optimiser=optimiser)
    for epoch in track(range(saver.resume(), epochs), "Training"):
        torch.manual_seed(seed * 1000 + epoch)
        optimiser.param_groups[0]["lr"] = 1e-3 * 0.1 ** (epoch // 50)
        for chosen in torch.randperm(len(images)).split(BATCH):
            x = as_input(images[chosen].to(device))
            truth = truths[chosen].to(device)
            if torch.rand(()) < 0.5:
                x, truth = x.flip(3), truth.flip(3)
            with mixed_precision(device):
                logits = pen(x)
            optimiser.zero_grad()
            paper_loss(logits.float().softmax(1), truth).backward()
            optimiser.step()
        saver.save(epoch + 1)
    return pen.cpu().eval()


@torch.no_grad()
def prior_errors(
    pen: torch.nn.Module, images: torch.Tensor, truths: torch.Tensor
) -> dict[str, float]:
    """Equations 11 to 13, over every pixel and component of a weak set."""
    priors = torch.cat([pen(as_input(part)).softmax(1) for part in images.split(BATCH)])
    mse = (priors - truths).square().mean().item()
    return round_figures({"mae": (priors - truths).abs().mean(), "mse": mse, "rmse": mse**0.5})
