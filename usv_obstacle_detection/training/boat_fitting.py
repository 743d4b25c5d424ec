"""Fitting and scoring a boat model on frames where person and boat were both found."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import QuantileRegressor
from sklearn.mixture import GaussianMixture

from usv_obstacle_detection.boats import boat_model
from usv_obstacle_detection.boats.boat_model import BoatModel
from usv_obstacle_detection.boats.persons import (
    FEATURES,
    compute_side_features,
    diagonals,
    match_carriers,
)
from usv_obstacle_detection.core.boxes import box_centres
from usv_obstacle_detection.core.detections import BOAT, PERSON, parse_name
from usv_obstacle_detection.core.intervals import coverage, shared_length
from usv_obstacle_detection.datasets.box_files import BoxRecord
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.evaluation.figures import round_figures

MIN_PAIRS, MAX_PAIRS = 50, 6000  # more than the latter are thinned evenly
PAIRS_A_SCALE = 30  # a scale with fewer borrows the pairs nearest in size
MIN_DIAGONAL = 10  # pixels
# A board is shorter than a boat, so it counts for less, and `confidence` is set on boats alone.
BOARDS, BOARD_WEIGHT = ("surfboard", "paddleboard"), 0.35
WHOLE = 0.95  # share of a boat that an interval must hold


class Paired(NamedTuple):
    frame: BoxRecord
    persons: np.ndarray  # all of the frame's
    carried: np.ndarray  # indices of those with a boat
    boats: np.ndarray  # theirs
    kinds: np.ndarray  # the boats' class names as given


def pair_up(frames: list[BoxRecord]) -> list[Paired]:
    result = []
    for frame in frames:
        classes = np.array([parse_name(name)[0] for name in frame.boxes.classes], str)
        persons, boats = frame.boxes.xyxy[classes == PERSON], frame.boxes.xyxy[classes == BOAT]
        carrier = match_carriers(persons, boats)
        if len(carried := np.flatnonzero((carrier >= 0) & (diagonals(persons) >= MIN_DIAGONAL))):
            kinds = frame.boxes.classes[classes == BOAT][carrier[carried]]
            result.append(Paired(frame, persons, carried, boats[carrier[carried]], kinds))
    return result


def _quantile_weights(
    features: np.ndarray, reaches: np.ndarray, quantile: float, counts: np.ndarray | None = None
) -> np.ndarray:
    """The penalty holds a feature that few pairs show near the overall quantile."""
    logs = np.log(reaches.clip(0.05)).ravel()
    overall = np.quantile(logs, quantile)
    model = QuantileRegressor(
        quantile=quantile, alpha=1 / len(logs), fit_intercept=False, solver="highs-ipm"
    )
    weights = model.fit(
        features.reshape(-1, FEATURES), logs - overall, None if counts is None else counts.repeat(2)
    ).coef_
    weights[:6] += overall  # the aspect's hats sum to one
    return weights


def _stretches_needed(guessed: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """For each pair, the least factor on the guessed reaches that holds the whole boat."""
    length = reaches.sum(axis=1, keepdims=True)
    one_end = (reaches - (1 - WHOLE) * length) / guessed
    return np.maximum(one_end.max(axis=1), WHOLE * length[:, 0] / guessed.sum(axis=1))


def _corner_gaussians(
    persons: np.ndarray, boats: np.ndarray, image_diagonals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Section 4.3: for each scale and corner, the larger component of a mixture of two."""
    corners = (boats.reshape(-1, 2, 2) - box_centres(persons)[:, None]) / image_diagonals[
        :, None, None
    ]
    share = diagonals(persons) / image_diagonals
    indices, edges = boat_model.scale_indices(persons, image_diagonals), boat_model.SCALE_EDGES
    means, covariances = [], []
    for index, middle in enumerate(np.append(edges, edges[-1] * 2**0.5) / 2**0.25):
        own = corners[indices == index]
        if len(own) < PAIRS_A_SCALE:
            nearest = np.argsort(np.abs(np.log(share / middle)))[:PAIRS_A_SCALE]
            own = corners[nearest] * (middle / share[nearest])[:, None, None]
        for corner in own.transpose(1, 0, 2):
            mixture = GaussianMixture(2, reg_covar=1e-8, random_state=0).fit(corner)
            means.append(mixture.means_[mixture.weights_.argmax()])
            covariances.append(mixture.covariances_[mixture.weights_.argmax()])
    return np.reshape(means, (-1, 2, 2)), np.reshape(covariances, (-1, 2, 2, 2))


def fit(pairs: list[Paired]) -> BoatModel:
    count = sum(len(pair.boats) for pair in pairs)
    if count < MIN_PAIRS:
        raise InputError(f"found {count} persons on a detected boat; a fit needs {MIN_PAIRS}")
    pairs = pairs[:: -(-count // MAX_PAIRS)]
    persons = np.vstack([p.persons[p.carried] for p in pairs])
    boats = np.vstack([p.boats for p in pairs])
    features = np.vstack([compute_side_features(p.persons)[p.carried] for p in pairs])
    images = np.concatenate([[np.hypot(*p.frame.size)] * len(p.boats) for p in pairs])
    diagonal = diagonals(persons)[:, None]
    reaches = (boats[:, ::2] - box_centres(persons)[:, :1]) * [-1, 1] / diagonal
    top, bottom = ((boats[:, 1::2] - persons[:, 3:]) / diagonal).T

    boards = np.isin(np.concatenate([p.kinds for p in pairs]), BOARDS)
    boards &= np.count_nonzero(~boards) >= MIN_PAIRS  # with too few boats, boards must stand in
    counts = np.where(boards, BOARD_WEIGHT, 1)

    # Each half of the pairs sets the stretch for a fit that has not seen it.
    first = np.arange(len(persons)) < len(persons) / 2
    needed = np.empty(len(persons))
    for half in (first, ~first):
        weights = _quantile_weights(features[~half], reaches[~half], 0.9, counts[~half])
        needed[half] = _stretches_needed(np.exp(features[half] @ weights), reaches[half])
    return BoatModel(
        _quantile_weights(features, reaches, 0.55),
        _quantile_weights(features, reaches, 0.9, counts),
        np.quantile(needed[~boards], boat_model.CONFIDENCES),
        np.array([np.median(top), np.median(bottom), np.quantile(bottom, 0.75)]),
        *_corner_gaussians(persons, boats, images),
    )


def _figures(
    pairs: list[Paired], likely: list[np.ndarray], kept: list[np.ndarray]
) -> dict[str, float]:
    """`likely` and `kept` hold the x intervals for each frame's carried persons."""
    true = np.vstack([pair.boats[:, ::2] for pair in pairs])
    kinds = np.concatenate([pair.kinds for pair in pairs])
    guess = np.vstack([x.clip(0, p.frame.size[0]) for p, x in zip(pairs, likely, strict=True)])
    shared, length = shared_length(true, guess), np.diff(true)[:, 0]
    whole = shared_length(true, np.vstack(kept)) >= WHOLE * length
    covers = {
        "truth": [pair.boats[:, ::2] for pair in pairs],
        "hallucination": likely,
        "person": [pair.persons[pair.carried, ::2] for pair in pairs],
    }
    figures = {
        "iou_1d": np.mean(shared / (length + np.diff(guess)[:, 0] - shared)),
        **{
            f"cov_1d_{name}": np.mean(list(map(coverage, spans, (p.frame.size[0] for p in pairs))))
            for name, spans in covers.items()
        },
        "whole_boat": whole.mean(),
        **{f"whole_{kind}_alone": whole[kinds == kind].mean() for kind in np.unique(kinds)},
        "width": np.median(np.diff(np.vstack(kept))[:, 0] / length),
    }
    return round_figures(figures)


def score(model: BoatModel, pairs: list[Paired]) -> dict[str, dict[str, float]]:
    """Section 5's figures and the keep-out's, for our model and for the paper's."""
    if not pairs:
        raise InputError("found no person on a detected boat to score on")
    ours = [(model.hallucinate(p.persons), p.carried) for p in pairs]
    paper = [
        model.hallucinate_as_published(p.persons[p.carried], p.frame.size)[:, ::2] for p in pairs
    ]
    likely, kept = [b.xyxy[i, ::2] for b, i in ours], [b.keep_out[i] for b, i in ours]
    return {"ours": _figures(pairs, likely, kept), "paper": _figures(pairs, paper, paper)}
