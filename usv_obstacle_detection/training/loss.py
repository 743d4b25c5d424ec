"""The PEN's loss: on its priors, and on the posterior that the EM makes of them."""

from __future__ import annotations

import torch
import torch.nn.functional as F

from usv_obstacle_detection.detection import pen_em
from usv_obstacle_detection.detection.mixture import NEIGHBOURS, Backend, to_log_odds
from usv_obstacle_detection.training.crops import Batch

PRIOR_SHARE = 0.3
HARD_PIXELS = 2.0  # a pixel that is wholly wrong weighs this much more


def _neighbours(maps: torch.Tensor) -> torch.Tensor:
    kernel = torch.from_numpy(NEIGHBOURS).to(maps).expand(4, 1, 3, 3)
    return F.conv2d(F.pad(maps, (1, 1, 1, 1), mode="replicate"), kernel, groups=4)


TORCH = Backend(torch, _neighbours)


def _segmentation_loss(probabilities: torch.Tensor, batch: Batch) -> torch.Tensor:
    """Taken after enlarging the log-odds, as the detector does, so that edges are sub-cell."""
    odds = F.interpolate(to_log_odds(probabilities, torch), scale_factor=2.0, mode="bilinear")
    weights = batch.weights * (1 + HARD_PIXELS * (odds.detach().sigmoid() - batch.targets).abs())
    return 2 * F.binary_cross_entropy_with_logits(odds, batch.targets, weights)


def pen_loss(output: torch.Tensor, batch: Batch) -> torch.Tensor:
    output = output.contiguous()
    blindness = output[:, pen_em.BLINDNESS].mean((1, 2))
    return (
        PRIOR_SHARE * _segmentation_loss(pen_em.compute_priors(output, TORCH), batch)
        + (1 - PRIOR_SHARE) * _segmentation_loss(pen_em.fit_posterior(output, TORCH), batch)
        + 0.1 * F.binary_cross_entropy_with_logits(blindness, batch.blind)
    )
