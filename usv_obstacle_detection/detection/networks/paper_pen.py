"""The PEN of Liu et al. 2021, section 2.1: 64 x 64 in, four priors a pixel out."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn

DROPOUT = 0.3


class PReLU(nn.Module):
    """As `nn.PReLU`, whose gradient is several times slower on a CPU."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.slopes = nn.Parameter(torch.full((channels, 1, 1), 0.25))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + (1 - self.slopes.to(x.dtype)) * F.relu(-x)


def _unit(conv: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(conv, nn.BatchNorm2d(conv.out_channels), PReLU(conv.out_channels))


def _conv(
    inputs: int, outputs: int, kernel: tuple[int, int] = (1, 1), dilation: int = 1
) -> nn.Sequential:
    padding = (kernel[0] // 2 * dilation, kernel[1] // 2 * dilation)
    return _unit(nn.Conv2d(inputs, outputs, kernel, 1, padding, dilation, bias=False))


def _dupsampling(inputs: int, outputs: int) -> nn.Sequential:
    """Tian et al. 2019: each cell is mapped linearly to its 2 x 2 pixels."""
    return nn.Sequential(nn.Conv2d(inputs, 4 * outputs, 1), nn.PixelShuffle(2))


class Residual(nn.Module):
    """Figure 3b: `branch` ends at a quarter of the channels, and a 1 x 1 layer widens it again."""

    def __init__(
        self, channels: int, *branch: nn.Module, shortcut: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.branch = nn.Sequential(*branch, _conv(channels // 4, channels), nn.Dropout2d(DROPOUT))
        self.shortcut = shortcut or nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.shortcut(x) + self.branch(x)


def _bottleneck(m: int, dilation: int = 1) -> Residual:
    return Residual(m, _conv(m, m // 4), _conv(m // 4, m // 4, (3, 3), dilation))


def _factorized(m: int) -> Residual:
    return Residual(
        m, _conv(m, m // 4), _conv(m // 4, m // 4, (1, 3)), _conv(m // 4, m // 4, (3, 1))
    )


def _downsampling(inputs: int, m: int) -> Residual:
    first = _unit(nn.Conv2d(inputs, m // 4, 2, 2, bias=False))
    shortcut = nn.Sequential(nn.MaxPool2d(2), _conv(inputs, m))
    return Residual(m, first, _conv(m // 4, m // 4, (3, 3)), shortcut=shortcut)


def _upsampling(inputs: int, m: int) -> Residual:
    middle = _unit(nn.ConvTranspose2d(m // 4, m // 4, 3, 2, 1, 1, bias=False))
    shortcut = nn.Sequential(_conv(inputs, m), _dupsampling(m, m))
    return Residual(m, _conv(inputs, m // 4), middle, shortcut=shortcut)


class DualAttention(nn.Module):
    """Fu et al. 2019: attention over places plus attention over channels."""

    def __init__(self, inputs: int, m: int) -> None:
        super().__init__()
        self.for_places = _conv(inputs, m, (3, 3))
        self.for_channels = _conv(inputs, m, (3, 3))
        self.query, self.key, self.value = (nn.Conv2d(m, n, 1) for n in (m // 8, m // 8, m))
        self.gains = nn.Parameter(torch.zeros(2))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        places, channels = self.for_places(x), self.for_channels(x)
        query, key, value = (  # padded to one length, which the fused kernel needs
            F.pad(
                f(places).flatten(2).transpose(1, 2), (0, self.value.out_channels - f.out_channels)
            )[:, None]
            for f in (self.query, self.key, self.value)
        )
        by_place = F.scaled_dot_product_attention(query, key, value, scale=1.0)[:, 0].transpose(
            1, 2
        )
        flat = channels.flatten(2)
        by_channel = (flat @ flat.transpose(1, 2) / flat.shape[2]).softmax(2) @ flat
        attended = self.gains[0] * by_place + self.gains[1] * by_channel
        return places + channels + attended.reshape(places.shape)


class PaperPen(nn.Module):
    """N x 3 x 64 x 64 (BGR less GREY) -> logits of obstacle, water, sky and outlier."""

    def __init__(self) -> None:
        super().__init__()
        self.initial = _conv(3, 13, (3, 3))
        self.blocks = nn.Sequential(
            _downsampling(16, 64),
            *[_factorized(64) for _ in range(4)],
            _downsampling(64, 128),
            *[_bottleneck(128, dilation) for dilation in (2, 3, 5, 2, 3, 5)],
            _upsampling(128, 64),
            _bottleneck(64),
            _bottleneck(64),
            DualAttention(64, 32),
            _dupsampling(32, 4),
        )
        for layer in list(self.modules())[:-2]:  # all but the last, which starts near zero
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
                nn.init.kaiming_normal_(layer.weight, mode="fan_out")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x / 64
        return self.blocks(torch.cat([self.initial(x), F.max_pool2d(x, 3, 1, 1)], 1))
