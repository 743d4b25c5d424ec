"""Pasting things onto the water of an upright training crop."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from usv_obstacle_detection.core.detections import BOAT, BUOY, OBSTACLE_CLASS, PERSON, Detections
from usv_obstacle_detection.core.labels import OBSTACLE, UNKNOWN, WATER
from usv_obstacle_detection.simulation import sprites
from usv_obstacle_detection.training.examples import (
    DOUBTFUL,
    UNCLASSED,
    CutOut,
    Example,
    make_cut_out,
)
from usv_obstacle_detection.training.paint import choose_paint, repaint_cut_out
from usv_obstacle_detection.training.scenery import blend, log_uniform, make_ripple

CROWDED_SHARE = 0.2  # of things, which stand beside or before another
MIN_CONTRAST = 13  # grey levels; to insist on a fainter thing would teach guessing


def _stamp(image: np.ndarray, bgra: np.ndarray, x: int, y: int, allowed: np.ndarray) -> np.ndarray:
    """Draw a picture with its top left at (x, y) where `allowed`; returns where it is opaque."""
    covered = np.zeros(image.shape[:2], bool)
    part = bgra[max(0, -y) : max(0, len(image) - y), max(0, -x) : max(0, image.shape[1] - x)]
    if part.size:
        window = np.s_[max(0, y) : max(0, y) + part.shape[0], max(0, x) : max(0, x) + part.shape[1]]
        alpha = part[..., 3] * allowed[window] / np.float32(255)
        blend(image[window], np.ascontiguousarray(part[..., :3]), alpha)
        covered[window] = alpha > 0.45
    return covered


class _Kind(NamedTuple):
    cut_outs: list[CutOut]
    aspects: tuple[float, float] | None  # range of width over height; None: as they are
    repaint: bool = False


class Paster:
    """Pastes painted and cut-out things onto water, each with a waterline and a reflection."""

    def __init__(self, cut_outs: list[CutOut], rng: np.random.Generator) -> None:
        def paint(painter: sprites.Painter, count: int, name: str) -> list[CutOut]:
            return [make_cut_out(painter(rng), name) for _ in range(count)]

        def pick(*names: str) -> list[CutOut]:
            return [c for c in cut_outs if c.things.classes[0] in names]

        plain = paint(partial(sprites.buoy, paint=[150.0] * 3), 120, BUOY)
        boats = paint(sprites.boat, 80, BOAT)
        posts = paint(sprites.post, 40, OBSTACLE_CLASS)
        litter = paint(sprites.litter, 400, OBSTACLE_CLASS)
        aboard = Detections.of(np.vstack([(0, 0.65, 1, 1), sprites.PERSON_XYXY]), 1, [BOAT, PERSON])
        paddlers = [CutOut(sprites.paddler(rng), aboard) for _ in range(30)]
        big = [c for c in pick(BOAT) if c.bgra.shape[1] >= max(70, 0.8 * len(c.bgra))]
        crewed = [c for c in cut_outs if PERSON in c.things.classes]
        coloured = [c for c in pick(BUOY) if c.things.colours[0]]
        self._small = [
            *[_Kind(coloured or plain, None, repaint=True)] * 4,
            _Kind(coloured or plain, None),
            *[_Kind(plain, (0.45, 1.6), repaint=True)] * 2,
            _Kind(pick(BUOY) or plain, None),
            _Kind(paint(sprites.buoy, 100, BUOY), (0.3, 1.7)),
            *[_Kind(pick(BOAT, UNCLASSED) or boats, None)] * 2,
            _Kind(crewed or paddlers, None if crewed else (2.0, 4.0)),
            *[_Kind(litter, None)] * 3,
            _Kind(paint(sprites.bird, 60, OBSTACLE_CLASS), (1.1, 2.6)),
            _Kind(pick(OBSTACLE_CLASS) or posts, None),
            _Kind(posts, (0.07, 0.3)),
        ]
        self._large = [
            *[_Kind(big or boats, None)] * 5,
            *[_Kind(crewed or paddlers, None if crewed else (2.0, 4.0))] * 4,
            _Kind(paddlers + boats, (1.6, 4.0)),
            _Kind(plain, (0.35, 1.5), repaint=True),
            _Kind(coloured or plain, None, repaint=True),
            _Kind(posts, (0.06, 0.25)),
            _Kind(litter, None),
            _Kind(paint(sprites.wall, 80, DOUBTFUL), (1.5, 9.0)),
        ]

    def paste(self, rng: np.random.Generator, example: Example, large: bool) -> Example:
        image, labels = example.image, example.labels
        column = int(rng.integers(labels.shape[1]))
        if len(example.things) and rng.random() < CROWDED_SHARE:
            x1, _, x2, _ = example.things.xyxy[rng.integers(len(example.things))]
            column = int(np.clip(rng.normal((x1 + x2) / 2, x2 - x1), 0, labels.shape[1] - 1))
        rows = np.flatnonzero(labels[:, column] == WATER)
        if len(rows) < 8:
            return example
        foot = int(rows[2 + int((len(rows) - 3) * rng.random() ** (1 if large else 2))])
        kinds = self._large if large else self._small
        cut_outs, aspects, repaint = kinds[rng.integers(len(kinds))]
        sprite, things = cut_outs[rng.integers(len(cut_outs))]
        shares = things.xyxy
        if rng.random() < 0.5:
            sprite = sprite[:, ::-1]
            shares = shares[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
        if aspects is None:  # sink it a little, which also gives it a level waterline
            afloat = rng.uniform(0.8, 1)
            sprite = sprite[: max(2, int(len(sprite) * afloat))]
            shares = (shares / [1, afloat, 1, afloat]).clip(0, 1)
        aspect = log_uniform(rng, *aspects) if aspects else sprite.shape[1] / sprite.shape[0]
        # A thing's height in the picture grows with its foot's distance below the horizon.
        depth = foot - rows[0] + 6
        side = (
            log_uniform(rng, 40, 280)
            if large
            else log_uniform(rng, max(3.8, 0.08 * depth), min(50, 10 + depth))
        )
        if aspects is None:  # enlarged much, a cut-out is as soft as a reflection
            side = min(side, (2.2 if large else 1.3) * np.sqrt(sprite.shape[0] * sprite.shape[1]))
        side = min(side, 260 * aspect**0.5)
        size = (max(2, int(side * aspect**0.5)), max(2, int(side / aspect**0.5)))
        shrinks = size[0] < sprite.shape[1]
        sprite = cv2.resize(
            sprite, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        )
        if repaint:
            name, paint = choose_paint(rng)
            sprite = repaint_cut_out(sprite, paint)
            things = replace(things, colours=np.array([name]))
        sprite = self._light(rng, sprite, image, image[foot, column], things)
        if large and len(things) == 1 and rng.random() < 0.5:  # seen at an angle
            sprite, foot = self._shear(sprite, rng.uniform(-0.2, 0.2)), foot + size[0] // 20
        x = column - size[0] // 2
        y = foot - len(sprite)
        water = labels == WATER
        if rng.random() < 0.8:
            reflection, lift = self._reflect(rng, sprite)
            _stamp(image, reflection, x, foot - lift, water)
        # Whatever lies below the water in the picture (the own bow, a near bank) stays in front.
        allowed = water | (np.arange(len(labels)) < foot - 0.15 * size[1])[:, None]
        window = np.s_[max(0, y) : foot, max(0, x) : x + sprite.shape[1]]
        behind, covered = image[window].copy(), _stamp(image, sprite, x, y, allowed)
        shows = (
            covered.any()
            and cv2.absdiff(behind, image[window])[covered[window]].max(axis=1).mean()
            > MIN_CONTRAST
        )
        labels[covered] = OBSTACLE if shows else UNKNOWN
        extent = np.array(sprite.shape[1::-1]) - 2  # less the clear border
        pasted = replace(things, xyxy=shares * np.tile(extent, 2) + [x + 1, y + 1] * 2)
        if not shows or np.count_nonzero(covered) < 0.5 * np.count_nonzero(sprite[..., 3] > 115):
            pasted = replace(pasted, classes=np.full(len(pasted), DOUBTFUL))
        return example._replace(things=Detections.join(example.cover(covered).things, pasted))

    def paste_ashore(self, rng: np.random.Generator, example: Example) -> Example:
        """A tower or a sign on the land, whose mirror image will lie far out on the water."""
        image, labels = example.image, example.labels
        column = int(rng.integers(labels.shape[1]))
        if (edge := int((labels[:, column] == WATER).argmax())) < 24:
            return example
        cut_outs = self._large[rng.integers(len(self._large))].cut_outs
        height, aspect = log_uniform(rng, 12, edge), log_uniform(rng, 0.12, 1.5)
        sprite = cv2.resize(
            cut_outs[rng.integers(len(cut_outs))].bgra, (max(3, int(height * aspect)), int(height))
        )
        x, y = column - sprite.shape[1] // 2, int(edge - height - rng.uniform(4, edge / 3 + 4))
        labels[covered := _stamp(image, sprite, x, y, labels != WATER)] = OBSTACLE
        pasted = Detections.of([[x, y, x + sprite.shape[1], y + len(sprite)]], 1, DOUBTFUL)
        return example._replace(things=Detections.join(example.cover(covered).things, pasted))

    @staticmethod
    def _shear(sprite: np.ndarray, slope: float) -> np.ndarray:
        height, width = sprite.shape[:2]
        shear = np.array([[1, 0, 0], [slope, 1, max(0, -slope * width)]])
        return cv2.warpAffine(sprite, shear, (width, height + int(abs(slope) * width)))

    @staticmethod
    def _light(
        rng: np.random.Generator,
        sprite: np.ndarray,
        image: np.ndarray,
        water: np.ndarray,
        things: Detections,
    ) -> np.ndarray:
        """The picture in the scene's light, and still distinct from the water."""
        scene = np.array(cv2.mean(image[::8, ::8])[:3], np.float32) + 20
        colour = sprite[..., :3].astype(np.float32)
        true_colour = things.colours[0] or PERSON in things.classes
        if not true_colour and rng.random() < 0.3:
            colour = colour[..., rng.permutation(3)]
        if not true_colour and rng.random() < 0.15:  # bleached: white hulls, fenders, birds
            colour = 255 - (255 - colour.mean(axis=2, keepdims=True)) * np.full(3, 0.35, np.float32)
        if not true_colour and rng.random() < 0.1:  # blown out, in a frame exposed for dark water
            colour *= rng.uniform(1.3, 2.2)
        backlit = not true_colour and rng.random() < 0.2
        colour *= (scene / 150) ** 0.35 * (
            rng.uniform(0.15, 0.5) if backlit else rng.uniform(0.8, 1.25)
        )
        colour += 0.3 * rng.random() ** 2 * (scene - colour)
        if np.abs(colour - water).max(axis=2).mean() < 20:
            colour += -25 if water.mean() > (30 if things.colours[0] == "black" else 90) else 30
        if len(sprite) > 30 and things.classes[0] == BOAT and rng.random() < 0.4:
            shade = (np.linspace(0, 1, len(sprite)) - rng.uniform(0.5, 0.8)).clip(
                0, 0.1
            ) * rng.uniform(5, 9)
            colour += shade[:, None, None].astype(np.float32) * (
                rng.uniform(0.4, 0.9) * water - colour
            )
        sprite = np.dstack([colour.clip(0, 255).astype(np.uint8), sprite[..., 3]])
        sprite = cv2.copyMakeBorder(sprite, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        sprite[[0, -1], :, 3] = sprite[:, [0, -1], 3] = 0
        return cv2.GaussianBlur(sprite, (3, 3), rng.uniform(0.3, 0.7))

    @staticmethod
    def _reflect(rng: np.random.Generator, sprite: np.ndarray) -> tuple[np.ndarray, int]:
        """The mirror image about the waterline, and how far above the lowest point it starts."""
        height, width = sprite.shape[:2]
        opaque = sprite[..., 3] > 100
        lowest = np.where(opaque.any(axis=0), height - 1 - opaque[::-1].argmax(axis=0), -1)
        columns = np.flatnonzero(lowest >= 0.6 * height)
        line = np.full(width, height - 1.0)
        if width > 50 and len(columns) > 10:
            line = np.polyval(np.polyfit(columns, lowest[columns], 1), np.arange(width))
        lift = int(height - line.min().clip(0, height))
        rows = np.arange(height - lift, 2 * height, dtype=np.float32)[:, None]
        depth = rows - line.astype(np.float32)
        sway = make_ripple(rng, len(rows), width) * rng.uniform(0.3, 1.5 + height / 25)
        x = np.arange(width, dtype=np.float32) + sway
        y = (rows - depth - depth / rng.uniform(0.5, 1.1) + sway).astype(np.float32)
        mirrored = cv2.remap(sprite, x.astype(np.float32), y, cv2.INTER_LINEAR).astype(np.float32)
        fading = (1 - rng.random() ** 2 * depth / height).clip(0, 1) * (depth > -2)
        mirrored[..., 3] *= rng.uniform(0.15, 0.95) * fading
        mirrored[..., :3] *= rng.uniform(0.45, 0.9)
        return mirrored.astype(np.uint8), lift
