"""The PEN's loss: on its priors, on the posterior that the EM makes of them, and on its things."""

from __future__ import annotations

import torch
import torch.nn.functional as F

from usv_obstacle_detection.detection import centres, pen_em
from usv_obstacle_detection.detection.mixture import NEIGHBOURS, Backend, to_log_odds
from usv_obstacle_detection.detection.uprightness import CONTEXT
from usv_obstacle_detection.training import targets
from usv_obstacle_detection.training.crops import Batch

PRIOR_SHARE = 0.3
OBSCURED_SHARE = 1.0
THING_SHARE = 1500.0  # pixels of mask that one thing weighs as much as
BOX_SHARE, NAME_SHARE = 0.6, 2.4  # beside the heat; and class and colour beside the box
SCALE_SHARE = 0.005
HARD_PIXELS = 2.0  # a pixel that is wholly wrong weighs this much more


def _neighbours(maps: torch.Tensor) -> torch.Tensor:
    kernel = torch.from_numpy(NEIGHBOURS).to(maps).expand(4, 1, 3, 3)
    return F.conv2d(F.pad(maps, (1, 1, 1, 1), mode="replicate"), kernel, groups=4)


TORCH = Backend(torch, _neighbours, lambda matrices: (matrices.inverse(), matrices.slogdet()[1]))


def _segmentation_loss(probabilities: torch.Tensor, batch: Batch) -> torch.Tensor:
    """Taken after enlarging the log-odds, as the detector does, so that edges are sub-cell."""
    odds = F.interpolate(to_log_odds(probabilities, torch), scale_factor=2.0, mode="bilinear")
    weights = batch.weights * (1 + HARD_PIXELS * (odds.detach().sigmoid() - batch.targets).abs())
    return 2 * F.binary_cross_entropy_with_logits(odds, batch.targets, weights)


def _thing_loss(output: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """CenterNet's focal loss on the heat, and box, class and colour on the cells of each thing."""
    logits, heat = output[:, centres.HEAT].float(), target[:, targets.HEAT]
    said = logits.sigmoid()
    empty = target[:, targets.EMPTY_WEIGHT] * (1 - heat) ** 4 * said**2 * F.softplus(logits)
    focal = torch.where(heat == 1, (1 - said) ** 2 * F.softplus(-logits), empty).sum()
    cells = target[:, targets.THING_WEIGHT] > 0
    output = output.permute(0, 2, 3, 1)[cells].float()
    target = target.permute(0, 2, 3, 1)[cells]
    box = target[:, targets.BOX]
    error = (output[:, centres.OFFSET.start : centres.LOG_SIZE.stop] / centres.BOX_GAIN - box).abs()
    each = (error[:, :2] * (-box[:, 2:].clamp(0) / 2).exp()).sum(1) + error[:, 2:].sum(1)
    for channels, channel in ((centres.CLASS, targets.CLASS), (centres.COLOUR, targets.COLOUR)):
        label = target[:, channel].long()
        each = each + NAME_SHARE * F.cross_entropy(
            output[:, channels], label, ignore_index=targets.NO_LABEL, reduction="none"
        )
    return focal + BOX_SHARE * (each * target[:, targets.THING_WEIGHT]).sum()


def pen_loss(outputs: list[torch.Tensor], stages: list[torch.Tensor], batch: Batch) -> torch.Tensor:
    regions = outputs[0].contiguous()
    loss = PRIOR_SHARE * _segmentation_loss(pen_em.compute_priors(regions, TORCH), batch)
    loss += (1 - PRIOR_SHARE) * _segmentation_loss(pen_em.fit_posterior(regions, TORCH), batch)
    loss += OBSCURED_SHARE * F.binary_cross_entropy_with_logits(
        regions[:, pen_em.BLINDNESS], batch.obscured[:, 0], batch.obscured[:, 1]
    )
    for output, target in zip(outputs[1:], (batch.small_things, batch.large_things), strict=False):
        loss += THING_SHARE * _thing_loss(output, target) / batch.images[..., 0].numel()
    # Nothing else holds the encoder's scale; see `rescaling`.
    return loss + SCALE_SHARE * sum(
        stage.float().square().mean().log() ** 2 for stage in stages[1:]
    )


def naming_drift(
    outputs: list[torch.Tensor], old_outputs: list[torch.Tensor], batch: Batch
) -> torch.Tensor:
    """How far the class and colour logits have moved, on the labelled things.

    As in Learning without Forgetting (Li and Hoiem 2016). What only the old PEN takes for a thing
    stays free, or a water stroke could not take it away.
    """
    drift = outputs[0].new_zeros(())
    heads = outputs[1:CONTEXT], old_outputs[1:CONTEXT]
    for new, old, target in zip(*heads, (batch.small_things, batch.large_things), strict=True):
        moved = (new - old)[:, centres.CLASS.start : centres.COLOUR.stop].float().square().sum(1)
        drift += (target[:, targets.THING_WEIGHT] * moved).sum()
    return THING_SHARE * drift / batch.images[..., 0].numel()
