"""The spatially constrained mixture model and its EM (Liu et al. 2021, section 3).

Components are obstacle, water and sky, each a Gaussian, and a uniform one for outliers. Arrays
are `... x channels x H x W`. The code runs on NumPy arrays and, to train the PEN through it, on
batches of torch tensors: `Backend` holds all that differs.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from usv_obstacle_detection.core.labels import OBSTACLE, SKY, WATER

Array = Any  # np.ndarray or torch.Tensor
OUTLIER = 3
TINY = 1e-20
# The paper's lambda: a 3 x 3 Gaussian without its centre.
NEIGHBOURS = np.array([[1, 2, 1], [2, 0, 2], [1, 2, 1]], np.float32) / 12


class Backend(NamedTuple):
    xp: Any  # the numpy or torch module
    neighbours: Callable[[Array], Array]  # each channel convolved with NEIGHBOURS
    invert: Callable[[Array], tuple[Array, Array]]  # covariances -> inverses, log-determinants


def _neighbours(maps: np.ndarray) -> np.ndarray:
    result = np.empty(maps.shape, maps.dtype)
    for source, target in zip(maps, result, strict=True):
        cv2.filter2D(source, -1, NEIGHBOURS, target, borderType=cv2.BORDER_REPLICATE)
    return result


def _invert(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Once the network has emptied the cache, NumPy's own take twice as long on so few."""
    inverses, volumes = np.empty_like(matrices), np.empty(len(matrices), matrices.dtype)
    for index, matrix in enumerate(matrices.astype(float)):
        inverses[index], volumes[index] = cv2.invert(matrix)[1], math.log(cv2.determinant(matrix))
    return inverses, volumes


NUMPY = Backend(np, _neighbours, _invert)


@dataclass(frozen=True)
class EmSettings:
    """The defaults are the paper's Algorithm 1."""

    iterations: int = 10
    tolerance: float = 0.01  # mean change of the priors at which the EM stops
    fixed_priors: bool = False  # keep the PEN's priors, and with them drop the smoothing of q
    anchored_means: bool = True  # pull the means towards the first ones
    temper: float = 1.0  # weight of the log-likelihood
    clip: float = 700.0  # how far a log-likelihood may lie below the best
    coupling: float = 1.0  # power of the neighbours' posterior
    ridge: float = 1e-4  # added to variances, so that a flat region has an inverse
    pseudo_count: float = 1e-6  # pixels' worth of a broad Gaussian, so that a region may be absent


class Gaussians(NamedTuple):
    means: Array  # ... x 3 x D x 1
    covariances: Array  # ... x 3 x D x D


@cache
def _pairs(terms: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The index pairs i <= j, and the square table of their places in that list."""
    first, second = np.triu_indices(terms)
    place = np.zeros((terms, terms), int)
    place[first, second] = place[second, first] = np.arange(len(first))
    return first, second, place


def normalise(weights: Array, axis: int = -3) -> Array:
    return weights / (weights.sum(axis, keepdims=True) + TINY)


def softmax(logits: Array, xp: Any = np, axis: int = -3) -> Array:
    return normalise(xp.exp(logits - xp.amax(logits, axis, keepdims=True)), axis)


class Mixture:
    """The mixture over one frame's features (or a batch's)."""

    def __init__(self, features: Array, settings: EmSettings, backend: Backend = NUMPY) -> None:
        self._settings, self._backend, xp = settings, backend, backend.xp
        *batch, dimensions, rows, columns = features.shape
        self._grid = (*batch, -1, rows, columns)
        y = features.reshape(*batch, dimensions, -1)
        ones = xp.ones_like(y[..., :1, :])
        # Given all products of (1, y), moments and log-densities are one matrix product each.
        squares = (y[..., i : i + 1, :] * y[..., i:, :] for i in range(dimensions))
        self._products = xp.concatenate([ones, y, *squares], -2)
        self._ones = ones.reshape(self._grid)
        self._first, self._second, self._place = _pairs(dimensions + 1)
        self._identity = xp.diag(ones.reshape(-1)[: dimensions + 1])

    def gaussians(self, weights: Array) -> Gaussians:
        """Weighted means and covariances: equations 5 and 6."""
        columns = weights.reshape(*weights.shape[:-2], -1, 1)[..., :3, :, :]
        sums = (self._products[..., None, :, :] @ columns)[..., self._place, 0]
        sums = sums + self._settings.pseudo_count * self._identity
        moments = sums / sums[..., :1, :1]
        means = moments[..., 1:, :1]
        spread = moments[..., 1:, 1:] - means * means.swapaxes(-1, -2)
        return Gaussians(means, spread + self._settings.ridge * self._identity[1:, 1:])

    def posterior(self, gaussians: Gaussians, priors: Array, log_uniform: Array) -> Array:
        """Equation 7."""
        xp, settings = self._backend.xp, self._settings
        centring = self._identity[1:] - gaussians.means * self._identity[:1]
        inverses, volumes = self._backend.invert(gaussians.covariances)
        form = centring.swapaxes(-1, -2) @ inverses @ centring
        form[..., 0, 0] += volumes + inverses.shape[-1] * math.log(math.tau)
        weights = (form * (0.5 * self._identity - 1))[..., self._first, self._second]
        logs = (weights @ self._products).reshape(self._grid)
        logs = xp.concatenate([logs, self._ones * log_uniform], -3)
        logs = (logs - xp.amax(logs, -3)[..., None, :, :]).clip(-settings.clip, 0)
        return normalise(priors * xp.exp(settings.temper * logs))

    def fit(self, priors: Array, start: Gaussians, log_uniform: Array) -> tuple[Array, Gaussians]:
        """Algorithm 1: the smoothed posterior, and the Gaussians that gave it."""
        settings, neighbours, gaussians = self._settings, self._backend.neighbours, start
        for remaining in reversed(range(settings.iterations)):
            p = self.posterior(gaussians, priors, log_uniform)
            q = normalise(p * (neighbours(p) + TINY) ** settings.coupling)  # equation 9
            if not settings.fixed_priors:
                s = normalise(priors * neighbours(priors))
                q = (q + neighbours(q)) / 2
                previous, priors = priors, (s + neighbours(s)) / 4 + q / 2  # equation 10
                if abs(priors - previous).mean() < settings.tolerance:
                    break
            if remaining:
                gaussians = self.gaussians(q)
                if settings.anchored_means:
                    gaussians = self._anchor(gaussians, start)
        return q, gaussians

    def _anchor(self, fitted: Gaussians, start: Gaussians) -> Gaussians:
        """The mean of equation 10, between the fitted and the first one."""
        linalg = self._backend.xp.linalg
        new, old = linalg.inv(fitted.covariances), linalg.inv(start.covariances)
        means = linalg.solve(new + old, new @ fitted.means + old @ start.means)
        return Gaussians(means, fitted.covariances)


def to_log_odds(probabilities: Array, xp: Any = np) -> Array:
    """Two maps: of water against all else, and of sky against obstacle. Outliers are obstacles."""
    solid = probabilities[..., OBSTACLE, :, :] + probabilities[..., OUTLIER, :, :] + TINY
    water, sky = probabilities[..., WATER, :, :] + TINY, probabilities[..., SKY, :, :] + TINY
    return xp.stack([xp.log(water) - xp.log(solid + sky), xp.log(sky) - xp.log(solid)], -3)
