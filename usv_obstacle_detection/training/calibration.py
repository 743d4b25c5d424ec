"""Fitting the boxes' scores, so that 8 in 10 of those scored 0.8 are real."""

from __future__ import annotations

import logging
from dataclasses import replace

import numpy as np
from rich.progress import track
from sklearn.linear_model import LogisticRegression

from usv_obstacle_detection.core.images import resize
from usv_obstacle_detection.datasets.sites import Site
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.detection.preparation import network_size
from usv_obstacle_detection.detection.segmenter import PenEm
from usv_obstacle_detection.detection.weights import Weights
from usv_obstacle_detection.evaluation.box_checks import judge_realness, judge_things
from usv_obstacle_detection.training.examples import Example

MIN_EACH = 10
BOX_WEIGHT = 10.0  # against the penalty on the fit's weights
log = logging.getLogger(__name__)


def _fit(evidence: list[np.ndarray], real: list[np.ndarray]) -> tuple[float, ...]:
    """No weights, which leaves the scores uncalibrated, if there are too few boxes to judge."""
    rows, truth = np.vstack(evidence), np.concatenate(real)
    rows, truth = rows[~np.isnan(truth)], truth[~np.isnan(truth)]
    if min(truth.sum(), (1 - truth).sum()) < MIN_EACH:
        log.warning(
            "Calibration needs %d real and %d false boxes; some scores stay raw", MIN_EACH, MIN_EACH
        )
        return ()
    # Not by the penalty's own parameter: that is `C` before scikit-learn 1.10, and `alpha` since.
    model = LogisticRegression(fit_intercept=False, max_iter=1000)
    model.fit(rows, truth, sample_weight=np.full(len(truth), BOX_WEIGHT))
    return tuple(model.coef_[0].round(4).tolist())


def calibrate(weights: Weights, sites: list[Site], held_out: list[Example]) -> Weights:
    """On frames that the network was not trained on."""
    frames = [Example(image, labels) for site in sites for image, labels in site] + held_out
    if weights.finds_things:
        detector = ObstacleDetector(weights=replace(weights, thing_weights=()), device="cpu")
        assert isinstance(detector.segment, PenEm)
        evidence, real = [], []
        for frame in track(frames, "Calibrating things"):
            small = resize(
                frame.image, network_size(frame.image.shape[1], len(frame.image), looks_twice=True)
            )
            if answer := detector.segment(frame.image, small):
                evidence.append(answer.evidence)
                real.append(judge_things(answer.things.xyxy, frame.labels, frame.things.xyxy))
        weights = replace(weights, thing_weights=_fit(evidence, real))
    detector = ObstacleDetector(weights=weights, device="cpu")
    evidence = []
    real = []
    for frame in track(frames, "Calibrating patches"):
        if len((scene := detector(frame.image)).score_evidence):
            evidence.append(scene.score_evidence)
            real.append(judge_realness(scene, frame.labels)[~scene.is_thing])
    return replace(weights, score_weights=_fit(evidence, real) if real else ())
