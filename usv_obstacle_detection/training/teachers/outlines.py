"""A teacher for things in boxes: Segment Anything outlines them, many crops in one pass."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from transformers import SamModel

from usv_obstacle_detection.training.device import mixed_precision, training_device
from usv_obstacle_detection.training.teachers.imagenet import normalise

SHEET = 512  # half of the model's own input size, for a quarter of the work
CONTEXT = 1.5  # side of a crop over the longer side of its box
SMALL = 48  # boxes up to this many pixels share a sheet among 16, larger ones among 4


class OutlineTeacher:
    def __init__(self) -> None:
        self._device = training_device()
        self._model = SamModel.from_pretrained("facebook/sam-vit-base").eval()
        encoder = self._model.vision_encoder
        encoder.patch_embed.image_size = (SHEET, SHEET)
        assert encoder.pos_embed is not None
        places = F.avg_pool2d(encoder.pos_embed.data.permute(0, 3, 1, 2), 2)
        encoder.pos_embed.data = places.permute(0, 2, 3, 1)
        self._model.prompt_encoder.input_image_size = SHEET
        self._model.prompt_encoder.image_embedding_size = (SHEET // 16, SHEET // 16)
        self._model.config.prompt_encoder_config.image_embedding_size = SHEET // 16
        self._model.to(self._device)

    def outlines(
        self, things: list[tuple[np.ndarray, np.ndarray]]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """For each (image, xyxy), in any order: its index, and a mask the size of the image."""
        small = [max(box[2:] - box[:2]) <= SMALL for _, box in things]
        for across, wanted in ((4, True), (2, False)):
            indices = [i for i, is_small in enumerate(small) if is_small == wanted]
            for start in range(0, len(indices), across**2):
                batch = indices[start : start + across**2]
                masks = self._sheet([things[i] for i in batch], across)
                yield from zip(batch, masks, strict=True)

    @torch.no_grad()
    def _sheet(self, things: list[tuple[np.ndarray, np.ndarray]], across: int) -> list[np.ndarray]:
        tile, sheet = SHEET // across, np.zeros((SHEET, SHEET, 3), np.uint8)
        prompts, onto_sheet = [], []
        for slot, (image, box) in enumerate(things):
            corner = np.array([slot % across, slot // across]) * tile
            scale = tile / (CONTEXT * max(box[2:] - box[:2]) + 6)
            shift = tile / 2 - scale * (box[:2] + box[2:]) / 2
            warp = np.column_stack([scale * np.eye(2), shift + (scale - 1) / 2])
            sheet[corner[1] : corner[1] + tile, corner[0] : corner[0] + tile] = cv2.warpAffine(
                image, warp, (tile, tile), borderMode=cv2.BORDER_REPLICATE
            )
            prompts.append(box * scale + np.tile(shift + corner, 2))
            warp[:, 2] += corner
            onto_sheet.append(warp)
        boxes = torch.from_numpy(np.array(prompts, np.float32))[None].to(self._device)
        with mixed_precision(self._device):
            embedding = self._model.get_image_embeddings(normalise(sheet).to(self._device))
        answer = self._model(
            image_embeddings=embedding.float(), input_boxes=boxes, multimask_output=False
        )
        logits = F.interpolate(answer.pred_masks[0], SHEET, mode="bilinear")[:, 0].cpu().numpy()
        masks = []
        for (image, box), logit, warp in zip(things, logits, onto_sheet, strict=True):
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            inside = cv2.warpAffine(logit, warp, image.shape[1::-1], flags=flags) > 0
            x1, y1, x2, y2 = (box + np.array([-1, -1, 2, 2])).clip(0).astype(int)
            masks.append(np.zeros_like(inside))
            masks[-1][y1:y2, x1:x2] = inside[y1:y2, x1:x2]
        return masks
