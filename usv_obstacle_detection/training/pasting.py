"""Additions to an upright training crop: obstacles that count, and look-alikes that do not."""

from __future__ import annotations

import cv2
import numpy as np

from usv_obstacle_detection.core.labels import OBSTACLE, SKY, UNKNOWN, WATER
from usv_obstacle_detection.simulation import sprites


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _blend(image: np.ndarray, colour: np.ndarray, alpha: np.ndarray) -> None:
    alpha = alpha.astype(np.float32)
    image[:] = cv2.blendLinear(colour, image, alpha, 1 - alpha)


def _ripple(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Noise of unit deviation, drawn out sideways as waves are."""
    shape = (int(height / rng.uniform(1.5, 5)) + 2, int(width / rng.uniform(10, 40)) + 2)
    return cv2.resize(rng.standard_normal(shape, np.float32), (width, height))


def _stamp(image: np.ndarray, bgra: np.ndarray, x: int, y: int, allowed: np.ndarray) -> np.ndarray:
    """Draw a picture with its top left at (x, y) where `allowed`; returns where it is opaque."""
    covered = np.zeros(image.shape[:2], bool)
    part = bgra[max(0, -y) : max(0, len(image) - y), max(0, -x) : max(0, image.shape[1] - x)]
    if part.size:
        window = np.s_[max(0, y) : max(0, y) + part.shape[0], max(0, x) : max(0, x) + part.shape[1]]
        alpha = part[..., 3] * allowed[window] / np.float32(255)
        _blend(image[window], np.ascontiguousarray(part[..., :3]), alpha)
        covered[window] = alpha > 0.45
    return covered


class Paster:
    """Pastes painted and cut-out things onto water, each with a waterline and a reflection."""

    def __init__(self, cut_outs: list[np.ndarray], rng: np.random.Generator) -> None:
        def painted(paint: sprites.Painter, count: int) -> list[np.ndarray]:
            return [paint(rng) for _ in range(count)]

        buoys, boats = painted(sprites.buoy, 200), painted(sprites.boat, 80)
        posts = painted(sprites.post, 40)
        big = [c for c in cut_outs if c.shape[1] >= 70 and c.shape[1] >= 0.8 * c.shape[0]]
        # Each entry: pictures, and the range of their width over their height (None: as they are).
        self._small = [
            *[(cut_outs or buoys, None)] * 5,
            *[(buoys, (0.45, 1.7))] * 4,
            (painted(sprites.bird, 60), (1.1, 2.6)),
            (posts, (0.07, 0.3)),
            (painted(sprites.paddler, 30) + boats, (1.5, 4.0)),
        ]
        self._large = [
            *[(big or boats, None)] * 5,
            (boats, (1.2, 4.0)),
            (posts, (0.06, 0.25)),
            (painted(sprites.wall, 80), (1.5, 9.0)),
        ]

    def paste(
        self, rng: np.random.Generator, image: np.ndarray, labels: np.ndarray, large: bool
    ) -> None:
        column = int(rng.integers(labels.shape[1]))
        rows = np.flatnonzero(labels[:, column] == WATER)
        if len(rows) < 8:
            return
        foot = int(rows[3 + int((len(rows) - 4) * rng.random() ** (1 if large else 1.7))])
        pool = self._large if large else self._small
        pictures, aspects = pool[rng.integers(len(pool))]
        sprite = pictures[rng.integers(len(pictures))][:, :: rng.choice([-1, 1])]
        if aspects is None:  # sink it a little, which also gives it a level waterline
            sprite = sprite[: max(2, int(len(sprite) * rng.uniform(0.72, 1)))]
        aspect = log_uniform(rng, *aspects) if aspects else sprite.shape[1] / sprite.shape[0]
        # A thing's height in the picture grows with its foot's distance below the horizon.
        nearness = foot - rows[0] + 6
        side = log_uniform(rng, 60, 330) if large else log_uniform(rng, 6, min(70, 9 + nearness))
        if aspects is None:  # enlarged much, a cut-out is as soft as a reflection
            side = min(side, (2.2 if large else 1.1) * np.sqrt(sprite.shape[0] * sprite.shape[1]))
        side = min(side, 260 * aspect**0.5)
        size = (max(2, int(side * aspect**0.5)), max(2, int(side / aspect**0.5)))
        sprite = self._light(rng, sprite, size, image, image[foot, column])
        if large and rng.random() < 0.5:  # seen at an angle
            sprite, foot = self._shear(sprite, rng.uniform(-0.2, 0.2)), foot + size[0] // 20
        x, y, water = column - size[0] // 2, foot - len(sprite), labels == WATER
        if rng.random() < 0.8:
            reflection, lift = self._reflect(rng, sprite)
            _stamp(image, reflection, x, foot - lift, water)
        # Whatever lies below the water in the picture (the own bow, a near bank) stays in front.
        allowed = water | (np.arange(len(labels)) < foot - 0.15 * size[1])[:, None]
        labels[_stamp(image, sprite, x, y, allowed)] = OBSTACLE

    @staticmethod
    def _shear(sprite: np.ndarray, slope: float) -> np.ndarray:
        height, width = sprite.shape[:2]
        shear = np.array([[1, 0, 0], [slope, 1, max(0, -slope * width)]])
        return cv2.warpAffine(sprite, shear, (width, height + int(abs(slope) * width)))

    @staticmethod
    def _light(
        rng: np.random.Generator,
        sprite: np.ndarray,
        size: tuple[int, int],
        image: np.ndarray,
        water: np.ndarray,
    ) -> np.ndarray:
        """The picture at its size, in the scene's light, and still distinct from the water."""
        shrinks = size[0] < sprite.shape[1]
        sprite = cv2.resize(
            sprite, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        )
        scene = np.array(cv2.mean(image[::8, ::8])[:3], np.float32) + 20
        colour = sprite[..., :3].astype(np.float32)
        if rng.random() < 0.3:
            colour = colour[..., rng.permutation(3)]
        if rng.random() < 0.15:  # bleached: white hulls, fenders, birds
            colour = 255 - (255 - colour.mean(axis=2, keepdims=True)) * np.full(3, 0.35, np.float32)
        colour *= np.sqrt(scene / 150) * (
            rng.uniform(0.15, 0.5) if rng.random() < 0.2 else rng.uniform(0.9, 1.35)
        )
        colour += 0.3 * rng.random() ** 2 * (scene - colour)
        if np.abs(colour - water).max(axis=2).mean() < 24:
            colour += -38 if water.mean() > 90 else 38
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
        sway = _ripple(rng, len(rows), width) * rng.uniform(0.3, 1.5 + height / 25)
        x = np.arange(width, dtype=np.float32) + sway
        y = (rows - depth - depth / rng.uniform(0.5, 1.1) + sway).astype(np.float32)
        mirrored = cv2.remap(sprite, x.astype(np.float32), y, cv2.INTER_LINEAR).astype(np.float32)
        fading = (1 - rng.random() ** 2 * depth / height).clip(0, 1) * (depth > -2)
        mirrored[..., 3] *= rng.uniform(0.15, 0.95) * fading
        mirrored[..., :3] *= rng.uniform(0.45, 0.9)
        return mirrored.astype(np.uint8), lift


def mirror_the_shore(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> None:
    """Calm the water: blend in what lies above it, mirrored and rippled."""
    water = labels == WATER
    height, width = water.shape
    edge = cv2.blur(water.argmax(axis=0).astype(np.float32)[None], (31, 1))
    sway = _ripple(rng, height, width) * log_uniform(rng, 0.3, 5)
    x = np.arange(width, dtype=np.float32) + sway
    y = 2 * edge - np.arange(height, dtype=np.float32)[:, None] + 1.5 * sway
    mirrored = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    mirrored = cv2.convertScaleAbs(cv2.blur(mirrored, (1, 3)), alpha=rng.uniform(0.6, 0.95))
    _blend(image, mirrored, water * np.float32(rng.uniform(0.3, 0.85)))


def tint_the_water(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> None:
    """Mud, algae or deep blue. It sets in gently, so that the tint does not give the edge away."""
    tints = np.array([[60, 110, 150], [50, 100, 70], [150, 90, 20], [15, 15, 15], [140, 150, 40]])
    water = (labels == WATER) | (labels == UNKNOWN)
    alpha = cv2.blur(water.astype(np.float32), (15, 31)) * 2 - 1
    tint = tints[rng.integers(len(tints))] * rng.uniform(0.6, 1.3)
    tinted = cv2.transform(image, np.column_stack([np.eye(3) * 0.5, tint * 0.6]))
    _blend(image, tinted, alpha.clip(0, 1) * water * rng.uniform(0.4, 1))


def add_glitter(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> None:
    """Sparkles on the crests that are bright already, in a band towards the sun."""
    height, width = labels.shape
    green = image[..., 1].astype(np.float32)
    crests = green - cv2.blur(green, (9, 9))
    crests = crests / (crests[labels != SKY].std() + 1) if (labels != SKY).any() else crests
    grain = rng.uniform(1.2, 4)
    shape = (int(height / grain) + 1, int(width / grain / rng.uniform(1, 3)) + 1)
    sparkle = cv2.resize(rng.standard_normal(shape, np.float32), (width, height)) + 0.6 * crests
    off_sun = (np.arange(width, dtype=np.float32) / width - rng.random()) / rng.uniform(0.15, 0.8)
    alpha = ((sparkle - rng.uniform(0.4, 2.2) - off_sun**2) * 3).clip(0, 1) * (labels == WATER)
    _blend(image, np.full_like(image, 255), alpha)
