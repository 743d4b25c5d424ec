"""Bringing the encoder's activations to unit scale, with the network's function left as it is.

The encoder trains with fixed norms, so nothing holds its scale. Left to drift, it nears the limit
of half precision, and one learning rate no longer suits all layers, which makes adapting erratic.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

from usv_obstacle_detection.detection.networks.pen import ConvNorm, Pen, as_input

MIN_VARIANCE = 1e-2  # of a layer's mean, for channels that the samples hardly excite


@torch.no_grad()
def rescale(pen: Pen, images: torch.Tensor) -> None:
    """Measure on N x H x W x 3 uint8 `images`, and set each norm's statistics anew."""
    layers = [layer for layer in pen.modules() if isinstance(layer, ConvNorm)]
    moments: dict[nn.Module, tuple[torch.Tensor, torch.Tensor]] = {}
    scales: dict[nn.Module, float] = {}

    def measure(layer: Any, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> None:
        moments[layer] = torch.var_mean(layer.conv(inputs[0]), (0, 2, 3))
        scales[layer] = output.square().mean().sqrt().item()

    hooks = [layer.register_forward_hook(measure) for layer in layers]
    pen.eval()(as_input(images), close=True)
    pen.decode(stages := pen.encode(as_input(images)))
    for hook in hooks:
        hook.remove()

    def divide(layer: Any, inputs: float, outputs: float) -> None:
        """Make the layer take its input over `inputs`, and give its output over `outputs`."""
        (variance, mean), bn = moments[layer], layer.bn
        gain = bn.weight / (bn.running_var + bn.eps).sqrt()
        bn.bias.copy_((bn.bias + gain * (mean - bn.running_mean)) / outputs)
        bn.running_mean.copy_(mean / inputs)
        bn.running_var.copy_(variance.clamp(MIN_VARIANCE * variance.mean()) / inputs**2)
        bn.weight.copy_(gain * (bn.running_var + bn.eps).sqrt() * inputs / outputs)

    scale = 1.0
    for stage, output, reader in zip(
        pen.blocks, stages, [*pen.laterals[::-1], pen.top], strict=True
    ):
        shared = output.square().mean().sqrt().item()  # by all that add to the residual stream
        chain = [(name, layer) for name, layer in stage.named_modules() if layer in scales]
        for name, layer in chain:
            own = shared if name.endswith("pw_proj") or layer is chain[-1][1] else scales[layer]
            divide(layer, scale, own)
            scale = own
        divide(reader, scale, 1.0)
        if reader is pen.laterals[0] and pen.close_lateral:
            divide(pen.close_lateral, scale, 1.0)
