import cv2
import numpy as np
import pytest

from usv_obstacle_detection.detection.band import ABOVE, place_band

CELL = 8


def water_below(slope, row, width, height):
    """`row` is the far edge's, at the middle of the frame."""
    y, x = (np.mgrid[: height // CELL, : width // CELL] + 0.5) * CELL
    return y > row + slope * (x - width / 2)


@pytest.mark.parametrize("size", [(1280, 720), (960, 640), (720, 1280), (2000, 400)])
def test_the_band_follows_all_of_the_far_edge_that_is_in_view(size):
    rng, (width, height) = np.random.default_rng(0), size
    for _ in range(100):
        slope, row = np.tan(np.radians(rng.uniform(-45, 45))), height * rng.uniform(0.1, 0.9)
        to_frame, (length, rows) = place_band(water_below(slope, row, *size), *size)
        x = np.arange(width)
        y = row + slope * (x - width / 2)
        edge = np.array([x, y, np.ones(width)])[:, (y > 0) & (y < height)]
        along, down = cv2.invertAffineTransform(to_frame) @ edge
        assert np.abs(down - ABOVE * rows).max() < rows / 8
        assert along.min() > -8 and along.max() < length + 8
        assert np.hypot(*to_frame[:, 0]) * length < 1.05 * np.hypot(*size)


def test_a_near_boat_does_not_draw_the_band_from_the_top_of_a_view_of_water_alone():
    water = np.ones((90, 160), bool)
    water[:, 50:110] = water_below(0.5, 300, 1280, 720)[:, 50:110]
    to_frame, (_, rows) = place_band(water, 1280, 720)
    assert to_frame[1] @ [0, ABOVE * rows, 1] == pytest.approx(0) and to_frame[1, 0] == 0
