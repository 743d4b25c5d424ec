"""Fitting the boxes' scores, so that 8 in 10 of those scored 0.8 are real."""

from __future__ import annotations

from dataclasses import replace

from rich.progress import track
from sklearn.linear_model import LogisticRegression

from usv_obstacle_detection.datasets.sites import Site
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.detection.weights import Weights
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.evaluation.box_checks import judge_boxes

MIN_EACH = 10


def calibrate(weights: Weights, sites: list[Site]) -> Weights:
    """`sites` must be frames that the network was not trained on."""
    frames = track((frame for site in sites for frame in site), "Calibrating", sum(map(len, sites)))
    evidence, _, real = judge_boxes(frames, ObstacleDetector(weights=weights, device="cpu"))
    if min(real.sum(), (1 - real).sum()) < MIN_EACH:
        raise InputError(
            f"calibration needs frames that give {MIN_EACH} real and {MIN_EACH} false boxes"
        )
    model = LogisticRegression(C=10, fit_intercept=False, max_iter=1000).fit(evidence, real)
    return replace(weights, score_weights=tuple(model.coef_[0].round(4).tolist()))
