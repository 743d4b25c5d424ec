"""A box for each thing, with its class and colour."""

import json

import cv2
import numpy as np
import pytest
from support import METRES, cli, renderer

from usv_obstacle_detection.benchmarks.ball_range import find_ball
from usv_obstacle_detection.core.boxes import box_intersections, box_sides, box_sizes, from_centres
from usv_obstacle_detection.core.images import list_images, read_image
from usv_obstacle_detection.corridors import CorridorFinder
from usv_obstacle_detection.datasets.sites import find_sites
from usv_obstacle_detection.detection.parts import join_parts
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
    assert (figures["colour_wrong"] or 0) <= 0.08  # the litter has no colours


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


@pytest.mark.parametrize("light", [1, 0.3])
@pytest.mark.parametrize("seed", range(3))
def test_a_black_buoy_with_a_tint_is_no_gate_mark_but_dusk_keeps_true_colours(
    detector, seed, light
):
    world, rng = renderer(shore=True, seed=seed), np.random.default_rng(seed)
    colours = ["red", "black", "black", "green"]
    world.things = [Thing.make_mark(c, 7, 3 - 2 * i, rng) for i, c in enumerate(colours)]
    for thing, tint in zip(world.things[1:], [(14, 12, 22), (12, 22, 10)], strict=False):
        thing.sprite[..., :3] = tint
    found = detector((light * world(Pose()).bgr).astype(np.uint8)).obstacles
    marks = found[np.isin(found.colours, ["red", "green"])]
    assert marks.colours[marks.xyxy[:, 0].argsort()].tolist() == ["red", "green"]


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


MARK = [100, 100, 120, 150], 0.8, "buoy", 0


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        pytest.param(([104, 145, 128, 160], 0.3, "buoy", 1), [[100, 100, 128, 160]], id="its foot"),
        pytest.param(([102, 115, 122, 160], 0.7, "buoy", 0), [[100, 100, 122, 160]], id="twin"),
        pytest.param(([80, 80, 140, 180], 0.3, "buoy", 1), [MARK[0]], id="a vague look"),
        pytest.param(([104, 145, 124, 162], 0.7, "buoy", 1), None, id="a ball before it"),
        pytest.param(([114, 95, 122, 118], 0.7, "buoy", 0), None, id="a mark behind it"),
        pytest.param(([105, 110, 140, 200], 0.7, "buoy", 0), None, id="a mark before it"),
        pytest.param(([60, 90, 200, 155], 0.3, "boat", 1), None, id="a faint boat"),
    ],
)
def test_a_mark_takes_in_its_own_parts_and_nothing_else(other, expected):
    xyxy, strengths, kinds, paints = map(np.array, zip(MARK, other, strict=True))
    grown, whole = join_parts(xyxy * 1.0, strengths, strengths, strengths > 0, kinds, paints)
    assert grown[whole].tolist() == (expected or xyxy.tolist())


def test_a_tall_mark_seldom_gets_a_second_buoys_box(data, detector):
    counts = []
    for line in (data / "clips/gates.jsonl").read_text().splitlines():
        frame = json.loads(line)
        found = detector(cv2.imread(str(data / "clips/gates" / frame["image"]))).obstacles
        marks = np.array([[box[key] for key in ("x1", "y1", "x2", "y2")] for box in frame["boxes"]])
        marks, buoys = marks[box_sizes(marks)[:, 1] > 50], found.xyxy[found.classes == "buoy"]
        smaller = np.minimum(box_sides(marks)[:, None], box_sides(buoys)) ** 2
        counts += (box_intersections(marks, buoys) > smaller / 2).sum(axis=1).tolist()
    assert len(counts) > 150 and np.mean(np.array(counts) == 1) >= 0.9


@pytest.mark.parametrize("seed", range(5))
def test_no_sure_thing_is_lost_among_parts_of_parts(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        xyxy = from_centres(rng.uniform(0, 50, (8, 2)), rng.uniform(5, (30, 60), (8, 2)))
        strengths = np.sort(rng.uniform(0.2, 1, 8))[::-1]
        kinds, paints = rng.choice(["buoy", "buoy", "boat", "person"], 8), rng.integers(2, size=8)
        grown, whole = join_parts(xyxy, strengths, strengths, strengths > 0, kinds, paints)
        sure = xyxy[strengths >= 0.8]
        assert (box_intersections(sure, grown[whole]).sum(axis=1) > box_sides(sure) ** 2 / 2).all()


@pytest.mark.parametrize("mirrored", [False, True])
def test_no_notch_takes_in_the_hill_where_a_slanting_bank_meets_the_far_shore(
    data, detector, mirrored
):
    for path in list_images(data / "unlabelled/river"):
        scene = detector(cv2.flip(read_image(path), 1) if mirrored else read_image(path))
        x1, y1, x2, _ = scene.obstacles.xyxy[~scene.is_thing].T
        tops = y1[x1 == 0 if mirrored else x2 == 512]
        # The boathouse there stands 20 rows above the farthest water, and the hill 50.
        assert (scene.edge.rows.min() - tops < 20).all()


def test_no_faint_box_takes_in_a_house_and_the_trees_behind_moored_boats(data, detector):
    for path in list_images(data / "unlabelled/river"):
        scene = detector(read_image(path))
        far = scene.obstacles.xyxy[scene.obstacles.xyxy[:, 3] < 245]
        # The boats that lie beyond that row are up to 25 rows high, and the house 55.
        assert (box_sizes(far)[:, 1] <= 35).all()
