"""A teacher for large regions: frozen DINOv2 features under a small head."""

from __future__ import annotations

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from transformers import AutoModel

from usv_obstacle_detection.core.labels import NOT_WATER, OBSTACLE, SKY, UNKNOWN, WATER
from usv_obstacle_detection.training.device import mixed_precision, training_device
from usv_obstacle_detection.training.teachers.imagenet import normalise

PATCH = 14
CELLS = 3  # the head answers for CELLS x CELLS parts of each patch
SURE = 0.9
# For each label, the classes (obstacle, water, sky) that agree with it.
AGREES = torch.tensor([[1.0, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1]])


class RegionTeacher:
    def __init__(self) -> None:
        self._device = training_device()
        self._encoder = AutoModel.from_pretrained("facebook/dinov2-small").eval().to(self._device)
        self._head = nn.Sequential(
            nn.Dropout(0.15),
            nn.Linear(self._encoder.config.hidden_size, 192),
            nn.GELU(),
            nn.Linear(192, 3 * CELLS**2),
        )

    @torch.no_grad()
    def features(self, bgr: np.ndarray, patches: int) -> torch.Tensor:
        """Rows x columns x channels, on a grid of about `patches` patches."""
        scale = np.sqrt(patches / (bgr.shape[0] * bgr.shape[1]))
        rows, columns = (max(1, round(side * scale)) for side in bgr.shape[:2])
        image = cv2.resize(bgr, (columns * PATCH, rows * PATCH), interpolation=cv2.INTER_AREA)
        with mixed_precision(self._device):
            tokens = self._encoder(normalise(image).to(self._device)).last_hidden_state
        return tokens[0, 1:].reshape(rows, columns, -1).half().cpu()

    def fit(
        self, features: list[torch.Tensor], labels: list[np.ndarray], steps: int = 1500
    ) -> None:
        targets = []
        for grid, mask in zip(features, labels, strict=True):
            rows, columns = grid.shape[:2]
            size = (columns * CELLS, rows * CELLS)
            cells = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
            by_patch = cells.reshape(rows, CELLS, columns, CELLS).transpose(0, 2, 1, 3)
            targets.append(torch.from_numpy(by_patch.reshape(-1, CELLS**2)))
        x = torch.cat([grid.flatten(0, 1) for grid in features])
        y = torch.cat(targets)
        optimiser = torch.optim.AdamW(self._head.parameters(), weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
        for _ in range(steps):
            chosen = torch.randint(len(x), (1024,))
            probabilities = self._head(x[chosen].float()).unflatten(1, (3, -1)).softmax(1)
            agreeing = (probabilities.transpose(1, 2) * AGREES[y[chosen].long()]).sum(2)
            optimiser.zero_grad()
            (-torch.log(agreeing + 1e-6)).mean().backward()
            optimiser.step()
            schedule.step()
        self._head.eval()

    @torch.no_grad()
    def _predict(self, features: torch.Tensor, shape: tuple[int, ...]) -> np.ndarray:
        logits = F.pixel_shuffle(self._head(features.float()).permute(2, 0, 1)[None], CELLS)
        return F.interpolate(logits, shape[:2], mode="bilinear")[0].softmax(0).numpy()

    def label(self, features: torch.Tensor, shape: tuple[int, ...]) -> np.ndarray:
        """Labels for an unlabelled frame: unknown wherever the teacher is not sure."""
        water = self._predict(features, shape)[WATER]
        labels = np.select([water > SURE, water < 1 - SURE], [WATER, NOT_WATER], UNKNOWN)
        return self.split_sky(features, labels.astype(np.uint8))

    def split_sky(self, features: torch.Tensor, labels: np.ndarray) -> np.ndarray:
        """Turn "not water" into obstacle or sky wherever the teacher is sure."""
        probabilities = self._predict(features, labels.shape)
        sky = probabilities[SKY] / (probabilities[SKY] + probabilities[OBSTACLE] + 1e-9)
        split = np.select([sky > SURE, sky < 1 - SURE], [SKY, OBSTACLE], NOT_WATER)
        return np.where(labels == NOT_WATER, split, labels).astype(np.uint8)
