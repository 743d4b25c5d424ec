"""The headline figures, from label images alone. docs/model-card.md defines them."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import cv2
import numpy as np

from usv_obstacle_detection.core.labels import NOT_WATER, OBSTACLE, SKY, UNKNOWN, WATER
from usv_obstacle_detection.evaluation.figures import Figures, divide

WIDTH = 512  # at which everything is measured
MIN_AREA = 25  # pixels, as in MODD2 and MODS
MARGIN = 21  # side of the square that erodes true regions, as in LaRS
COVERED = 0.5  # share of an obstacle that must be marked, as in MODS
UNSAFE_AREA = 400
PHANTOM_AREA = 64 * 64  # a false obstacle counts once more for each such area


def at_scoring_width(labels: np.ndarray, like: np.ndarray) -> np.ndarray:
    size = (WIDTH, max(1, round(WIDTH * like.shape[0] / like.shape[1])))
    return cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _blobs(mask: np.ndarray) -> list[np.ndarray]:
    count, ids, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return [ids == i for i in range(1, count) if stats[i, cv2.CC_STAT_AREA] >= MIN_AREA]


def _interior(mask: np.ndarray) -> np.ndarray:
    return cv2.erode(mask.astype(np.uint8), np.ones((MARGIN, MARGIN), np.uint8)) > 0


def _is_found(obstacle: np.ndarray, water: np.ndarray, predicted: np.ndarray) -> bool:
    """Marked, with water seen beside it: marking the whole frame finds nothing."""
    beside = water & ~_interior(~obstacle)
    return bool((~predicted[obstacle]).mean() >= COVERED and predicted[beside].any())


def _edge_error(water: np.ndarray, known: np.ndarray, predicted: np.ndarray) -> float:
    """RMS distance from the true edge to the nearest predicted one, in heights."""
    height, top = len(water), water.argmax(axis=0)
    rows = np.arange(height + 1)[:, None]
    # An unknown band above the water may hold the edge anywhere.
    band_top = np.where(known & (rows[:-1] < top), rows[:-1], -1).max(axis=0) + 1
    padded = np.pad(predicted, ((1, 0), (0, 0)))
    starts = np.vstack([padded[1:] & ~padded[:-1], ~predicted.any(axis=0)])
    distance = np.maximum(band_top - rows, rows - top).clip(0)
    nearest = np.where(starts, distance, height).min(axis=0)[water.any(axis=0)]
    return float(np.sqrt(np.mean(nearest**2.0)) / height)


class Mistakes(NamedTuple):
    """Masks at the scoring width."""

    afloat: int
    missed: list[np.ndarray]
    holes: list[np.ndarray]  # water deep in what is solid
    phantoms: list[np.ndarray]


def find_mistakes(truth: np.ndarray, predicted: np.ndarray) -> Mistakes:
    """`predicted` is the water. Both are at the scoring width."""
    water, solid = truth == WATER, (truth != WATER) & (truth != UNKNOWN)
    # Afloat: wholly in the water, and so neither the shore nor the boat's own bow.
    afloat = [b & solid for b in _blobs(~water) if not (b[0].any() or b[-1].any())]
    afloat = [b for b in afloat if b.sum() >= MIN_AREA and not (truth[b] == SKY).any()]
    missed = [b for b in afloat if not _is_found(b, water, predicted)]
    holes = _blobs(_interior(solid) & (truth != SKY) & predicted)
    return Mistakes(len(afloat), missed, holes, _blobs(_interior(water) & ~predicted))


def count_masks(truth: np.ndarray, prediction: np.ndarray) -> Counter[str]:
    """One frame's counts; add them up and give them to `mask_figures`."""
    truth, prediction = at_scoring_width(truth, truth), at_scoring_width(prediction, truth)
    water, known, predicted = truth == WATER, truth != UNKNOWN, prediction == WATER
    solid, (afloat, missed, holes, phantoms) = known & ~water, find_mistakes(truth, predicted)
    counts = {
        "frames": 1,
        "edge_frames": water.any(),
        "edge": _edge_error(water, known, predicted) if water.any() else 0,
        "afloat": afloat,
        "found": afloat - len(missed),
        "phantoms": sum(1 + b.sum() // PHANTOM_AREA for b in phantoms),
        "unsafe": any(b.sum() >= UNSAFE_AREA for b in missed + holes),
    }
    classes = {"water": (water, predicted), "not_water": (solid, ~predicted)}
    if not (truth == NOT_WATER).any() and not (prediction == NOT_WATER).any():
        classes |= {
            n: (truth == v, prediction == v) for n, v in (("obstacle", OBSTACLE), ("sky", SKY))
        }
        counts["three_class_frames"] = 1
    for name, (true, said) in classes.items():
        counts |= {
            f"{name}_shared": (true & said).sum(),
            f"{name}_union": ((true | said) & known).sum(),
        }
    return Counter({name: np.asarray(value).item() for name, value in counts.items()})


def mask_figures(n: Counter[str]) -> Figures:
    three = n["three_class_frames"] == n["frames"]
    classes = ("obstacle", "water", "sky") if three else ("water", "not_water")
    ious = [n[f"{name}_shared"] / n[f"{name}_union"] for name in classes if n[f"{name}_union"]]
    return {
        "frames": n["frames"],
        "water_iou": divide(n["water_shared"], n["water_union"]),
        "miou": divide(sum(ious), len(ious)),
        "edge_error": divide(n["edge"], n["edge_frames"]),
        "afloat": n["afloat"],
        "recall": divide(n["found"], n["afloat"]),
        "phantoms_per_frame": divide(n["phantoms"], n["frames"]),
        "f1": divide(2 * n["found"], n["afloat"] and n["afloat"] + n["found"] + n["phantoms"]),
        "unsafe_frames": divide(n["unsafe"], n["frames"]),
    }
