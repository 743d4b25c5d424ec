"""A teacher for persons, boats and birds that have no box: DETR, trained on COCO."""

from __future__ import annotations

import itertools
from typing import Any

import cv2
import numpy as np
import torch
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

from usv_obstacle_detection.core.boxes import from_centres
from usv_obstacle_detection.core.detections import BOAT, OBSTACLE_CLASS, PERSON, Detections
from usv_obstacle_detection.training.device import mixed_precision, training_device
from usv_obstacle_detection.training.teachers.imagenet import normalise

MODEL = "facebook/detr-resnet-50"
PIXELS = 640 * 448
NAMES = {1: PERSON, 9: BOAT, 42: BOAT, 16: OBSTACLE_CLASS}  # 42 is a surfboard, and 16 a bird
MIN_SCORE = 0.3


def _map_backbone() -> dict[str, str]:
    """From timm's names to those of transformers' own ResNet, which needs no torchvision."""
    kinds = {"conv": "convolution", "bn": "normalization"}
    parts = {f"{old}{i + 1}": f"layer.{i}.{new}" for i in range(3) for old, new in kinds.items()}
    parts |= {f"downsample.{i}": f"shortcut.{new}" for i, new in enumerate(kinds.values())}
    names = {rf"model\.{old}1\.": f"model.embedder.embedder.{new}." for old, new in kinds.items()}
    for stage, (old, new) in itertools.product(range(4), parts.items()):
        names[rf"layer{stage + 1}\.(\d+)\.{old}\."] = rf"encoder.stages.{stage}.layers.\1.{new}."
    return names


class ObjectTeacher:
    def __init__(self) -> None:
        config = DetrConfig.from_pretrained(MODEL)
        config.backbone_config = ResNetConfig(out_features=["stage4"])
        model: Any = DetrForObjectDetection.from_pretrained(
            MODEL, config=config, key_mapping=_map_backbone()
        )
        self._device = training_device()
        self._model = model.eval().to(self._device, memory_format=torch.channels_last)

    @torch.no_grad()
    def __call__(self, bgr: np.ndarray) -> Detections:
        scale = np.sqrt(PIXELS / (bgr.shape[0] * bgr.shape[1]))
        small = cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        with mixed_precision(self._device):
            answer = self._model(normalise(small).to(self._device))
        scores = answer.logits[0].float().softmax(1).cpu().numpy()[:, list(NAMES)]
        rows, kinds = np.nonzero(scores > MIN_SCORE)
        boxes = answer.pred_boxes[0].float().cpu().numpy()[rows] * (bgr.shape[1::-1] * 2)
        names = np.array(list(NAMES.values()))[kinds]
        return Detections.of(from_centres(boxes[:, :2], boxes[:, 2:]), scores[rows, kinds], names)
