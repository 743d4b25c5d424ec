"""What many pictures tell: the mean tilt is the camera's mounting, and its spread the sea state."""

from __future__ import annotations

import math

import numpy as np

from usv_obstacle_detection.geometry.horizon import Estimate

MEMORY = 60.0  # seconds
SETTLING = 2.5  # seconds, about a wave's period, in which the record takes over from the settings
MAX_TRUST = 0.9  # the rest stays with the settings, for the wake that is yet to come
DRIFT = 3.0  # seconds; the shore's slower motion in the picture is our own way, not the waves
FORGETTING = 10.0  # seconds in which pictures that do not fit wear the record down
MOUNTING_DEVIATION = np.tan(np.radians([3.0, 2.0]))  # of the typed pitch and roll
SIGMAS = 3.0
TILT_SLACK = np.tan(np.radians(0.7))  # on each bound, for what a short record has not met


class TiltRecord:
    """Running means of tangents, against the typed mounting. Pairs are pitch and roll."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._means = np.zeros(8)
        self._turned, self._drift = np.zeros((2, 2))

    def add(
        self, seconds: float, estimate: Estimate, turn: np.ndarray, below: float, above: float
    ) -> None:
        """`turn` is the change of tilt since the last frame, which is surer than either tilt."""
        self._seconds = min(self._seconds + seconds, MEMORY)
        kept = math.exp(-seconds / DRIFT)
        self._turned = kept * self._turned + turn
        self._drift = kept * self._drift + (1 - kept) * self._turned  # what a passing bank adds
        sway = self._turned - self._drift
        sample = np.concatenate([estimate.tilt, sway**2, estimate.deviation, [below, above]])
        self._means += (sample - self._means) * seconds / self._seconds
        # A sea that gets up counts within seconds; one that calms takes the whole memory.
        self._means[2:4] += (sway**2 - self._means[2:4]).clip(0) * min(1, seconds / DRIFT)

    def forget(self, seconds: float) -> None:
        self._seconds *= math.exp(-seconds / FORGETTING)

    @property
    def trust(self) -> float:
        return MAX_TRUST * (1 - math.exp(-((self._seconds / SETTLING) ** 2)))

    @property
    def mounting(self) -> np.ndarray:
        """The likeliest tilt at rest."""
        share = MOUNTING_DEVIATION**2 / (MOUNTING_DEVIATION**2 + self._means[4:6] ** 2)
        return share * self._means[:2]

    @property
    def swing(self) -> np.ndarray:
        """How far the waves tilt the boat, at most."""
        return SIGMAS * np.sqrt(self._means[2:4]) + TILT_SLACK

    @property
    def highest_pitch(self) -> float:
        """A bound on the pitch at rest. Only the sky can prove it less than was typed."""
        below, above = self._means[6:]
        return min(above, max(0, 2 * below))

    @property
    def gap(self) -> float:
        """The usual height of the lowest land."""
        return self._means[7] - self._means[6]
