"""The default PEN: a MobileNetV4-Conv-Small encoder, a slim feature pyramid, and heads."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from usv_obstacle_detection.detection import centres
from usv_obstacle_detection.detection.pen_em import BLINDNESS, CHANNELS
from usv_obstacle_detection.detection.preparation import GREY

PRETRAINED = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
# Inverted bottlenecks: channels out, first and middle depthwise kernel, stride, expansion.
STRIDE_16 = [(96, 5, 5, 2, 3), *[(96, 0, 3, 1, 2)] * 4, (96, 3, 0, 1, 4)]
STRIDE_32 = [
    (128, 3, 3, 2, 6),
    (128, 5, 5, 1, 4),
    (128, 0, 5, 1, 4),
    (128, 0, 5, 1, 3),
    *[(128, 0, 3, 1, 4)] * 2,
]


class ConvNorm(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, relu: bool = True
    ) -> None:
        """With `outputs` 0, a depthwise convolution."""
        super().__init__()
        groups, outputs = (1, outputs) if outputs else (inputs, inputs)
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, 1, groups, bias=False)
        self.bn = nn.BatchNorm2d(outputs)
        self._relu = relu
        # In bfloat16, a CPU takes ten times as long over this kind of layer's gradient.
        self._in_float32 = groups > 1 and stride > 1

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        conv = self.conv
        if x.is_cuda and conv.bias is not None and self._relu and conv.groups == 1:
            # On a GPU the time goes into starting kernels, and this is one where there were three.
            assert not isinstance(conv.padding, str)
            return torch.cudnn_convolution_relu(
                x, conv.weight, conv.bias, conv.stride, conv.padding, conv.dilation, conv.groups
            )
        if self._in_float32 and x.dtype == torch.bfloat16:
            with torch.autocast(x.device.type, enabled=False):
                x = self._linear(x.float()).bfloat16()
        else:
            x = self._linear(x)
        return F.relu(x, inplace=True) if self._relu else x

    def fold(self) -> None:
        """For inference only: merge the norm into the convolution."""
        self.conv = fuse_conv_bn_eval(self.conv, self.bn)

    def _linear(self, x: torch.Tensor) -> torch.Tensor:
        conv, bn = self.conv, self.bn
        if conv.bias is not None:  # folded for good
            if x.is_cuda and conv.kernel_size == (1, 1):  # a product takes in the bias for free
                rows = F.linear(x.permute(0, 2, 3, 1), conv.weight.flatten(1), conv.bias)
                return rows.permute(0, 3, 1, 2)
            return conv(x)
        if bn.training:
            return bn(conv(x))
        assert bn.running_var is not None and bn.running_mean is not None
        # With fixed statistics the norm folds into the kernel, which saves a pass over the image.
        gain = bn.weight / torch.sqrt(bn.running_var + bn.eps)
        kernel, bias = conv.weight * gain[:, None, None, None], bn.bias - gain * bn.running_mean
        return F.conv2d(x, kernel, bias, conv.stride, conv.padding, 1, conv.groups)


def fold_norms(network: nn.Module) -> None:
    for layer in list(network.modules()):
        if isinstance(layer, ConvNorm):
            layer.fold()


class Bottleneck(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, first: int, middle: int, stride: int, expansion: int
    ) -> None:
        super().__init__()
        wide = inputs * expansion
        self.dw_start = ConvNorm(inputs, 0, first, relu=False) if first else nn.Identity()
        self.pw_exp = ConvNorm(inputs, wide)
        self.dw_mid = ConvNorm(wide, 0, middle, stride) if middle else nn.Identity()
        self.pw_proj = ConvNorm(wide, outputs, relu=False)
        self.residual = stride == 1

    def widen(self, x: torch.Tensor) -> torch.Tensor:
        return self.dw_mid(self.pw_exp(self.dw_start(x)))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = self.pw_proj(self.widen(x))
        return x + y if self.residual else y


def _stage(inputs: int, blocks: list[tuple[int, int, int, int, int]]) -> nn.Sequential:
    return nn.Sequential(*[Bottleneck(b[0] if i else inputs, *b) for i, b in enumerate(blocks)])


def _thing_head(inputs: int, hidden: int) -> nn.Sequential:
    last = nn.Conv2d(hidden, centres.CHANNELS, 1)
    assert last.bias is not None
    last.bias.data[centres.HEAT] = -6
    return nn.Sequential(ConvNorm(inputs, hidden, 3), last)


class Pen(nn.Module):
    """N x 3 x H x W (BGR less GREY) -> regions, as in `pen_em`, and things, as in `centres`.

    H and W are multiples of 32, or of 16 for a `close` look, at the band, which does without the
    coarsest stage. A whole look also gives its context, N x 96 x 1 x 1, as in `uprightness`.
    Weights of format 1 give the regions alone, and have no close look.
    """

    def __init__(self, finds_things: bool = True) -> None:
        super().__init__()
        self.stem = ConvNorm(3, 32, 3, 2)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(ConvNorm(32, 32, 3, 2), ConvNorm(32, 32)),
                nn.Sequential(ConvNorm(32, 96, 3, 2), ConvNorm(96, 64)),
                _stage(64, STRIDE_16),
                _stage(96, STRIDE_32),
            ]
        )
        self.top = ConvNorm(128, 96)
        self.context = nn.Conv2d(96, 96, 1)
        self.laterals = nn.ModuleList([ConvNorm(c, c, relu=False) for c in (96, 64, 32)])
        self.merges = nn.ModuleList(
            nn.Sequential(ConvNorm(c, 0, 3), ConvNorm(c, out))
            for c, out in ((96, 64), (64, 32), (32, 32))
        )
        self.head = nn.Conv2d(32, CHANNELS, 1)
        assert self.head.bias is not None
        self.head.bias.data[BLINDNESS] = -4
        self.things = nn.ModuleList([_thing_head(32, 32), _thing_head(64, 96)] * finds_things)
        self.close_lateral = ConvNorm(96, 96, relu=False) if finds_things else None

    def forward(self, x: torch.Tensor, close: bool = False) -> list[torch.Tensor]:
        return self.decode(self.encode(x, close))

    def encode(self, x: torch.Tensor, close: bool = False) -> list[torch.Tensor]:
        x, stages = self.stem(x), []
        for stage in list(self.blocks)[: -1 if close and self.close_lateral else None]:
            stages.append(x := stage(x))
        return stages

    def decode(self, stages: list[torch.Tensor]) -> list[torch.Tensor]:
        context = []
        if self.close_lateral and len(stages) < len(self.blocks):
            x = self.close_lateral(stages[2])
        else:
            x = self.top(stages[3])
            x = x + self.context(mean := F.adaptive_avg_pool2d(x, 1))
            context = [mean] if self.things else []
            x = self.laterals[0](stages[2]) + F.interpolate(x, scale_factor=2.0)
        coarse = self.merges[0](x)
        x = self.laterals[1](stages[1]) + F.interpolate(coarse, scale_factor=2.0)
        fine = self.laterals[2](stages[0]) + F.interpolate(self.merges[1](x), scale_factor=2.0)
        things = [head(source) for head, source in zip(self.things, (fine, coarse), strict=False)]
        x = self.merges[2](fine)
        with torch.autocast(x.device.type, enabled=False):
            return [self.head(x.to(self.head.weight.dtype)), *things, *context]


class CloseLook(nn.Module):
    """All that the second look needs: the small things."""

    def __init__(self, pen: nn.Module) -> None:
        super().__init__()
        self.pen = pen

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.pen(x, close=True)[1]


def as_input(bgr: torch.Tensor) -> torch.Tensor:
    """N x H x W x 3 uint8 frames as a network's input."""
    return bgr.permute(0, 3, 1, 2).float() - GREY


def load_pretrained_pen() -> Pen:
    """A PEN whose encoder has ImageNet weights, which are downloaded once."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    pen, stored = Pen(), load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
    stored["stem.conv.weight"] = stored["conv_stem.weight"].flip(1) / 57.6  # RGB, unit deviation
    stored = {f".{name}".replace(".bn1.", ".bn.")[1:]: value for name, value in stored.items()}
    stored |= {f"stem.{name}": value for name, value in stored.items() if name.startswith("bn.")}
    encoder = {n: stored[n] for n in pen.state_dict() if n.startswith(("stem.", "blocks."))}
    pen.load_state_dict(encoder, strict=False)
    return pen
