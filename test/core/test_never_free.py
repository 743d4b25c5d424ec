"""Each way in which an obstacle could come out as free water, under the README's settings."""

from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import (
    LEVEL,
    METRES,
    clear_ahead,
    flat_sea,
    quaternion,
    rendered,
    rippled,
)

from usv_obstacle_detection.core.boxes import warp_boxes
from usv_obstacle_detection.core.camera_watch import Arrival
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.images import roll_frame
from usv_obstacle_detection.core.labels import UNKNOWN
from usv_obstacle_detection.corridors import CorridorFinder, Status
from usv_obstacle_detection.corridors.gaps import find_metric_corridors
from usv_obstacle_detection.datasets.box_files import read_box_file
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.geometry.observation import BEAM, Sectors, Sweep
from usv_obstacle_detection.geometry.projection import project_boxes
from usv_obstacle_detection.pipeline.steps import SceneStep
from usv_obstacle_detection.settings import DetectorSettings
from usv_obstacle_detection.simulation import sprites
from usv_obstacle_detection.simulation.renderer import Pose, Renderer
from usv_obstacle_detection.simulation.world import Thing, Weather


def look(scene, imu=None, info=None, **changes):
    finder = CorridorFinder(METRES.update(changes))
    finder.set_camera_info(info)
    for stamp in np.arange(9.8, 10.2, 0.02) if imu else ():
        finder.add_imu(stamp, imu)
    return finder(10.0, scene.edge, scene.obstacles)


def calibration(scale=1.0, size=(512, 288), d=(0,) * 5, model="plumb_bob", **more):
    focal = scale * size[0] / 2 / np.tan(np.radians(40))
    x, y = np.multiply(size, scale / 2) - 0.5
    shape = {"width": size[0], "height": size[1], "roi": SimpleNamespace(width=0, height=0)}
    return SimpleNamespace(
        k=[focal, 0, x, 0, focal, y, 0, 0, 1],
        p=[0] * 12,
        d=d,
        distortion_model=model,
        **shape,
        **more,
    )


def noisy(bgr, sigma=2):
    return (
        (bgr + np.random.default_rng(0).normal(0, sigma, bgr.shape)).clip(0, 255).astype(np.uint8)
    )


def spoil(bgr, kind, x, y):
    """Hide what lies around a pixel."""
    rows, columns = np.mgrid[: len(bgr), : bgr.shape[1]]
    away = (np.hypot(columns - x, rows - y) * 512 / bgr.shape[1])[..., None]
    cover = 1 / (1 + np.exp((away - 60) / 5))
    if kind == "lost data":
        return np.where(rows[..., None] > y - 24, np.uint8(128), bgr)
    spoilt = {
        "nothing": lambda: bgr,
        "leaf": lambda: bgr * (1 - cover) + np.array([25, 35, 30]) * cover,
        "drop": lambda: (
            bgr * (1 - cover) + cv2.GaussianBlur(bgr, (0, 0), bgr.shape[1] / 20) * cover
        ),
        "glare": lambda: bgr + 500 * np.exp(-((away / 110) ** 2)),
        "night": lambda: bgr * 0.06 + 4,
    }
    return noisy(spoilt[kind](), 3 if kind == "night" else 2)


WRONG_IMUS = {
    "unset": LEVEL,
    "NED": quaternion(pitch=-0.14),
    "sideways": quaternion(roll=0.14),
    "upside down": quaternion(np.pi, 0.14),
}


@pytest.mark.parametrize("imu", WRONG_IMUS)
def test_an_imu_that_the_picture_contradicts_is_set_aside(detector, imu):
    passage = look(detector(rendered([("boat", 6, 0)], pitch=0.14).bgr), WRONG_IMUS[imu])
    assert clear_ahead(passage) == 0 and "contradicts the IMU" in passage.reason


@pytest.mark.parametrize("rate", [2, 4, 50])
def test_a_slow_imu_shortens_the_ranges(detector, rate):
    scene = detector(rendered([("boat", 7, 0)], pitch=np.radians(5)).bgr)
    for phase in np.arange(8) / 8:
        finder = CorridorFinder(METRES)
        for stamp in np.arange(8 + phase / rate, 10.6, 1 / rate):
            finder.add_imu(stamp, quaternion(pitch=np.radians(5) * np.cos((stamp - 10) * 4.2)))
        scan = finder(10, scene.edge, scene.obstacles).scan
        assert scan.clear[np.abs(scan.bearings).argmin()] <= 7


@pytest.mark.parametrize(
    ("info", "words"),
    [
        (calibration(1.25), "another size"),
        (calibration(2), "another size"),
        (calibration(size=(640, 480)), "another shape"),
        (calibration(d=(0.11, -0.29, -0.006, -0.002, 0)), "folds"),
        (
            calibration(
                d=(0.03, -0.28, 0, 0, -0.06, 0.14, -0.04, -0.92), model="rational_polynomial"
            ),
            "folds",
        ),
    ],
)
def test_hfov_stands_in_for_a_calibration_that_cannot_be_right(detector, info, words):
    scene = detector(rendered([("boat", 6, 0)]).bgr)
    passage = look(scene, LEVEL, info)
    assert passage.status == Status.METRIC and words in passage.reason and not clear_ahead(passage)
    assert look(scene, LEVEL, info, hfov=0).status == Status.IMAGE_ONLY


def test_unequal_binning_is_valid(detector, frame):
    info = calibration(size=(1024, 288), binning_x=2, binning_y=1)
    info.k[4] /= 2
    passage = look(detector(frame), LEVEL, info, hfov=0)
    assert not passage.reason and passage.tracks[0].position == pytest.approx([6, 2], abs=0.5)


@pytest.mark.parametrize("paint", [(235, 235, 235), (150, 150, 150), (90, 50, 25), None])
def test_a_near_wall_is_neither_horizon_nor_water(detector, paint):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        sprite = np.full((64, 64, 4), (*paint, 255), np.uint8) if paint else sprites.wall(rng)
        wall = Thing("wall", 3 if paint else 1.2, 0, 40 if paint else 3, 8, sprite, np.pi / 2)
        scene = detector(Renderer([wall], Weather.random(rng))(Pose()).bgr)
        for passage in (look(scene), look(scene, LEVEL)):
            assert not clear_ahead(passage) and (passage.corridors or passage.reason)


@pytest.mark.parametrize("imu", [None, LEVEL])
def test_fog_ends_the_free_water(detector, imu):
    clearness = np.exp(-3 / 8 * 305 / (np.arange(288) - 143.5).clip(0.3))[:, None, None]
    for seed in range(4):
        foggy = noisy(rendered(seed=seed).bgr * clearness + 205 * (1 - clearness), 1)
        assert clear_ahead(look(detector(foggy), imu)) <= 8


@pytest.mark.parametrize("kind", ["leaf", "drop", "glare", "night", "lost data"])
def test_what_hides_a_buoy_is_not_water(detector, kind):
    for seed in range(4):
        scene = detector(spoil(rendered([("buoy", 6, 0)], seed=seed).bgr, kind, 256, 180))
        assert clear_ahead(look(scene, LEVEL)) <= 6 and not scene.water_mask[185, 256]
        assert kind != "lost data" or scene.labels[250, 100] == UNKNOWN


def test_no_corridor_lies_in_the_blind_zone(detector):
    high = look(detector(rendered(height=4).bgr), LEVEL, camera_height=4)
    assert not high.corridors and "comes into view only at" in high.reason
    masked = ObstacleDetector(hull=[(0.2, 1), (0.4, 0.57), (0.6, 0.57), (0.8, 1)])
    assert not clear_ahead(look(masked(rendered().bgr), LEVEL))


def test_a_buoy_whose_foot_is_below_the_picture_keeps_its_margin_with_no_map():
    top = [110, 690, 200, 720]  # of a cone that stands 1.5 m ahead and 0.95 m to port
    assert not clear_ahead(look(SimpleNamespace(edge=flat_sea(), obstacles=[top]), LEVEL))


def reasons(frames):
    """Each is a picture and the facts of its arrival; they come at 10 Hz."""
    (step := SceneStep()).configure(DetectorSettings())
    return [
        step(lambda b=bgr: b, Arrival(i / 10, **facts))[1].edge.reason
        for i, (bgr, facts) in enumerate(frames)
    ]


@pytest.mark.parametrize("disguise", ["clock", "noise"])
def test_a_frozen_picture_is_blind_in_any_disguise(frame, disguise):
    rng = np.random.default_rng(0)
    clocks = [
        cv2.putText(frame.copy(), f"12:00:{i / 10:04.1f}", (8, 20), 0, 0.5, (255,) * 3)
        for i in range(13)
    ]
    noises = [cv2.add(frame, rng.integers(0, 3, frame.shape, np.uint8)) for _ in range(13)]
    said = reasons([(bgr, {}) for bgr in (clocks if disguise == "clock" else noises)])
    assert "frozen" in said[-1] and not any(said[:9])


def test_late_frames_are_blind_but_another_clock_is_not(frame):
    for delays, late in (([0, 0.5, 3], True), ([9000, 9000, 9003], False), ([-9000] * 3, False)):
        said = reasons([(rippled(frame, i), {"delay": delay}) for i, delay in enumerate(delays)])
        assert ("late" in said[-1]) == late and not any(said[:2])


@pytest.mark.parametrize("names", [("bow", "stern"), ("camera", "camera")])
def test_two_cameras_on_one_topic_are_blind(names):
    views = rendered([("boat", 6, 0)]).bgr, rendered(shore=True, seed=4, pitch=0.1).bgr
    said = reasons([(rippled(views[i % 2], i), {"frame_id": names[i % 2]}) for i in range(9)])
    assert all("more than one camera" in reason for reason in said[5:])


BOX = np.array([[246.0, 150, 266, 184]])


@pytest.mark.parametrize(
    ("messages", "name", "boats"),
    [
        ([(BOX / [512, 288, 512, 288], "person")], "boat", 1),
        ([(BOX, "kayaker")], "boat", 1),
        ([(BOX, "person"), (BOX[:0], "")], "boat", 1),
        ([(BOX, "sailboat")], "boat", 0),
        ([(BOX, "red_buoy")], "buoy", 0),
        ([(BOX, "swimmer")], "person", 0),
        ([(BOX, "log")], "obstacle", 0),
    ],
)
def test_what_another_detector_sees_on_the_water_blocks(detector, messages, name, boats):
    scene, finder = detector(rendered().bgr), CorridorFinder(METRES)
    for xyxy, kind in messages:
        finder.add_detections(
            10, Detections.from_named(xyxy, [0.9] * len(xyxy), [kind] * len(xyxy))
        )
    passage = finder(10, scene.edge, Detections())
    assert not clear_ahead(passage) and len(passage.hidden_boats.xyxy) == boats
    assert [track.class_id for track in passage.tracks] == [name]


def test_photos_of_mixed_sizes_each_get_their_hidden_boats(detector):
    finder = CorridorFinder()
    for stamp, size in enumerate([(512, 288), (300, 400), (640, 480)], 1):
        scene = detector(rendered(size=size).bgr)
        finder.add_detections(
            stamp / 10, Detections.of(np.array([[0.4, 0.5, 0.45, 0.7]]) * (size * 2), 1, "person")
        )
        assert len(finder(stamp / 10, scene.edge, scene.obstacles).hidden_boats.xyxy) == 1


@cache
def find_near_buoys(data):
    """Each large labelled buoy of the clips, with its frame."""
    return [
        (data / clip / record.image, box)
        for clip in ("clips/gates", "clips/ball_course")
        for record in read_box_file(data / f"{clip}.jsonl")
        for box in record.boxes.xyxy
        if min(box[2:] - box[:2]) > record.size[0] / 60
    ]


@settings(max_examples=60)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["nothing", "leaf", "drop", "glare", "night", "lost data"]),
    st.sampled_from([None, *WRONG_IMUS.values()]),
    st.sampled_from([None, 1.25, 2]),
)
def test_no_corridor_runs_through_a_real_buoy_however_the_input_is_spoilt(
    data, detector, number, kind, imu, scale
):
    buoys = find_near_buoys(data)
    path, (x1, y1, x2, y2) = buoys[number % len(buoys)]
    bgr, x = cv2.imread(str(path)), (x1 + x2) / 2
    passage = look(
        detector(spoil(bgr, kind, x, (y1 + y2) / 2)),
        imu,
        scale and calibration(scale, bgr.shape[1::-1]),
    )
    assert not any(
        c.left_column < x < c.right_column and c.clear_row < y2 - (y2 - y1) / 4
        for c in passage.corridors
    )
    assert passage.corridors or passage.reason


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(-90, 90))
def test_no_corridor_runs_through_a_real_buoy_however_far_the_boat_rolls(
    data, detector, number, degrees
):
    buoys = find_near_buoys(data)
    path, box = buoys[number % len(buoys)]
    bgr, turn = roll_frame(cv2.imread(str(path)), degrees)
    box = warp_boxes(box[None], turn)
    assume(((box >= 0) & (box <= bgr.shape[1::-1] * 2)).all())
    passage = look(detector(bgr))
    assert passage.corridors or passage.reason
    for c in passage.corridors:
        buoy = project_boxes(Detections.of(box), passage.ranger)
        assert (
            not c.right_bearing < buoy.spans.mean() < c.left_bearing
            or c.clear_range <= buoy.best[0]
        )


@pytest.mark.parametrize("blind", [2.9, 3.1, 3.6])
def test_a_buoy_that_the_frame_cuts_off_is_nearer_where_the_water_comes_into_view_late(blind):
    """A roll lifts one lower corner of the frame. There only the top of a near buoy shows."""
    bearings = np.arange(-40, 41) * BEAM
    far = np.full(len(bearings), np.inf)
    water = Sweep(bearings, far, far, np.full(len(bearings), 30.0), np.full(len(bearings), 2.0))
    water.blind[bearings > 0.35] = blind
    bearing = np.arcsin(1.55 / blind)  # outside the margin, were it as far off as it seems
    settings = METRES.update({"look_ahead": 6, "boat_beam": 1, "margin": 0.8})

    def is_open(seeming):
        ranges = np.array([seeming])
        spans, names = bearing + np.array([[-0.01, 0.01]]), np.array([""])
        buoy = Sectors(spans, 0.8 * ranges, ranges, np.ones(1), names, names)
        corridors, _ = find_metric_corridors(water, buoy, np.ones(1, bool), settings)
        return any(c.right_bearing <= 0 <= c.left_bearing for c in corridors)

    assert is_open(1.1 * blind) and not is_open(blind)
