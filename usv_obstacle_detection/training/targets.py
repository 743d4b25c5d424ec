"""What the PEN's outputs should be for an example."""

from __future__ import annotations

import cv2
import numpy as np

from usv_obstacle_detection.core.boxes import box_centres, box_sides, box_sizes
from usv_obstacle_detection.core.detections import CLASSES, COLOURS
from usv_obstacle_detection.core.labels import OBSCURED, OBSTACLE, SKY, UNKNOWN, WATER
from usv_obstacle_detection.detection.centres import LEVELS, Level
from usv_obstacle_detection.training.examples import DOUBTFUL, OTHER_COLOUR, Example

SMALL_AREA = 1500  # pixels; smaller obstacles weigh more, so that they count at all
SMALLEST_THING = 2.8  # pixels; smaller ones are past seeing, and count neither way
LEVEL_SLACK = 1.4  # factor past a level's sizes within which a thing counts neither way
MIN_IN_VIEW = 0.4  # share of a thing that a crop must hold
SHORELINE_WEIGHT = 0.75  # of "nothing here" along the water's edge, where boxes miss the most
WATER_WEIGHT = 2.0  # of "nothing here" on and beside water that a mask vouches for
UNBOXED_WEIGHT = 0.15  # of "no large thing here" ashore, in frames whose boats have no boxes
NO_LABEL = -1
# Channels of a level's target.
HEAT = 0
EMPTY_WEIGHT = 1
THING_WEIGHT = 2
BOX = slice(3, 7)
CLASS = 7
COLOUR = 8
CHANNELS = 9
_CLASS_NUMBERS = {name: number for number, name in enumerate(CLASSES)}
_COLOUR_NUMBERS = {name: number for number, name in enumerate([*COLOURS, OTHER_COLOUR])}


def make_region_targets(labels: np.ndarray, power: float) -> tuple[np.ndarray, np.ndarray]:
    """Targets and their weights. `power` sets how much small things weigh."""
    half = (labels.shape[1] // 2, labels.shape[0] // 2)
    water, sky, solid, known = (
        cv2.resize(mask.astype(np.float32), half, interpolation=cv2.INTER_AREA)
        for mask in (labels == WATER, labels == SKY, labels == OBSTACLE, labels < UNKNOWN)
    )
    _, parts, stats, _ = cv2.connectedComponentsWithStats((water < 0.7 * known).astype(np.uint8))
    area = 4.0 * stats[:, cv2.CC_STAT_AREA]
    emphasis = np.where(area >= 16, (SMALL_AREA / area.clip(30)).clip(1) ** power, 1)
    emphasis[0] = 1
    inside = emphasis.astype(np.float32).take(np.asarray(parts, np.intp))
    around = np.sqrt(cv2.dilate(inside, np.ones((5, 5), np.uint8)))
    shoreline = cv2.morphologyEx(water, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))
    weight = known * (np.maximum(inside, around) + shoreline)
    targets = np.stack([water / known.clip(0.01), sky / (sky + solid).clip(0.01)])
    return targets, np.stack([weight, 0.25 * (sky + solid)])


def make_obscured_target(labels: np.ndarray) -> np.ndarray:
    """2 x H/4 x W/4: whether each cell is obscured, and whether that is known."""
    cells = labels[2::4, 2::4]
    return np.array([cells == OBSCURED, cells != UNKNOWN], np.float32)


def make_thing_target(example: Example, level: Level) -> np.ndarray:
    """A Gaussian for each thing, 1 at its centre. The cells under it all tell its box and class."""
    labels = example.labels[level.stride // 2 :: level.stride, level.stride // 2 :: level.stride]
    things = example.things
    target, (rows, columns) = np.zeros((CHANNELS, *labels.shape), np.float32), labels.shape
    water = (labels == WATER).view(np.uint8)
    shoreline = cv2.morphologyEx(water, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    empty = np.where(shoreline, SHORELINE_WEIGHT, 1.0)
    if not example.boxed:
        empty[(water > 0) | shoreline] = WATER_WEIGHT
    if level.smallest and not example.boxed:
        empty[(labels != WATER) & (labels != SKY)] = UNBOXED_WEIGHT
    target[EMPTY_WEIGHT] = np.where(labels == UNKNOWN, empty * SHORELINE_WEIGHT / 2, empty)
    target[CLASS] = target[COLOUR] = NO_LABEL

    inside = things.xyxy.clip(0, example.labels.shape[::-1] * 2)
    sides, whole = box_sides(inside), box_sides(things.xyxy)
    for index in np.argsort(-sides):
        side, box = sides[index], inside[index] / level.stride
        if not level.smallest / LEVEL_SLACK < side < level.largest * LEVEL_SLACK:
            continue
        centre, size = box_centres(box), box_sizes(box)
        x1, y1 = (box[:2] - 0.5).clip(0).astype(int)
        x2, y2 = np.minimum(box[2:] + 1.5, (columns, rows)).astype(int)
        window = target[:, y1:y2, x1:x2]
        in_view = side**2 >= MIN_IN_VIEW * whole[index] ** 2 or side > 2 * LEVELS[0].largest
        if (
            things.classes[index] == DOUBTFUL
            or not in_view
            or not max(level.smallest, SMALLEST_THING) <= side <= level.largest
        ):
            window[EMPTY_WEIGHT] = 0
            continue
        dx, dy = np.meshgrid(
            centre[0] - np.arange(x1, x2) - 0.5, centre[1] - np.arange(y1, y2) - 0.5
        )
        spread = (size / 6).clip(0.55)
        heat = np.exp(-((dx / spread[0]) ** 2 + (dy / spread[1]) ** 2) / 2)
        heat /= heat.max()
        own = (heat > 0.3) & (heat >= window[HEAT])
        window[HEAT] = np.maximum(window[HEAT], heat)
        window[THING_WEIGHT][own] = heat[own] / heat[heat > 0.3].sum()
        window[BOX][:2, own] = dx[own], dy[own]
        window[BOX][2:, own] = np.log(size.clip(0.1))[:, None]
        window[CLASS][own] = _CLASS_NUMBERS.get(things.classes[index], NO_LABEL)
        window[COLOUR][own] = _COLOUR_NUMBERS.get(things.colours[index], NO_LABEL)
    return target
