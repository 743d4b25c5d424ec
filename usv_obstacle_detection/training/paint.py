"""Repainting buoys, so that every colour is seen on every shape and in every light."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from usv_obstacle_detection.core.boxes import box_centres, box_intersections, box_sizes
from usv_obstacle_detection.training.examples import OTHER_COLOUR, Example

# BGR ranges: a colour is drawn from between its two ends.
PAINTS = {
    "red": ([25, 20, 150], [70, 70, 255]),
    "green": ([30, 110, 15], [140, 190, 50]),
    "yellow": ([20, 170, 200], [175, 245, 250]),  # in the sun it is all but white
    "black": ([10, 9, 8], [68, 46, 38]),  # a glossy one takes on the sky's blue
    "white": ([190, 185, 178], [255, 255, 250]),
    "blue": ([130, 45, 10], [235, 120, 45]),
    OTHER_COLOUR: ([10, 110, 225], [40, 140, 255]),  # orange
}
SHARES = [0.13, 0.14, 0.13, 0.29, 0.17, 0.11, 0.03]  # real frames have few black or white ones
VIVID = 35  # grey levels by which a buoy's hue must differ from the water's, to be told from it


def choose_paint(rng: np.random.Generator) -> tuple[str, np.ndarray]:
    name = str(rng.choice(list(PAINTS), p=SHARES))
    low, high = np.array(PAINTS[name], np.float32)
    return name, low + (high - low) * (rng.random() + rng.normal(0, 0.12, 3)).clip(0, 1)


def _shade(pixels: np.ndarray, usual: np.ndarray, paint: np.ndarray) -> np.ndarray:
    """The paint under the pixels' own light. What is paler than usual is a highlight."""
    light = (pixels.max(axis=2, keepdims=True) / (usual.max() + 1)).clip(0.2, 1.6)
    return paint * light + 0.7 * (
        pixels.min(axis=2, keepdims=True) - usual.min() * light - 15
    ).clip(0)


def repaint_cut_out(bgra: np.ndarray, paint: np.ndarray) -> np.ndarray:
    pixels = bgra[..., :3].astype(np.float32)
    painted = _shade(pixels, np.median(pixels[bgra[..., 3] >= bgra[..., 3].max()], axis=0), paint)
    return np.dstack([painted.clip(0, 255).astype(np.uint8), bgra[..., 3]])


def repaint_buoys(rng: np.random.Generator, example: Example) -> Example:
    """In place. A buoy is told from the water by its hue, so its reflection changes with it."""
    things, (height, width) = example.things, example.labels.shape
    colours = things.colours.astype("U8")
    for index in np.flatnonzero(np.isin(colours, ["red", "green", "yellow"])):
        box = things.xyxy[index]
        (w, h), (x, y) = box_sizes(box), box_centres(box).astype(int)
        crowded = (
            np.count_nonzero(box_intersections(box[None] + [-2, -2, 2, 2 + h], things.xyxy)) > 1
        )
        if crowded or min(w, h) < 4 or not (2 <= x < width - 2 and 2 <= y < height - 2):
            continue
        x1, y1, x2, y2 = (box + [-2, -2, 3, 3 + h]).clip(0).astype(int)
        pixels = example.image[y1:y2, x1:x2].astype(np.float32)
        own = example.image[y - 1 : y + 2, x - 1 : x + 2].mean((0, 1))
        water = np.median(pixels[:, [0, -1]], (0, 1))
        hue = own - water - (own - water).mean()
        if hue @ hue < VIVID**2:
            continue
        share = ((pixels - water) @ hue / (hue @ hue)).clip(0, 1)[..., None]
        opacity = (1.7 * share - 0.1).clip(0, 1)
        colours[index], paint = choose_paint(rng)
        paint = paint * min(1.0, (own.max() / 200) ** 0.5)
        painted = (1 - opacity) * (pixels - share * hue) + opacity * _shade(pixels, own, paint)
        example.image[y1:y2, x1:x2] = painted.clip(0, 255)
    return example._replace(things=replace(things, colours=colours))
