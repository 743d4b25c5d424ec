"""What the default PEN's output means, and the EM that is fitted to it."""

from __future__ import annotations

import math

from usv_obstacle_detection.detection.mixture import (
    NUMPY,
    Array,
    Backend,
    EmSettings,
    Mixture,
    softmax,
)

# Channels of the first output, which has one cell for each 4 x 4 pixels.
PRIORS, FEATURES, BLINDNESS, CHANNELS = slice(0, 4), slice(4, 8), 8, 9
LOG_UNIFORM = -4 * math.log(2)  # the four features lie in (-1, 1)
SETTINGS = EmSettings(
    iterations=2,
    fixed_priors=True,
    anchored_means=False,
    temper=0.5,
    clip=8.0,
    coupling=0.5,
    ridge=0.02,
    pseudo_count=4.0,
)


def compute_priors(output: Array, backend: Backend = NUMPY) -> Array:
    return softmax(output[..., PRIORS, :, :], backend.xp)


def fit_posterior(output: Array, backend: Backend = NUMPY) -> Array:
    priors = compute_priors(output, backend)
    mixture = Mixture(backend.xp.tanh(output[..., FEATURES, :, :]), SETTINGS, backend)
    return mixture.fit(priors, mixture.gaussians(priors), LOG_UNIFORM)[0]
