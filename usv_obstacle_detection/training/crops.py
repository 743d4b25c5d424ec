"""Batches of augmented crops. A batch depends on the seed and its step alone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
import torch

from usv_obstacle_detection.core.images import resize
from usv_obstacle_detection.core.labels import NOT_WATER, OBSTACLE, SKY, UNKNOWN, WATER
from usv_obstacle_detection.detection.preparation import stretch_contrast, working_size
from usv_obstacle_detection.training import camera_faults, pasting
from usv_obstacle_detection.training.pasting import log_uniform

# Width, height and batch size, taken in turn. Small crops are cheap; large ones teach context.
SHAPES = [
    (256, 192, 16),
    (224, 256, 14),
    (256, 192, 16),
    (384, 288, 8),
    (288, 192, 14),
    (512, 320, 6),
]
BLIND_SHARE = 0.02
SPOILT_SHARE = 0.55
ONE_SIDED_SHARE = 0.07  # of crops that lie wholly above or wholly below the water's edge
SMALL_AREA = 1500  # pixels; smaller obstacles weigh more, so that they count at all


class LabelledImage(NamedTuple):
    image: np.ndarray
    labels: np.ndarray

    @classmethod
    def at_working_size(cls, image: np.ndarray, labels: np.ndarray) -> LabelledImage:
        size = working_size(image.shape[1], image.shape[0])
        nearest = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return cls(resize(image, size), nearest)

    @property
    def clutter(self) -> float:
        """Upright structure in the water (mostly reflections), and turns of its outline."""
        grey = cv2.resize(self.image[..., 1], (64, 48), interpolation=cv2.INTER_AREA).astype(float)
        water = cv2.resize(self.labels, (64, 48), interpolation=cv2.INTER_NEAREST) == WATER
        steps = np.abs(np.diff(grey))[water[:, 1:] & water[:, :-1]]
        return steps.sum() / (len(steps) + 1) + np.diff(water).sum() / 12


@dataclass(frozen=True)
class Pool:
    """Frames that are drawn alike, and their weight among the pools."""

    frames: list[LabelledImage]
    weight: float

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Open water is soon learnt, so cluttered frames come up to 5 times as often."""
        ranks = np.argsort(np.argsort([frame.clutter for frame in self.frames]))
        weights = 1 + 4 * (ranks / len(ranks)) ** 2
        return weights / weights.sum()


class Batch(NamedTuple):
    images: torch.Tensor  # N x H x W x 3, uint8
    targets: torch.Tensor  # N x 2 x H/2 x W/2: share of water; share of sky in what is not water
    weights: torch.Tensor  # of each target
    blind: torch.Tensor  # N


def make_targets(labels: np.ndarray, power: float) -> tuple[np.ndarray, np.ndarray]:
    """The `targets` and `weights` of one label image. `power` sets how much small things weigh."""
    half = (labels.shape[1] // 2, labels.shape[0] // 2)
    water, sky, solid, known = (
        cv2.resize(mask.astype(np.float32), half, interpolation=cv2.INTER_AREA)
        for mask in (labels == WATER, labels == SKY, labels == OBSTACLE, labels != UNKNOWN)
    )
    _, parts, stats, _ = cv2.connectedComponentsWithStats((water < 0.7 * known).astype(np.uint8))
    area = 4.0 * stats[:, cv2.CC_STAT_AREA]
    emphasis = np.where(area >= 16, (SMALL_AREA / area.clip(30)).clip(1) ** power, 1)
    emphasis[0] = 1
    inside = emphasis.astype(np.float32)[parts]
    around = np.sqrt(cv2.dilate(inside, np.ones((5, 5), np.uint8)))
    shoreline = cv2.morphologyEx(water, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))
    weight = known * (np.maximum(inside, around) + shoreline)
    targets = np.stack([water / known.clip(0.01), sky / (sky + solid).clip(0.01)])
    return targets, np.stack([weight, 0.25 * (sky + solid)])


class Crops(torch.utils.data.Dataset[Batch]):
    def __init__(self, pools: list[Pool], cut_outs: list[np.ndarray], seed: int) -> None:
        self._pools, self._seed = pools, seed
        self._probabilities = np.array([pool.weight for pool in pools]) / sum(
            p.weight for p in pools
        )
        self._paster = pasting.Paster(cut_outs, np.random.default_rng(seed))

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self._seed, step])
        width, height, count = SHAPES[step % len(SHAPES)]
        samples = [self._sample(rng, width, height) for _ in range(count)]
        return Batch(*(torch.from_numpy(np.stack(column)) for column in zip(*samples, strict=True)))

    def whole_frames(self, each: int) -> list[np.ndarray]:
        """A few frames of every pool, as the PEN is given them."""
        spread = [f for pool in self._pools for f in pool.frames[:: -(-len(pool.frames) // each)]]
        return [stretch_contrast(frame.image) for frame in spread]

    def _sample(self, rng: np.random.Generator, width: int, height: int) -> tuple[np.ndarray, ...]:
        pool = self._pools[rng.choice(len(self._pools), p=self._probabilities)]
        frame = pool.frames[rng.choice(len(pool.frames), p=pool.probabilities)]
        image, labels = self.crop(rng, frame, width, height)
        image, blind = camera_faults.recolour(rng, image), rng.random() < BLIND_SHARE
        spoilt = rng.random() < SPOILT_SHARE
        if blind:
            image, labels = camera_faults.make_blind(rng, image), np.full_like(labels, UNKNOWN)
        elif spoilt:
            image = camera_faults.degrade(rng, image)
        # In a spoilt picture a small thing may be past seeing; to insist would teach guessing.
        return (
            stretch_contrast(image),
            *make_targets(labels, 0.4 if spoilt else 0.65),
            np.array(blind, np.float32),
        )

    def crop(
        self, rng: np.random.Generator, frame: LabelledImage, width: int, height: int
    ) -> LabelledImage:
        """Cut an upright window, add things to it, and roll it."""
        roll = rng.uniform(-38, 38) if rng.random() < 0.3 else rng.normal(0, 3)
        cos, sin = abs(np.cos(np.radians(roll))), abs(np.sin(np.radians(roll)))
        upright = (int(width * cos + height * sin), int(height * cos + width * sin))
        frame = _one_side(rng, frame) if rng.random() < ONE_SIDED_SHARE else frame
        image, labels = self._window(rng, frame, upright, height)
        if rng.random() < 0.2:
            pasting.mirror_the_shore(rng, image, labels)
        if rng.random() < 0.2:
            pasting.tint_the_water(rng, image, labels)
        if rng.random() < 0.12:
            pasting.add_glitter(rng, image, labels)
        for _ in range(rng.poisson(2.8 * width / 256) * (rng.random() < 0.6)):
            self._paster.paste(rng, image, labels, large=False)
        if rng.random() < 0.17:
            self._paster.paste(rng, image, labels, large=True)
        turn = cv2.getRotationMatrix2D(((upright[0] - 1) / 2, (upright[1] - 1) / 2), roll, 1)
        turn[:, 2] += (np.array([width, height]) - upright) / 2
        return _warp(LabelledImage(image, labels), turn, (width, height), black=False)

    @staticmethod
    def _window(
        rng: np.random.Generator, frame: LabelledImage, size: tuple[int, int], height: int
    ) -> LabelledImage:
        rows, columns = frame.labels.shape
        zoom = log_uniform(rng, 1.3, 2.6) if rng.random() < 0.12 else log_uniform(rng, 0.62, 1.35)
        zoom = max(zoom, 0.85 * height / rows)
        wide = zoom * log_uniform(rng, 0.8, 1.25)
        spare_x, spare_y = max(0, columns - size[0] / wide), abs(rows - height / zoom)
        x, y = (np.array([columns, rows]) + rng.uniform(-1, 1, 2) * (spare_x, spare_y)) / 2
        water = np.flatnonzero(frame.labels[:, int(x)] == WATER)
        if len(water) and height / zoom < rows and rng.random() < 0.7:  # keep the edge in view
            y = water[0] + rng.uniform(-0.25, 0.4) * height / zoom
            y = np.clip(y, (rows - spare_y) / 2, (rows + spare_y) / 2)
        wide *= rng.choice([-1, 1])
        move = np.array([[wide, 0, size[0] / 2 - wide * x], [0, zoom, size[1] / 2 - zoom * y]])
        return _warp(frame, move, size, black=rng.random() < 0.1)


def _one_side(rng: np.random.Generator, frame: LabelledImage) -> LabelledImage:
    """Only what is below the water's edge, or only what is above it, where there is enough."""
    water = frame.labels == WATER
    edge = water.argmax(axis=0)[water.any(axis=0)]
    if not len(edge):
        return frame
    below, above = (
        np.s_[int(np.quantile(edge, 0.9)) + 8 :],
        np.s_[: int(edge.min() * rng.uniform(0.6, 1))],
    )
    rows = below if rng.random() < 0.55 else above
    return LabelledImage(frame.image[rows], frame.labels[rows]) if len(water[rows]) >= 64 else frame


def _warp(
    frame: LabelledImage, move: np.ndarray, size: tuple[int, int], black: bool
) -> LabelledImage:
    """Beyond the frame lies its mirror image or, as in a fisheye's corners, black."""
    border = cv2.BORDER_CONSTANT if black else cv2.BORDER_REFLECT
    return LabelledImage(
        cv2.warpAffine(frame.image, move, size, None, cv2.INTER_LINEAR, border),
        cv2.warpAffine(frame.labels, move, size, None, cv2.INTER_NEAREST, border, (NOT_WATER,)),
    )
