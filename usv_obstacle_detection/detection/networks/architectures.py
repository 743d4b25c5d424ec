"""From a weights file back to its torch network."""

from __future__ import annotations

import torch
from torch import nn

from usv_obstacle_detection.detection.networks.paper_pen import PaperPen
from usv_obstacle_detection.detection.networks.pen import Pen
from usv_obstacle_detection.detection.weights import DEFAULT_PEN, Weights


def build_network(weights: Weights) -> nn.Module:
    network = Pen(weights.finds_things) if weights.architecture == DEFAULT_PEN else PaperPen()
    network.load_state_dict({name: torch.tensor(v) for name, v in weights.parameters.items()})
    return network.eval()
