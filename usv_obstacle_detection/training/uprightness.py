"""Fitting the test for a picture that is upside down."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from rich.progress import track
from sklearn.linear_model import LogisticRegression

from usv_obstacle_detection.core.images import read_image, resize
from usv_obstacle_detection.detection.preparation import network_size, stretch_contrast
from usv_obstacle_detection.detection.runners import OnnxRunner
from usv_obstacle_detection.detection.uprightness import CONTEXT
from usv_obstacle_detection.detection.weights import Weights

FRAME_WEIGHT = 0.3  # against the penalty; so a fit on few frames seldom objects to any


def fit_uprightness(weights: Weights, frames: list[Path]) -> Weights:
    """On upright `frames`, each as it is and turned."""
    runner, contexts = OnnxRunner(weights, None), []
    for bgr in map(read_image, track(frames, "Learning which way is up")):
        small = stretch_contrast(resize(bgr, network_size(bgr.shape[1], len(bgr), True)))
        contexts += [runner(view)[CONTEXT].ravel() for view in (small, cv2.flip(small, -1))]
    model = LogisticRegression(max_iter=1000)
    model.fit(contexts, [1, 0] * len(frames), np.full(len(contexts), FRAME_WEIGHT))
    fit = np.append(model.intercept_, model.coef_).astype(float)
    return replace(weights, upright_weights=tuple(fit.round(4).tolist()))
