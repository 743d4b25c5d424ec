"""Many constant-velocity Kalman filters at once, one for each thing and coordinate."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Filters(NamedTuple):
    """Each array is things x coordinates."""

    value: np.ndarray
    rate: np.ndarray
    variance: np.ndarray
    covariance: np.ndarray  # of value and rate
    rate_variance: np.ndarray

    def predict(self, seconds: float, process_noise: np.ndarray) -> Filters:
        """`process_noise` is the spectral density of the acceleration."""
        t, gained = seconds, process_noise * seconds
        return Filters(
            self.value + t * self.rate,
            self.rate,
            self.variance + t * (2 * self.covariance + t * (self.rate_variance + gained / 3)),
            self.covariance + t * (self.rate_variance + gained / 2),
            self.rate_variance + gained,
        )

    def correct(self, measured: np.ndarray, noise: np.ndarray) -> Filters:
        """`noise` is each measurement's variance."""
        total, innovation = self.variance + noise, measured - self.value
        gain, rate_gain = self.variance / total, self.covariance / total
        return Filters(
            self.value + gain * innovation,
            self.rate + rate_gain * innovation,
            gain * noise,
            rate_gain * noise,
            self.rate_variance - rate_gain * self.covariance,
        )
