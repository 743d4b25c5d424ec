"""What light, air, lenses and codecs do to a picture."""

from __future__ import annotations

import cv2
import numpy as np

from usv_obstacle_detection.simulation import degradations
from usv_obstacle_detection.simulation.sprites import clouds
from usv_obstacle_detection.training.scenery import log_uniform


def recolour(rng: np.random.Generator, image: np.ndarray, true_hues: bool) -> np.ndarray:
    """Another saturation, balance, exposure and gamma; unless `true_hues`, any hue or grey."""
    saturation = 0 if not true_hues and rng.random() < 0.3 else log_uniform(rng, 0.55, 1.7)
    hue = cv2.Rodrigues(np.ones(3) * rng.normal(0, 0.06 if true_hues else 0.5))[0]
    grey = np.tile([0.114, 0.587, 0.299], (3, 1))
    mixing = grey + saturation * hue @ (np.eye(3) - grey)
    balance = np.exp(rng.normal(0, 0.07, (3, 1)) * (saturation > 0) + rng.normal(0, 0.16))
    curve = 255 * np.linspace(0, 1, 256) ** log_uniform(rng, 0.6, 1.8)
    return cv2.LUT(cv2.transform(image, balance * mixing), curve.round().astype(np.uint8))


def degrade(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    if rng.random() < 0.25:  # vignetting, flare, cloud shadow
        light = 1 + rng.normal(0, 0.2, (3, 3, 1)) + rng.normal(0, 0.03, (3, 3, 3))
        spread = cv2.resize(light.astype(np.float32), (width, height))
        image = cv2.multiply(image, spread, dtype=cv2.CV_8U)
    if rng.random() < 0.2:
        image = degradations.haze(image, rng.uniform(0.15, 0.65), rng.uniform(150, 235))
    chance = rng.random()
    if chance < 0.13:
        image = degradations.motion_blur(image, int(rng.integers(3, 10)), rng.normal(0, 50))
    elif chance < 0.25:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.5))
    elif chance < 0.4:  # in-camera sharpening
        amount = rng.uniform(0.3, 1.5)
        image = cv2.addWeighted(image, 1 + amount, cv2.blur(image, (3, 3)), -amount, 0)
    if rng.random() < 0.17:
        image = degradations.dim(image, rng.uniform(0.2, 0.55), rng.uniform(0.5, 5), rng)
    elif rng.random() < 0.2:
        image = degradations.dim(image, 1, rng.uniform(1, 7), rng)
    if rng.random() < 0.25:
        image = degradations.jpeg(image, int(rng.integers(20, 80)))
    return image


def make_blind(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """The same view with nothing left to judge by: covered, misted over, black or mere noise."""
    height, width = image.shape[:2]
    kind = rng.integers(5)
    if kind == 0:  # a finger, a leaf or a cap, far too near to be sharp
        shade = 1 + rng.uniform(0.05, 0.35) * clouds(rng, 12, 16, rng.uniform(6, 30))
        image = cv2.convertScaleAbs(
            shade[..., None] * rng.uniform(10, 200) * rng.uniform(0.3, 1, 3)
        )
        image = cv2.resize(cv2.blur(image, (3, 3)), (width, height), interpolation=cv2.INTER_CUBIC)
    elif kind == 1:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(11, 30))
    elif kind == 2:
        image = cv2.convertScaleAbs(
            image, alpha=(gain := rng.uniform(0, 0.075)), beta=rng.uniform(0, 25)
        )
    elif kind == 3:
        image = degradations.haze(image, rng.uniform(0.985, 1), rng.uniform(60, 255))
    else:
        image = np.full_like(image, rng.integers(256))
    noise = log_uniform(rng, 0.3, 90 if kind == 4 else 7)
    noise = max(noise, 35 * gain) if kind == 2 else noise  # it drowns what little is left
    image = degradations.dim(image, 1, noise, rng)
    return degradations.jpeg(image, int(rng.integers(30, 90))) if rng.random() < 0.4 else image
