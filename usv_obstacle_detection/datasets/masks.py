"""Masks as tools export them, and what their values mean."""

from __future__ import annotations

import re
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from usv_obstacle_detection.core.images import list_images, read_image
from usv_obstacle_detection.core.labels import NOT_WATER, OBSTACLE, SKY, UNKNOWN, WATER
from usv_obstacle_detection.errors import InputError

WASR_COLOURS = np.array(
    [[247, 195, 37], [41, 167, 224], [90, 75, 164]]
)  # RGB of obstacle, water, sky
PLAIN_VALUES = {OBSTACLE, WATER, SKY, NOT_WATER, UNKNOWN, 255}
NAMED = {
    WATER: r"\b(water|sea|river|lake|ocean)\b",
    SKY: r"\bsky\b",
    NOT_WATER: r"background|(non|not?)\W?water",
    UNKNOWN: "ignore|unknown|void",
}


def read_mask(path: Path) -> np.ndarray:
    """Class numbers, whether stored as grey, in a palette, in 1 or 16 bits, or in colours."""
    pixels = read_image(path, cv2.IMREAD_UNCHANGED)
    with Image.open(path) as stored:
        indices = np.asarray(stored) if stored.mode == "P" else None
    if pixels.ndim == 3 and (pixels[..., :3] == pixels[..., :1]).all():
        pixels = pixels[..., 0]
        # An optimiser numbers a palette as it likes; an editor spreads the greys to show them.
        pixels = pixels if indices is None or np.isin(pixels, list(PLAIN_VALUES)).all() else indices
    elif pixels.ndim == 3:
        matches = (pixels[..., None, 2::-1] == WASR_COLOURS).all(axis=3)
        if not matches.any(axis=2).all() and indices is None:
            raise InputError(
                f"{path}: a mask must hold class numbers or WaSR's colours, not colours of its own"
            )
        pixels = matches.argmax(axis=2) if indices is None or matches.any(axis=2).all() else indices
    if pixels.dtype == np.uint16 and not (pixels % 257).any():  # 8 bits, widened
        pixels = pixels // 257
    if pixels.max() > 255:
        raise InputError(f"{path}: mask value {pixels.max()} is no class number")
    return pixels.astype(np.uint8)


def _read_class_names(table: Path) -> np.ndarray:
    """Roboflow's list of pixel values and classes."""
    meaning = np.full(256, UNKNOWN, np.uint8)
    for line in table.read_text("utf-8-sig", "replace").lower().replace("_", " ").splitlines():
        cells = [cell.strip(' "') for cell in re.split("[,;\t]", line)]
        numbers = [float(cell) for cell in cells if re.fullmatch(r"\d+(\.0*)?", cell)]
        if numbers and numbers[0] < 256:
            kinds = (k for k in (NOT_WATER, UNKNOWN, SKY, WATER) if re.search(NAMED[k], line))
            meaning[int(numbers[0])] = next(kinds, OBSTACLE)
    if WATER not in meaning:
        raise InputError(f"{table}: no class is named water, sea, river, lake or ocean")
    return meaning


def mask_meaning(masks: list[Path]) -> np.ndarray:
    """The table from stored values to labels, told from the values that a whole set uses."""
    if masks and (table := masks[0].with_name("_classes.csv")).exists():
        return _read_class_names(table)
    values: set[int] = set()
    for path in masks:
        found = set(np.flatnonzero(np.bincount(read_mask(path).ravel())).tolist())
        if strange := found - PLAIN_VALUES:
            raise InputError(
                f"{path}: mask value {min(strange)} means nothing here; use 0 obstacle, 1 water, "
                "2 sky, 3 not water and 4 or 255 unknown, or a water mask of 0/1 or 0/255"
            )
        values |= found
    meaning = np.minimum(np.arange(256), UNKNOWN).astype(np.uint8)
    if values <= {0, 1} or values <= {0, 255}:
        meaning[[0, 255]] = NOT_WATER, WATER
    return meaning


def masks_by_stem(folder: Path) -> dict[str, Path]:
    return {p.stem.lower(): p for p in list_images(folder) if p.suffix.lower() == ".png"}


def find_mask(masks: dict[str, Path], image: Path) -> Path | None:
    stem = image.stem.lower()
    return masks.get(stem) or masks.get(stem + "m") or masks.get(stem + "_mask")
