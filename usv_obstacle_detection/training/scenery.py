"""Changes to an upright crop that must not fool the PEN: look-alikes in the water, and walls."""

from __future__ import annotations

import cv2
import numpy as np

from usv_obstacle_detection.core.labels import OBSTACLE, SKY, UNKNOWN, WATER
from usv_obstacle_detection.simulation import sprites


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def blend(image: np.ndarray, colour: np.ndarray, alpha: np.ndarray) -> None:
    alpha = alpha.astype(np.float32)
    image[:] = cv2.blendLinear(colour, image, alpha, 1 - alpha)


def make_ripple(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Noise of unit deviation, drawn out sideways as waves are."""
    shape = (int(height / rng.uniform(1.5, 5)) + 2, int(width / rng.uniform(10, 40)) + 2)
    return cv2.resize(rng.standard_normal(shape, np.float32), (width, height))


def mirror_the_shore(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> None:
    """Calm the water: blend in what lies above it, mirrored and rippled."""
    water = labels == WATER
    height, width = water.shape
    edge = cv2.blur(water.argmax(axis=0).astype(np.float32)[None], (31, 1))
    sway = make_ripple(rng, height, width) * log_uniform(rng, 0.3, 5)
    x = np.arange(width, dtype=np.float32) + sway
    y = 2 * edge - np.arange(height, dtype=np.float32)[:, None] + 1.5 * sway
    mirrored = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    mirrored = cv2.convertScaleAbs(cv2.blur(mirrored, (1, 3)), alpha=rng.uniform(0.6, 0.95))
    blend(image, mirrored, water * np.float32(rng.uniform(0.35, 0.95)))


def tint_the_water(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> None:
    """Mud, algae or deep blue. It sets in gently, so that the tint does not give the edge away."""
    tints = np.array([[60, 110, 150], [50, 100, 70], [150, 90, 20], [15, 15, 15], [140, 150, 40]])
    water = (labels == WATER) | (labels == UNKNOWN)
    alpha = cv2.blur(water.astype(np.float32), (15, 31)) * 2 - 1
    tint = tints[rng.integers(len(tints))] * rng.uniform(0.6, 1.3)
    tinted = cv2.transform(image, np.column_stack([np.eye(3) * 0.5, tint * 0.6]))
    blend(image, tinted, alpha.clip(0, 1) * water * rng.uniform(0.4, 1))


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
    blend(image, np.full_like(image, 255), alpha)


def add_wall(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A plain wall or a pier with a wet foot, across the near water. Returns what it covers."""
    (height, width), wet = labels.shape, np.flatnonzero((labels == WATER).mean(axis=1) > 0.8)
    if len(wet) < 60:
        return np.zeros(labels.shape, bool)
    x = np.arange(width, dtype=np.float32)
    y = np.arange(height, dtype=np.float32)[:, None]
    plain = rng.random() < 0.55
    foot = rng.uniform(wet[35], wet[-10] if plain else 1.5 * height) + rng.normal(0, 0.06) * (
        x - width / 2
    )
    if plain:
        colour = rng.uniform(40, 245) + rng.normal(0, 20 if rng.random() < 0.4 else 4, 3)
        light = (1 + rng.normal(0, rng.uniform(0, 0.06), (3, 3, 1))) * colour
        face = cv2.resize(light.clip(0, 255).astype(np.uint8), (width, height))
    else:
        sprite, zoom = sprites.wall(rng)[..., :3].copy(), log_uniform(rng, 1.5, 9)
        down = (len(sprite) - 1 + (y - foot) / zoom).astype(np.float32)
        across = np.broadcast_to(x / np.float32(zoom * rng.uniform(0.7, 2)), down.shape).copy()
        face = cv2.remap(sprite, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    span = rng.choice([-1, 1]) * (x - rng.uniform(0, width)) > 0 if rng.random() < 0.3 else x >= 0
    blend(image, face, (foot - y + 0.5).clip(0, 1) * span)
    if rng.random() < 0.5:
        depth = y - foot + make_ripple(rng, height, width) * 3
        blend(
            image,
            face // 2,
            (y > foot) * span * (1 - depth / rng.uniform(8, 80)).clip(0, 1) * rng.uniform(0.2, 0.7),
        )
    labels[covered := (y < foot) & span] = OBSTACLE
    return covered


def add_foam(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> None:
    """Flecks and bubbles near the bow: far too small, at that range, to be things."""
    water, flecks = labels == WATER, np.zeros(labels.shape, np.float32)
    depth = np.arange(len(labels))[:, None] - water.argmax(axis=0)
    if len(places := np.argwhere((water & (depth > 45))[::4, ::4]) * 4):
        for y, x in places[rng.integers(len(places), size=rng.integers(1, 8))]:
            for dx, dy in rng.normal(0, depth[y, x] / 60, (rng.integers(1, 5), 2)) * (1.6, 0.7):
                radius = int(16 * rng.uniform(0.4, max(0.6, depth[y, x] / 70)))
                centre = int(16 * (x + dx)), int(16 * (y + dy))
                cv2.circle(flecks, centre, radius, (rng.uniform(0.3, 1),), -1, shift=4)
        pale = np.full_like(image, rng.uniform(150, 255))
        blend(image, pale, cv2.GaussianBlur(flecks, (3, 3), 0.7) * water)


def add_bank(
    rng: np.random.Generator, image: np.ndarray, labels: np.ndarray, ground: np.ndarray
) -> np.ndarray:
    """A beach, slipway or quay of real `ground`, along the water's edge. Returns what it covers."""
    (height, width), water = labels.shape, labels == WATER
    x = np.arange(width, dtype=np.float32)
    y = np.arange(height, dtype=np.float32)[:, None]
    edge = np.where(water.any(axis=0), water.argmax(axis=0), height)
    reach = log_uniform(rng, 6, 0.3 * height)
    foot = np.median(edge) + reach + rng.normal(0, 0.08) * (x - width / 2)
    foot = foot + rng.uniform(0, 0.08) * reach * make_ripple(rng, 1, width)
    zoom = log_uniform(rng, 0.5, 2)
    across = np.broadcast_to(zoom * x + rng.uniform(0, ground.shape[1]), labels.shape)
    down = len(ground) * rng.uniform(0.6, 1) + (y - foot) * zoom * rng.uniform(1, 3)
    across, down = across.astype(np.float32), down.astype(np.float32)
    face = cv2.remap(ground, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    # In the scene's own light, so that its colour does not give it away.
    own, scene = (np.array(cv2.mean(a)[:3]) + 10 for a in (face, image))
    light = (scene / own) ** rng.uniform(0.4, 1) * rng.uniform(0.55, 1.2)
    wet = (y - foot) / 2 + rng.uniform(0.1, 0.3) * reach
    shade = 1 - rng.uniform(0, 0.7) * wet.clip(0, 1)[..., None]
    face = (face * (shade * light).astype(np.float32)).clip(0, 255).astype(np.uint8)
    alpha = (foot - y + 0.5).clip(0, 1) * (y >= np.minimum(edge, np.median(edge)) - 3)
    blend(image, face, alpha)
    labels[covered := alpha > 0.5] = OBSTACLE
    return covered
