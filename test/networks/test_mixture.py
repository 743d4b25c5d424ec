import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal

from usv_obstacle_detection.detection import pen_em
from usv_obstacle_detection.detection.mixture import NEIGHBOURS, EmSettings, Mixture
from usv_obstacle_detection.training.loss import TORCH


def algorithm_1(y, pi, uniform, iterations, ridge):
    """Liu et al.'s equations 5 to 10, pixel by pixel. y is H x W x 5 and pi H x W x 4."""
    pixels = list(np.ndindex(y.shape[:2]))

    def around(field):
        result = np.zeros_like(field)
        for r, c in pixels:
            for dr, dc in np.ndindex(3, 3):
                near = np.clip([r + dr - 1, c + dc - 1], 0, np.array(y.shape[:2]) - 1)
                result[r, c] += NEIGHBOURS[dr, dc] * field[tuple(near)]
        return result

    def moments(w):
        mean = sum(w[i] * y[i] for i in pixels) / w.sum()
        return mean, sum(
            w[i] * np.outer(y[i] - mean, y[i] - mean) for i in pixels
        ) / w.sum() + ridge * np.eye(5)

    def unit(field):
        return field / field.sum(axis=2, keepdims=True)

    first = theta = [moments(pi[..., k]) for k in range(3)]
    for _ in range(iterations):
        p = unit(
            np.dstack([*[multivariate_normal(*gaussian).pdf(y) for gaussian in theta], uniform])
            * pi
        )
        s, q = unit(pi * around(pi)), unit(p * around(p))
        s_hat, q_hat = s + around(s), q + around(q)
        pi, before, theta = (s_hat + q_hat) / 4, pi, []
        for k, (first_mean, first_covariance) in enumerate(first):
            mean, covariance = moments(q_hat[..., k])
            new, old = np.linalg.inv(covariance), np.linalg.inv(first_covariance)
            theta.append((np.linalg.inv(new + old) @ (new @ mean + old @ first_mean), covariance))
        if np.abs(pi - before).mean() < 0.01:
            break
    return q_hat


@pytest.mark.parametrize(("seed", "iterations"), [(0, 1), (1, 3), (2, 10)])
def test_the_em_is_the_papers(seed, iterations):
    rng = np.random.default_rng(seed)
    bands = np.repeat(np.arange(3), 4)[:, None] * np.ones((1, 9), int)
    y = rng.normal(0, 0.15, (12, 9, 5)) + rng.random((3, 5))[bands]
    pi = rng.dirichlet(np.ones(4), (12, 9)) * 0.6 + 0.4 * np.eye(4)[bands]
    mixture = Mixture(y.transpose(2, 0, 1), EmSettings(iterations=iterations))
    priors = pi.transpose(2, 0, 1)
    q, _ = mixture.fit(priors, mixture.gaussians(priors), np.log(priors[3]))
    assert 2 * q.transpose(1, 2, 0) == pytest.approx(
        algorithm_1(y, pi, pi[..., 3], iterations, 1e-4), abs=1e-4
    )


def test_training_sees_the_same_em_as_detection():
    output = np.random.default_rng(0).normal(0, 2, (2, pen_em.CHANNELS, 12, 16)).astype(np.float32)
    batch = pen_em.fit_posterior(torch.from_numpy(output), TORCH).numpy()
    assert batch == pytest.approx(np.array([pen_em.fit_posterior(one) for one in output]), abs=1e-4)
