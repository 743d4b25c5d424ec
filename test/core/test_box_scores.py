"""What `evaluate --boxed` counts, on scenes whose answer is known."""

import numpy as np
import pytest
from support import flat_sea

from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.labels import SKY, WATER
from usv_obstacle_detection.core.scene import Scene
from usv_obstacle_detection.evaluation.boxed import judge, to_figures

ROW = np.array([[x, 500, x + 30, 530] for x in range(100, 1100, 200)], float)


def open_sea(said, marked=ROW[:0]):
    labels = np.array([[SKY], [WATER]], np.uint8)
    return Scene(flat_sea(), said, labels, 0.0, np.empty((0, 0)), marked)


def test_a_withheld_colour_is_neither_right_nor_wrong():
    true = Detections.of(ROW, 1, "buoy", ["red", "black", "black", "green", ""])
    said = Detections.of(ROW, 1, "buoy", ["red", "green", "", "", "blue"])
    figures = to_figures(judge(open_sea(said), true).counts)
    assert (figures["colour_right"], figures["colour_wrong"]) == (0.25, 0.25)


def test_a_thing_that_only_the_mask_marks_is_safe_but_not_found():
    said = Detections.of(ROW[:2], 1, ["buoy", "obstacle"])
    verdict = judge(open_sea(said, marked=ROW[2:3]), Detections.of(ROW, 1, "buoy"))
    figures = to_figures(verdict.counts)
    assert (figures["safe"], figures["found"], figures["class_right"]) == (0.6, 0.4, 0.5)
    assert verdict.missed.tolist() == ROW[2:].tolist()
    assert verdict.misnamed.tolist() == ROW[1:2].tolist()


@pytest.mark.parametrize(("top", "strays"), [(500, 1), (365, 0)], ids=["open water", "far edge"])
def test_a_box_without_a_label_is_a_stray_only_in_open_water(top, strays):
    said = Detections.of([ROW[0], [700, top, 730, top + 30]], 1, "buoy")
    figures = to_figures(judge(open_sea(said), said[:1]).counts)
    assert (figures["strays"], figures["buoys_real"]) == (strays, 0.5)


def test_one_box_finds_only_one_of_two_things_that_touch():
    true = Detections.of([ROW[0], ROW[0] + [12, 0, 12, 0]], 1, "buoy")
    said = Detections.of([ROW[0] + [0, 0, 12, 0]], 1, "buoy")
    assert to_figures(judge(open_sea(said), true).counts)["found"] == 0.5
