"""Folders of images with masks: our own layout, MaSTr1325, LaRS and plain water masks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from usv_obstacle_detection.core.images import list_images, read_image
from usv_obstacle_detection.core.labels import NOT_WATER, OBSTACLE, SKY, UNKNOWN, WATER
from usv_obstacle_detection.errors import InputError


@dataclass(frozen=True)
class Site:
    """Labelled frames from one folder."""

    name: str
    images: list[Path]
    masks: list[Path]
    meaning: np.ndarray  # stored mask value -> label

    def __len__(self) -> int:
        return len(self.images)

    def read(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """One frame and its labels."""
        image, stored = read_image(self.images[index]), read_mask(self.masks[index])
        if stored.shape != image.shape[:2]:
            raise InputError(
                f"{self.masks[index]}: the mask is {stored.shape[1]}x{stored.shape[0]}, "
                f"but its image is {image.shape[1]}x{image.shape[0]}"
            )
        return image, self.meaning[stored]

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return map(self.read, range(len(self)))


def read_mask(path: Path) -> np.ndarray:
    """A mask's stored values. Grey saved as three equal channels counts as one."""
    mask = read_image(path, cv2.IMREAD_UNCHANGED)
    if mask.ndim == 3 and (mask[..., :3] == mask[..., :1]).all():
        mask = mask[..., 0]
    if mask.ndim != 2 or mask.dtype != np.uint8:
        raise InputError(f"{path}: a mask must hold 8-bit grey class numbers, not colours")
    return mask


def mask_meaning(masks: list[Path]) -> np.ndarray:
    """The table from stored values to labels, told from the values that a whole set uses."""
    values: set[int] = set()
    for path in masks:
        found = set(np.flatnonzero(np.bincount(read_mask(path).ravel())).tolist())
        if strange := found - {OBSTACLE, WATER, SKY, NOT_WATER, UNKNOWN, 255}:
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


def _subfolder(folder: Path, *endings: str) -> Path | None:
    """The subfolder whose name holds the first of the words that occurs at all."""
    children = sorted(child for child in folder.iterdir() if child.is_dir())
    return next((c for word in endings for c in children if word in c.name.lower()), None)


def _site(folder: Path) -> Site | None:
    image_folder = _subfolder(folder, "images")
    mask_folder = _subfolder(folder, "semantic_masks", "masks")
    if image_folder and mask_folder:
        images, masks = list_images(image_folder), masks_by_stem(mask_folder)
    else:  # MaSTr1325 unpacked into one folder: 0001.jpg beside 0001m.png
        masks = {stem: p for stem, p in masks_by_stem(folder).items() if stem.endswith("m")}
        images = [p for p in list_images(folder) if p.stem.lower() not in masks]
    if not images or not masks:
        return None
    paired = []
    for image in images:
        mask = masks.get(image.stem.lower()) or masks.get(image.stem.lower() + "m")
        if mask is None:
            raise InputError(f"{image}: no mask named {image.stem}.png or {image.stem}m.png")
        paired.append(mask)
    return Site(folder.resolve().name, images, paired, mask_meaning(paired))


def find_sites(root: Path) -> list[Site]:
    """The labelled set in a folder, or else one for each of its subfolders that holds one."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    if site := _site(root):
        return [site]
    sites = [site for child in sorted(root.iterdir()) if child.is_dir() and (site := _site(child))]
    if not sites:
        raise InputError(
            f"{root}: no labelled frames; expected images/ beside masks/ (or semantic_masks/), "
            "or 0001.jpg beside 0001m.png, here or one folder down"
        )
    return sites
