"""Folders of images with masks: our own layout, MaSTr1325, LaRS and plain water masks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from usv_obstacle_detection.core.images import list_images, read_image
from usv_obstacle_detection.datasets.masks import find_mask, mask_meaning, masks_by_stem, read_mask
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


def _subfolder(folder: Path, *endings: str) -> Path | None:
    """The subfolder whose name holds the first of the words that occurs at all."""
    children = sorted(child for child in folder.iterdir() if child.is_dir())
    return next((c for word in endings for c in children if word in c.name.lower()), None)


def _site(folder: Path) -> Site | None:
    image_folder = _subfolder(folder, "images")
    mask_folder = _subfolder(folder, "semantic_masks", "masks")
    if image_folder and mask_folder:
        images, masks = list_images(image_folder), masks_by_stem(mask_folder)
    else:  # 0001.jpg beside 0001m.png, as in MaSTr1325, or beside Roboflow's 0001_mask.png
        masks = {
            stem: p for stem, p in masks_by_stem(folder).items() if stem.endswith(("m", "_mask"))
        }
        images = [p for p in list_images(folder) if p.stem.lower() not in masks]
    if not images or not masks:
        return None
    paired = []
    for image in images:
        mask = find_mask(masks, image)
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
            "or 0001.jpg beside 0001m.png or 0001_mask.png, here or one folder down"
        )
    return sites
