"""A faster copy of the PEN for the CPU: its bottlenecks, less the channels that others predict.

As in He et al. 2017, each block's last layer is then fitted to the whole network's output there,
by least squares. So it takes no training, and a block makes up for the errors of those before it.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable

import torch
from torch import nn

from usv_obstacle_detection.detection.networks.pen import (
    Bottleneck,
    ConvNorm,
    Pen,
    as_input,
    fold_norms,
)

MAX_LOSS = 0.005  # share of the variance of a block's output; at 0.015 less litter is found
STEP = 64  # channels that the integer kernels take at once
RIDGE = 1e-5  # of the mean variance, for channels that never fire


def _choose_channels(own: torch.Tensor, shared: torch.Tensor, allowed: float) -> list[int]:
    """Greedily, until the rest would explain no more than `allowed` of the targets' variance.

    `own` is the channels' covariance, and `shared` that of channels (rows) and targets.
    """
    order, gains, floor = list[int](), [], RIDGE * own.diag().mean()
    for _ in range(len(own)):
        explained = shared.square().sum(1) / own.diag().clamp(floor)
        explained[order] = -1
        order.append(best := int(explained.argmax()))
        gains.append(float(explained[best]))
        shares = own[best] / own[best, best].clamp(floor)
        own, shared = own - shares.outer(own[best]), shared - shares.outer(shared[best])
    count = next(n for n in range(STEP, len(own) + STEP, STEP) if sum(gains[n:]) <= allowed)
    return sorted(order[:count])


def _list_cells(maps: Iterable[torch.Tensor]) -> torch.Tensor:
    """Channels x cells."""
    return torch.cat([batch.transpose(0, 1).flatten(1) for batch in maps], 1)


def _narrow(block: Bottleneck, inputs: list[torch.Tensor], outputs: list[torch.Tensor]) -> None:
    """`block` is folded, and should give `outputs`."""
    wide, targets = _list_cells(map(block.widen, inputs)), _list_cells(outputs)
    allowed, count = MAX_LOSS * float(targets.var(1).sum()), len(wide)
    both = torch.cat([wide, targets - _list_cells(inputs) if block.residual else targets])
    means, covariance = both.mean(1).double(), both.cov().double()
    own, shared = covariance[:count, :count], covariance[:count, count:]
    own = own + RIDGE * own.diag().mean() * torch.eye(count)
    kept = _choose_channels(own, shared, allowed)
    kernel, last = torch.linalg.solve(own[kept][:, kept], shared[kept]).T, block.pw_proj.conv
    last.weight = nn.Parameter(kernel.float()[..., None, None].contiguous())
    last.bias = nn.Parameter((means[count:] - kernel @ means[kept]).float())
    for layer in (block.pw_exp, block.dw_mid):
        if isinstance(layer, ConvNorm):
            conv = layer.conv
            conv.weight, conv.bias = (nn.Parameter(values[kept]) for values in conv.parameters())
            conv.groups = len(kept) if conv.groups > 1 else 1


@torch.no_grad()
def prune(pen: Pen, batches: Iterable[torch.Tensor]) -> Pen:
    """Judged on batches of N x H x W x 3 uint8 crops, which must be as varied as the training's."""
    pen = copy.deepcopy(pen).eval()
    fold_norms(pen)
    front = nn.Sequential(pen.stem, *pen.blocks[:2])
    ours = whole = [front(as_input(batch)) for batch in batches]
    for block in pen.modules():
        if isinstance(block, Bottleneck):
            whole = list(map(block, whole))
            _narrow(block, ours, whole)
            ours = list(map(block, ours))
    return pen
