"""The five methods of Liu et al. 2021, as settings of the one EM. See docs/paper.md."""

from __future__ import annotations

import cv2
import numpy as np

from usv_obstacle_detection.core.labels import OBSTACLE, SKY, WATER
from usv_obstacle_detection.detection.mixture import (
    OUTLIER,
    TINY,
    EmSettings,
    Gaussians,
    Mixture,
    softmax,
)
from usv_obstacle_detection.detection.runners import Runner
from usv_obstacle_detection.detection.segmenter import Segmentation

PEN_METHODS = ("pen-ssm", "pen-ssm-p", "pen-ssm-u")
SSM_METHODS = ("ssm", "ssm-s")
SIDE = 64
OUTLIER_PRIOR = 7.9e-15
# The paper measures features in pixels and 0-255 colours; here each runs from 0 to 1. A density
# of the paper's is this many times larger in our units.
VOLUME = SIDE**2 * 255.0**3
FRESH_SHARE = 0.4  # of a fresh start in the Gaussians that `ssm` carries over


def make_thumbnail(bgr: np.ndarray) -> np.ndarray:
    return cv2.resize(bgr, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def pixel_features(small: np.ndarray) -> np.ndarray:
    """The paper's y = (x, y, three colours), each from 0 to 1."""
    y, x = (np.indices(small.shape[:2]) + 0.5) / SIDE
    return np.concatenate([[x, y], small.transpose(2, 0, 1) / 255])


def _bands() -> np.ndarray:
    """Section 3.1: the rows that SSM takes for sky, middle and water."""
    bands = np.zeros((3, SIDE, SIDE))
    for label, (top, bottom) in {SKY: (0, 0.2), OBSTACLE: (0.2, 0.4), WATER: (0.6, 1)}.items():
        bands[label, round(top * SIDE) : round(bottom * SIDE)] = 1
    return bands


def flat_priors(outlier: float) -> np.ndarray:
    """Equation 2."""
    return np.ones((4, SIDE, SIDE)) * np.array([*[(1 - outlier) / 3] * 3, outlier])[:, None, None]


class PaperMethod:
    def __init__(self, method: str, runner: Runner | None) -> None:
        self._method, self._runner = method, runner
        self._carried: Gaussians | None = None

    def __call__(self, _frame: np.ndarray, bgr: np.ndarray) -> Segmentation:
        small = make_thumbnail(bgr)
        mixture = Mixture(pixel_features(small), EmSettings())
        # The uniform density is one over the features' volume. The paper's 1 / (W x H) is so much
        # larger than any Gaussian's that outliers would flood the water, a ring in each iteration.
        priors, log_uniform = flat_priors(OUTLIER_PRIOR), 0.0
        if self._runner is None:
            start = self._carry_into(mixture.gaussians(_bands()))
        else:
            estimated = softmax(self._runner(small)[0].astype(float))
            start = mixture.gaussians(estimated)
            if self._method != "pen-ssm-p":
                priors = estimated
            log_uniform = 0.0 if self._method == "pen-ssm-u" else np.log(estimated[OUTLIER] + TINY)
        q, fitted = mixture.fit(priors, start, log_uniform)
        if self._method == "ssm":
            self._carried = fitted
        logs = np.log(q + TINY)  # section 3.2 takes the likeliest component
        solid = np.maximum(logs[OBSTACLE], logs[OUTLIER])
        return Segmentation(
            np.array([logs[WATER] - np.maximum(solid, logs[SKY]), logs[SKY] - solid], np.float32)
        )

    def _carry_into(self, fresh: Gaussians) -> Gaussians:
        """Merge the last frame's Gaussians with fresh ones, by matching moments."""
        if self._carried is None:
            return fresh
        share, apart = FRESH_SHARE, fresh.means - self._carried.means
        spread = share * fresh.covariances + (1 - share) * self._carried.covariances
        between = share * (1 - share) * apart * apart.swapaxes(-1, -2)
        return Gaussians(self._carried.means + share * apart, spread + between)
