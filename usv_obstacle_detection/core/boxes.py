"""Boxes as arrays: N x 4 of (x1, y1, x2, y2) in pixels, with x2 and y2 just past the last pixel."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from usv_obstacle_detection.errors import InputError

MAX_BOXES = 1000  # in one frame


def as_rows(values: ArrayLike, columns: int, name: str) -> np.ndarray:
    """An N x `columns` array of floats, none of them NaN."""
    try:
        rows = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: expected N x {columns} numbers ({error})") from error
    if rows.size and (rows.ndim != 2 or rows.shape[1] != columns):
        raise InputError(f"{name}: expected N x {columns} numbers, got shape {rows.shape}")
    if np.isnan(rows).any():
        raise InputError(f"{name}: holds NaN")
    return rows.reshape(-1, columns)


def check_boxes(xyxy: np.ndarray, name: str) -> None:
    if len(xyxy) > MAX_BOXES:
        raise InputError(
            f"{name}: {len(xyxy)} boxes in one frame are over the limit of {MAX_BOXES}"
        )
    if not np.isfinite(xyxy).all() or (box_sizes(xyxy) < 0).any():
        raise InputError(f"{name}: expected finite (x1, y1, x2, y2) with x1 <= x2 and y1 <= y2")


def box_sizes(xyxy: np.ndarray) -> np.ndarray:
    return xyxy[..., 2:] - xyxy[..., :2]


def box_centres(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[..., 2:] + xyxy[..., :2]) / 2


def box_intersections(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The area shared by each box of `a` (rows) and each of `b` (columns)."""
    rows, columns = a.T[..., None], b.T[:, None]
    sides = np.maximum(np.minimum(rows[2:], columns[2:]) - np.maximum(rows[:2], columns[:2]), 0)
    return sides[0] * sides[1]


def box_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    shared = box_intersections(a, b)
    return shared / (
        box_sizes(a).prod(axis=1)[:, None] + box_sizes(b).prod(axis=1) - shared + 1e-12
    )


def find_runs(mask: np.ndarray) -> np.ndarray:
    """N x 2: the start of each run of True, and the index just past its end."""
    padded = np.concatenate([[False], mask, [False]])
    return (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2)


def rotate_180(xyxy: np.ndarray, width: float, height: float) -> np.ndarray:
    """The boxes in the same picture turned upside down."""
    return np.array([width, height, width, height]) - xyxy[:, [2, 3, 0, 1]]


def from_centres(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1)


def warp_boxes(xyxy: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """The boxes around what they held, taken for ellipses, under a 2 x 3 map of pixel centres."""
    linear, shift = affine[:, :2].T, affine[:, 2] + 0.5
    return from_centres(
        (box_centres(xyxy) - 0.5) @ linear + shift, np.sqrt(box_sizes(xyxy) ** 2 @ linear**2)
    )


def box_sides(xyxy: np.ndarray) -> np.ndarray:
    """The root of each box's area."""
    return np.sqrt((xyxy[..., 2] - xyxy[..., 0]) * (xyxy[..., 3] - xyxy[..., 1]))


def scale_between(source: Sequence[int], target: Sequence[int]) -> np.ndarray:
    """What boxes are multiplied by, from a picture of one width and height to that of another."""
    return np.array([target[0] / source[0], target[1] / source[1]] * 2)
