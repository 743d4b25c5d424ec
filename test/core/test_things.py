"""A box for each thing, with its class and colour."""

import json

import cv2
import numpy as np
import pytest
from support import METRES, cli, renderer

from usv_obstacle_detection.benchmarks.ball_range import find_ball
from usv_obstacle_detection.corridors import CorridorFinder
from usv_obstacle_detection.datasets.sites import find_sites
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.simulation.renderer import Pose
from usv_obstacle_detection.simulation.world import Thing


@pytest.mark.parametrize(
    ("name", "safe", "found"),
    [
        ("boxed/unseen_harbour", 0.9, 0.9),
        ("boxed/unseen_litter", 0.85, 0.85),
        ("clips/gates", 0.99, 0.97),
        ("clips/ball_course", 0.99, 0.98),
    ],
)
def test_real_buoys_are_found_in_frames_that_were_not_trained_on(data, tmp_path, name, safe, found):
    cli("evaluate", "--boxed", data / f"{name}.jsonl", "--out", tmp_path)
    (figures,) = json.loads((tmp_path / "scores.json").read_text())[
        "boxes, classes and colours"
    ].values()
    assert figures["safe"] >= safe and figures["found"] >= found


@pytest.mark.parametrize(
    ("size", "roll"), [((1280, 720), 0), ((1280, 720), 0.4), ((720, 1280), -0.2)]
)
def test_far_buoys_in_a_row_each_get_their_box_and_colour(detector, size, roll):
    world = renderer(shore=True, size=size)
    rng = np.random.default_rng(0)
    colours = ["red", "green", "yellow"]
    world.things = [
        Thing.make_mark(colour, 22, 1.2 - 1.2 * i, rng) for i, colour in enumerate(colours)
    ]
    found = detector(world(Pose(roll=roll)).bgr).obstacles
    buoys = found[found.classes == "buoy"]
    assert buoys.colours[buoys.xyxy[:, 0].argsort()].tolist() == colours
    names = (
        build.detections(None, buoys[buoys.colours == "red"], as_obstacles=True)
        .fields["detections"][0]
        .fields["results"]
    )
    assert [name.fields["hypothesis"].fields["class_id"] for name in names] == [
        "obstacle",
        "buoy",
        "buoy_red",
    ]


def test_a_grey_camera_names_no_colour(detector, frame):
    found = detector(frame[..., [1, 1, 1]].copy()).obstacles
    assert len(found) and set(found.colours) == {""}


def test_a_small_ball_is_found_far_off(detector):
    assert find_ball(detector, 20, [])["18 m"] >= 0.9


def test_paddlers_get_hidden_boats_with_no_yolo_model(data, detector):
    hidden = []
    for path in sorted((data / "people/photos").glob("*[12].jpg")):  # held back from training
        scene = detector(cv2.imread(str(path)))
        hidden.append(
            len(CorridorFinder(METRES)(1, scene.edge, scene.obstacles).hidden_boats.xyxy) > 0
        )
    assert np.mean(hidden) > 0.4


def test_dry_land_is_not_water(data, detector):
    assert (
        np.mean(
            [detector(bgr).water_mask.mean() > 0.05 for bgr, _ in find_sites(data / "dry/val")[0]]
        )
        <= 0.05
    )
