"""Ways to spoil a picture: the robustness table measures them, and training varies them."""

from __future__ import annotations

import cv2
import numpy as np

from usv_obstacle_detection.core.images import encode_jpeg


def dim(image: np.ndarray, gain: float, noise: float, rng: np.random.Generator) -> np.ndarray:
    grain = np.empty(image.shape, np.float32)
    cv2.setRNGSeed(int(rng.integers(2**31)))
    cv2.randn(grain.reshape(len(grain), -1), np.zeros(1), np.ones(1))
    return cv2.addWeighted(image, gain, grain, noise, 0, dtype=cv2.CV_8U)


def haze(image: np.ndarray, share: float, grey: float) -> np.ndarray:
    return cv2.convertScaleAbs(image, alpha=1 - share, beta=share * grey)


def motion_blur(image: np.ndarray, pixels: int, degrees: float = 0) -> np.ndarray:
    side = pixels | 1
    streak = np.zeros((side, side), np.float32)
    streak[side // 2, :pixels] = 1
    turn = cv2.getRotationMatrix2D((side // 2, side // 2), degrees, 1)
    kernel = cv2.warpAffine(streak, turn, (side, side))
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def jpeg(image: np.ndarray, quality: int) -> np.ndarray:
    packed = np.frombuffer(encode_jpeg(image, quality), np.uint8)
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
