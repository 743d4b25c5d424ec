"""The part of the picture that the boat itself takes up."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from usv_obstacle_detection.core.boxes import as_rows
from usv_obstacle_detection.core.images import read_image
from usv_obstacle_detection.errors import InputError

ASPECT_TOLERANCE = 0.03


class Hull:
    """A mask image (a path or a bool array; white is hull), or a polygon of N x 2 (x, y).

    A polygon is in pixels or, if no number exceeds 1, in shares of the width and height.
    """

    def __init__(self, source: str | Path | ArrayLike) -> None:
        self._mask: np.ndarray | None = None
        self._drawn: tuple[object, np.ndarray] | None = None
        if isinstance(source, str | Path):
            grey = read_image(Path(source).expanduser(), cv2.IMREAD_GRAYSCALE)
            self._mask = grey > grey.max() // 2
        elif isinstance(source, np.ndarray) and source.dtype == bool and source.ndim == 2:
            self._mask = source
        else:
            self._polygon = as_rows(source, 2, "hull polygon")
            if len(self._polygon) < 3 or np.abs(self._polygon).max() > 1e5:
                raise InputError("hull polygon: needs three or more (x, y) points near the frame")
        if self._mask is not None and self._mask.all():
            raise InputError("the hull mask covers everything; white marks the hull")

    def cells(self, frame: tuple[int, int], grid: tuple[int, int]) -> np.ndarray:
        """The cells of a `grid` over a `frame` (both width, height) that the hull touches."""
        if self._drawn is None or self._drawn[0] != (frame, grid):
            covered = self._pixels(*frame).astype(np.float32)
            self._drawn = (frame, grid), cv2.resize(covered, grid, interpolation=cv2.INTER_AREA) > 0
        return self._drawn[1]

    def _pixels(self, width: int, height: int) -> np.ndarray:
        if self._mask is not None:
            rows, columns = self._mask.shape
            if abs(columns * height / (rows * width) - 1) > ASPECT_TOLERANCE:
                raise InputError(
                    f"the hull mask is {columns}x{rows}, "
                    f"another shape than the {width}x{height} frame"
                )
            return self._mask
        scale = (width, height) if self._polygon.max() <= 1 else (1, 1)
        canvas = np.zeros((height, width), np.uint8)
        cv2.fillPoly(canvas, [(self._polygon * scale).round().astype(np.int32)], (1,))
        if not canvas.any():
            raise InputError(f"the hull polygon lies outside the {width}x{height} frame")
        return canvas
