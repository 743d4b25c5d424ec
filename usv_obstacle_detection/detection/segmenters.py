"""The default method: from a frame at working size to log-odds of water and sky."""

from __future__ import annotations

from typing import Protocol

import cv2
import numpy as np

from usv_obstacle_detection.detection import pen_em
from usv_obstacle_detection.detection.hysteresis import apply_hysteresis
from usv_obstacle_detection.detection.mixture import to_log_odds
from usv_obstacle_detection.detection.preparation import stretch_contrast
from usv_obstacle_detection.detection.runners import Runner


class Segmenter(Protocol):
    def __call__(self, bgr: np.ndarray) -> np.ndarray | None:
        """2 x rows x columns on any grid, as `log_odds` gives them; None if blind."""


class PenEm:
    """With `em` off, the PEN's priors as they are."""

    def __init__(self, runner: Runner, em: bool) -> None:
        self._runner, self._predict = (
            runner,
            pen_em.fit_posterior if em else pen_em.compute_priors,
        )

    def __call__(self, bgr: np.ndarray) -> np.ndarray | None:
        # Many cameras and codecs leave a dark line along the border.
        framed = cv2.copyMakeBorder(bgr[2:-2, 2:-2], 2, 2, 2, 2, cv2.BORDER_REPLICATE)
        output = self._runner(stretch_contrast(framed))
        if cv2.mean(output[pen_em.BLINDNESS])[0] > 0:
            return None
        odds = to_log_odds(self._predict(output))
        odds[0] = apply_hysteresis(odds[0])
        return odds
