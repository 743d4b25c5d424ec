"""What hides part of the view: mud, a leaf or a drop on the lens, glare, darkness and fog."""

from __future__ import annotations

import cv2
import numpy as np

from usv_obstacle_detection.core.labels import OBSCURED, UNKNOWN, WATER
from usv_obstacle_detection.simulation.sprites import clouds
from usv_obstacle_detection.training.scenery import blend, log_uniform

HIDES, SHOWS = 0.65, 0.3  # opacity above which a pixel is obscured, and below which it is not
DIRT = np.array([[0.7, 1, 0.8], [0.55, 0.8, 1], [1, 1, 1]])  # BGR of a leaf, mud and grime
FOG_HIDES, FOG_SHOWS = 0.1, 0.25  # share of the contrast that is left, likewise


def _make_patch(rng: np.random.Generator, height: int, width: int, softness: float) -> np.ndarray:
    """A ragged disc of opacity, with an edge that is `softness` pixels wide."""
    radius = log_uniform(rng, 18, 110) * np.exp(rng.normal(0, 0.2, 2))
    y, x = np.ogrid[: height // 2, : width // 2]
    centre = rng.uniform((0, 0.25 * height), (width, height))
    distance = np.hypot((2 * x - centre[0]) / radius[0], (2 * y - centre[1]) / radius[1])
    distance += rng.uniform(0, 0.2) * clouds(rng, height // 2, width // 2, radius[0] / 2)
    opacity = (0.5 + (1 - distance) * radius.mean() / softness).clip(0, 1).astype(np.float32)
    return cv2.resize(opacity**2 * (3 - 2 * opacity), (width, height))


def _add_fog(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> np.ndarray:
    wet = np.flatnonzero((labels == WATER).any(axis=1))
    below = (np.arange(len(labels), dtype=np.float32) - wet[:1].sum() + 4).clip(1)[:, None]
    left = np.exp(-log_uniform(rng, 35, 200) / below) * np.ones(labels.shape, np.float32)
    blend(image, np.full_like(image, rng.uniform(140, 225) + rng.normal(0, 4, 3)), 1 - left)
    return np.interp(left, [FOG_HIDES, FOG_SHOWS], [HIDES + 0.01, SHOWS - 0.01])


def obscure(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Hide a part of the image, and mark it in the labels. Returns where things are past seeing."""
    height, width = labels.shape
    kind = rng.choice(["dirt", "drop", "glare", "dark", "fog"], p=[0.24, 0.28, 0.2, 0.08, 0.2])
    if kind == "fog":
        opacity = _add_fog(rng, image, labels)
    elif kind == "glare":
        y, x = np.ogrid[:height, :width]
        cx, cy = rng.uniform(0, (width, height))
        rx, ry = rng.uniform(45, 130) * np.exp(rng.normal(0, 0.15, 2))
        bloom = (
            rng.uniform(260, 700)
            * np.exp(-(((x - cx) / rx) ** 2))
            * np.exp(-(((y - cy) / ry) ** 2))
        ).astype(np.float32)
        image[:] = cv2.add(image, cv2.merge([cv2.convertScaleAbs(bloom)] * 3))
        opacity = (image.min(axis=2) > 244) * np.interp(bloom, [40, 110], [0, 1])
    else:
        opacity = _make_patch(
            rng, height, width, log_uniform(rng, *((6, 30) if kind == "drop" else (12, 70)))
        )
        if kind == "drop":
            small = cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
            small = cv2.GaussianBlur(small[:: rng.choice([1, 1, -1])], (0, 0), rng.uniform(3, 8))
            cover = cv2.convertScaleAbs(
                cv2.resize(small, (width, height)), beta=rng.uniform(0, 25) * (rng.random() < 0.5)
            )
            # A drop over what is blank already cannot be told from it.
            change = cv2.blur(cv2.absdiff(cover, image)[..., 1], (31, 31))
            labels[(opacity > SHOWS) & (change < 3)] = UNKNOWN
        elif kind == "dirt":
            tint = rng.choice(DIRT) * log_uniform(rng, 15, 150)
            cover = cv2.resize(
                (tint * rng.uniform(0.8, 1.2, (4, 5, 1))).astype(np.uint8), (width, height)
            )
        else:
            cover = cv2.convertScaleAbs(image, alpha=rng.uniform(0, 0.02), beta=rng.uniform(0, 6))
        blend(image, cover, opacity)
    hidden = (opacity > HIDES) & (labels != UNKNOWN)
    labels[opacity > SHOWS] = UNKNOWN
    labels[hidden] = OBSCURED
    return opacity > SHOWS
