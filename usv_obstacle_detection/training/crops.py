"""Batches of augmented crops. A batch depends on the seed and its step alone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
import torch

from usv_obstacle_detection.core.boxes import box_centres
from usv_obstacle_detection.core.images import resize
from usv_obstacle_detection.core.labels import OBSCURED, UNKNOWN, WATER
from usv_obstacle_detection.detection.centres import LEVELS
from usv_obstacle_detection.detection.preparation import stretch_contrast, working_size
from usv_obstacle_detection.training import camera_faults, scenery, targets
from usv_obstacle_detection.training.examples import DOUBTFUL, UNCLASSED, CutOut, Example
from usv_obstacle_detection.training.obstructions import obscure
from usv_obstacle_detection.training.paint import repaint_buoys
from usv_obstacle_detection.training.paster import Paster
from usv_obstacle_detection.training.scenery import log_uniform


class Shape(NamedTuple):
    width: int
    height: int
    batch: int
    close: bool  # a piece of the band along the far water, not of the whole frame


# Taken in turn. Small crops are cheap; large ones teach context.
SHAPES = [
    Shape(256, 192, 14, False),
    Shape(256, 96, 26, True),
    Shape(224, 256, 12, False),
    Shape(384, 288, 7, False),
    Shape(256, 128, 20, True),
    Shape(448, 256, 6, False),
]
FRAME_WIDTHS = {False: (320, 640), True: (600, 1400)}  # pixels that the whole frame is scaled to
MAX_ZOOM = 1.7
BLIND_SHARE = 0.02
OBSCURED_SHARE = 0.1
BANK_SHARE = 0.05
SPOILT_SHARE = 0.4
TRUE_HUE_SHARE = 0.82
ONE_SIDED_SHARE = 0.06  # of crops that lie wholly above or wholly below the water's edge


@dataclass(frozen=True)
class Pool:
    """Examples that are drawn alike, and their weight among the pools."""

    examples: list[Example]
    weight: float
    exact: bool = True  # its labels are not a model's

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Open water is soon learnt, so cluttered frames come up to 5 times as often."""
        ranks = np.argsort(np.argsort([example.clutter for example in self.examples]))
        weights = 1 + 4 * (ranks / len(ranks)) ** 2
        return weights / weights.sum()


class Batch(NamedTuple):
    images: torch.Tensor  # N x H x W x 3, uint8
    targets: torch.Tensor  # N x 2 x H/2 x W/2: share of water; share of sky in what is not water
    weights: torch.Tensor  # of each target
    obscured: torch.Tensor
    small_things: torch.Tensor
    large_things: torch.Tensor
    close: torch.Tensor  # one bool: these are pieces of the band


class Crops(torch.utils.data.Dataset[Batch]):
    def __init__(self, pools: list[Pool], cut_outs: list[CutOut], seed: int) -> None:
        self._pools, self._seed = pools, seed
        self.favour_exact_labels(1)
        self._paster = Paster(cut_outs, np.random.default_rng(seed))
        self._grounds = [
            e.image[len(e.image) // 2 :] for p in pools for e in p.examples if _is_dry(e.labels)
        ]

    def favour_exact_labels(self, factor: float) -> None:
        """Only in whole views, which teach the mask; pieces of the band teach things."""
        plain = np.array([pool.weight for pool in self._pools])
        favoured = plain * [factor if pool.exact else 1 for pool in self._pools]
        self._probabilities = {True: plain / plain.sum(), False: favoured / favoured.sum()}

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self._seed, step])
        shape = SHAPES[step % len(SHAPES)]
        samples = [self._sample(rng, shape) for _ in range(shape.batch)]
        columns = [np.stack(column) for column in zip(*samples, strict=True)]
        return Batch(*map(torch.as_tensor, [*columns, shape.close]))

    def pick_frames(self, each: int) -> list[np.ndarray]:
        """A few whole frames of every pool, as the PEN is given them."""
        images = [
            e.image
            for pool in self._pools
            for e in pool.examples[:: -(-len(pool.examples) // each)]
        ]
        return [stretch_contrast(resize(i, working_size(*i.shape[1::-1]))) for i in images]

    def _sample(self, rng: np.random.Generator, shape: Shape) -> tuple[np.ndarray, ...]:
        pool = self._pools[rng.choice(len(self._pools), p=self._probabilities[shape.close])]
        crop = self.crop(
            rng, pool.examples[rng.choice(len(pool.examples), p=pool.probabilities)], shape
        )
        true_hues = rng.random() < TRUE_HUE_SHARE
        spoilt = rng.random() < SPOILT_SHARE
        image = camera_faults.recolour(rng, crop.image, true_hues)
        if not true_hues:
            crop = crop._replace(
                things=replace(crop.things, colours=np.full(len(crop.things), UNCLASSED))
            )
        if not shape.close and rng.random() < BLIND_SHARE:
            image = camera_faults.make_blind(rng, image)
            crop = Example(image, np.full_like(crop.labels, OBSCURED))
        elif spoilt:
            image = camera_faults.degrade(rng, image)
        # In a spoilt picture a small thing may be past seeing; to insist would teach guessing.
        return (
            stretch_contrast(image),
            *targets.make_region_targets(crop.labels, 0.35 if spoilt else 0.55),
            targets.make_obscured_target(crop.labels),
            *(targets.make_thing_target(crop, level) for level in LEVELS),
        )

    def crop(self, rng: np.random.Generator, example: Example, shape: Shape) -> Example:
        """Cut an upright window, add things to it, and roll it."""
        width, height = shape.width, shape.height
        roll = (
            rng.uniform(-38, 38) if not shape.close and rng.random() < 0.22 else rng.normal(0, 2.5)
        )
        cos, sin = abs(np.cos(np.radians(roll))), abs(np.sin(np.radians(roll)))
        upright = (int(width * cos + height * sin), int(height * cos + width * sin))
        example = _keep_one_side(rng, example) if rng.random() < ONE_SIDED_SHARE else example
        crop = _cut_window(rng, example, upright, shape)
        crop = repaint_buoys(rng, crop) if rng.random() < 0.4 else crop
        if banked := self._grounds and rng.random() < BANK_SHARE:
            ground = self._grounds[rng.integers(len(self._grounds))]
            crop = crop.cover(scenery.add_bank(rng, crop.image, crop.labels, ground))
        if rng.random() < (0.6 if banked else 0.27):
            for _ in range(rng.integers(3)):
                crop = self._paster.paste_ashore(rng, crop)
            scenery.mirror_the_shore(rng, crop.image, crop.labels)
        for change, share in (
            (scenery.add_foam, 0.25),
            (scenery.tint_the_water, 0.2),
            (scenery.add_glitter, 0.12),
        ):
            if rng.random() < share:
                change(rng, crop.image, crop.labels)
        if not shape.close and rng.random() < 0.07:
            crop = crop.cover(scenery.add_wall(rng, crop.image, crop.labels))
        if rng.random() < (0.1 if shape.close else 0.25):
            crop = self._paster.paste(rng, crop, large=True)
        for _ in range(rng.poisson(3.2 * width / 256) * (rng.random() < 0.6)):
            crop = self._paster.paste(rng, crop, large=False)
        if not shape.close and rng.random() < OBSCURED_SHARE:
            crop = crop.cover(obscure(rng, crop.image, crop.labels))
        turn = cv2.getRotationMatrix2D(((upright[0] - 1) / 2, (upright[1] - 1) / 2), roll, 1)
        turn[:, 2] += (np.array([width, height]) - upright) / 2
        return crop.warp(turn, (width, height))


def _cut_window(
    rng: np.random.Generator, example: Example, size: tuple[int, int], shape: Shape
) -> Example:
    rows, columns = example.labels.shape
    zoom = log_uniform(rng, *FRAME_WIDTHS[shape.close or rng.random() < 0.08]) / max(rows, columns)
    zoom = max(min(zoom, MAX_ZOOM), 0.85 * shape.height / rows)
    wide, reach = zoom * log_uniform(rng, 0.82, 1.22), shape.height / zoom
    spare = np.array([max(0, columns - size[0] / wide), abs(rows - reach)])
    middle = np.array([columns, rows]) / 2
    x, y = middle + rng.uniform(-1, 1, 2) * spare / 2
    water = np.flatnonzero(example.labels[:, int(x)] == WATER)
    things = example.things.xyxy[example.things.classes != DOUBTFUL]
    if len(things) and rng.random() < 0.55:
        x, y = box_centres(things[rng.integers(len(things))]) + rng.uniform(-0.4, 0.4, 2) * (
            shape.width / wide,
            reach,
        )
    elif len(water) and reach < rows and rng.random() < 0.75:  # keep the edge in view
        y = water[0] + rng.uniform(-0.2, 0.4) * reach
    x, y = np.clip((x, y), middle - spare / 2, middle + spare / 2)
    if zoom < 0.5:  # as the detector does, against aliasing
        example = example._replace(image=cv2.blur(example.image, (2, 2)))
        example = example._replace(things=replace(example.things, xyxy=example.things.xyxy + 0.5))
    wide *= rng.choice([-1, 1])
    move = np.array([[wide, 0, size[0] / 2 - wide * x], [0, zoom, size[1] / 2 - zoom * y]])
    return example.warp(move, size, black=rng.random() < 0.1)


def _keep_one_side(rng: np.random.Generator, example: Example) -> Example:
    """Only what is below the water's edge, or only what is above it, where there is enough."""
    water = example.labels == WATER
    edge = water.argmax(axis=0)[water.any(axis=0)]
    if not len(edge):
        return example
    below = (int(np.quantile(edge, 0.9)) + 8, len(water))
    above = (0, int(edge.min() * rng.uniform(0.6, 1)))
    top, bottom = below if rng.random() < 0.55 else above
    if bottom - top < 64:
        return example
    return example.warp(
        np.array([[1.0, 0, 0], [0, 1, -top]]), (water.shape[1], bottom - top), black=True
    )


def _is_dry(labels: np.ndarray) -> bool:
    return WATER not in labels and bool(np.mean(labels == UNKNOWN) < 0.2)
