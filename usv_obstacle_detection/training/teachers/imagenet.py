"""The input scaling that ImageNet-pretrained networks expect."""

from __future__ import annotations

import numpy as np
import torch

MEAN_RGB = (123.675, 116.28, 103.53)
DEVIATION_RGB = (58.395, 57.12, 57.375)


def normalise(bgr: np.ndarray) -> torch.Tensor:
    """One H x W x 3 frame as a 1 x 3 x H x W batch."""
    rgb = (bgr[..., ::-1] - np.array(MEAN_RGB)) / np.array(DEVIATION_RGB)
    return torch.from_numpy(rgb.astype(np.float32)).permute(2, 0, 1)[None]
