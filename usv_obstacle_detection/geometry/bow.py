"""Telling the user when their own bow is what closes the way."""

from __future__ import annotations

import math

import numpy as np

from usv_obstacle_detection.core.scene import SeaEdge

PATIENCE = 2.0  # seconds
HINT = "the own bow seems to block the way; make a hull_mask with `usv-detect hull`"


class BowWatch:
    def __init__(self) -> None:
        self._since = math.inf

    def hint(self, time: float, edge: SeaEdge, xyxy: np.ndarray) -> str:
        """HINT once something has long sat in the middle of the frame's foot, else ""."""
        third, at_foot = edge.width // 3, xyxy[xyxy[:, 3] >= edge.height - 1]
        boxed = ((at_foot[:, 0] < 2 * third) & (at_foot[:, 2] > third)).any()
        dry = edge.rows >= edge.height  # where the bow reaches the horizon, it passes for shore
        seen = boxed or (dry[edge.width // 2] and not dry.all())
        self._since = min(self._since, time) if seen else math.inf
        return HINT if time - self._since >= PATIENCE else ""
