"""Colours that the picture does not show are withheld."""

import numpy as np
import pytest

from usv_obstacle_detection.core.detections import COLOURS, Detections
from usv_obstacle_detection.detection.colours import drop_unseen_colours

BLUE_WATER, GREEN_WATER, BRIGHT_WATER = (170, 110, 70), (70, 150, 80), (250, 235, 190)
TEAL_PAINT, SKY_ON_BLACK = (180, 178, 66), (150, 105, 72)


@pytest.mark.parametrize("left", [0, 40, 80], ids=["left edge", "middle", "right edge"])
@pytest.mark.parametrize(
    ("thing", "water", "expected"),
    [
        (SKY_ON_BLACK, BRIGHT_WATER, ""),
        (SKY_ON_BLACK, GREEN_WATER, ""),
        (TEAL_PAINT, BLUE_WATER, "green"),
        (TEAL_PAINT, GREEN_WATER, "green"),
        ((172, 130, 69), BLUE_WATER, "green"),  # far off: a third paint, the rest water
    ],
)
def test_green_must_show_in_the_pixels(thing, water, expected, left):
    bgr = np.full((60, 100, 3), water, np.uint8)
    bgr[20:40, left : left + 20] = thing
    things = Detections.of([[left, 20, left + 20, 40]], 0.9, "buoy", "green")
    assert drop_unseen_colours(things, bgr, bgr).colours.tolist() == [expected]


@pytest.mark.parametrize("seed", range(20))
def test_a_colour_is_kept_or_withheld_wherever_the_box_lies(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.integers(2, 80, 2)
    bgr = rng.integers(0, rng.integers(2, 256), (height, width, 3), np.uint8)
    near = rng.integers(0, (width, height), (seed, 2))
    xyxy = np.c_[near, rng.integers(near + 1, (width + 1, height + 1))]
    things = Detections.of(xyxy, 0.9, "buoy", rng.choice(COLOURS, seed))
    after = drop_unseen_colours(things, bgr, bgr)
    assert ((after.colours == things.colours) | (after.colours == "")).all()
    assert np.array_equal(after.xyxy, things.xyxy)
