from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import METRES, flat_sea, project_buoy, quaternion, rendered, renderer

from usv_obstacle_detection.benchmarks import sea_trials
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.corridors import CorridorFinder
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.geometry.frames import rotation
from usv_obstacle_detection.geometry.imu import ImuHistory
from usv_obstacle_detection.geometry.lens import Lens
from usv_obstacle_detection.simulation.renderer import Pose

K = np.array([[600.0, 0, 650], [0, 610, 350], [0, 0, 1]])
LENSES = {
    "plumb_bob": [-0.25, 0.07, 0.001, -0.002, 0.0],
    "rational_polynomial": [0.5, -0.1, 0.001, 0.001, 0.01, 0.8, -0.05, 0.02],
    "equidistant": [-0.03, 0.01, -0.005, 0.001],
}


def info(model="plumb_bob", **changes):
    roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    projection = [500, 0, 640, 0, 0, 500, 360, 0, 0, 0, 1, 0]
    fields = {
        "width": 1280,
        "height": 720,
        "k": K.ravel(),
        "p": projection,
        "d": LENSES.get(model, [1]),
        "roi": roi,
    }
    return SimpleNamespace(**fields | changes, distortion_model=model)


def look(finder, detector, bgr, stamp=1.0):
    scene = detector(bgr)
    return finder(stamp, scene.edge, scene.obstacles.xyxy)


@pytest.mark.parametrize("scale", [1, 0.5])
@pytest.mark.parametrize("model", LENSES)
def test_rays_invert_opencvs_projection_at_any_size(model, scale):
    rays = np.column_stack(
        [np.random.default_rng(0).uniform(-1, 1, (50, 2)) * (0.9, 0.5), np.ones(50)]
    )
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels = project(rays[:, None], np.zeros(3), np.zeros(3), K, np.array(LENSES[model]))[0][:, 0]
    camera = Lens.from_info(info(model)).for_picture(int(1280 * scale), int(720 * scale))
    found = camera.rays((pixels + 0.5) * scale)
    assert found / found[:, 2:] == pytest.approx(rays, abs=5e-4)
    assert camera.points(rays) == pytest.approx((pixels + 0.5) * scale, abs=0.02)


def test_rectified_cropped_uncalibrated_and_unusable_camera_info():
    assert Lens.from_info(info(), rectified=True).points(np.array([[1.0, 0, 1]]))[
        0
    ] == pytest.approx([1140.5, 360.5])
    cropped = info(roi=SimpleNamespace(x_offset=100, y_offset=50, width=800, height=600))
    assert Lens.from_info(cropped).for_picture(400, 300).centre == pytest.approx([275.25, 150.25])
    assert Lens.from_info(info(k=np.zeros(9))) is None
    with pytest.raises(InputError, match="another shape"):
        Lens.from_info(info()).for_picture(640, 480)
    with pytest.raises(InputError, match="double_sphere"):
        Lens.from_info(info("double_sphere"))


def test_the_imu_is_interpolated_to_the_stamp():
    imu = ImuHistory()
    imu.add(1.0, quaternion(roll=0.1))
    imu.add(1.05, (0, 0, 0, 0))
    imu.add(1.1, [-part for part in quaternion(roll=0.2)])
    assert Rotation.from_quat(imu.at(1.025)).as_euler("xyz")[0] == pytest.approx(0.125, abs=1e-4)
    imu.add(-5.0, quaternion())  # a looped bag
    assert imu.gap(1.0) == 6


@pytest.mark.parametrize(
    "case",
    [
        "imu",
        "imu upside down",
        "mounted askew",
        "horizon",
        "shore",
        "mounting",
        "camera upside down",
        "astern",
    ],
)
def test_a_buoy_is_placed_right_from_each_source_of_attitude(detector, case):
    roll, pitch = np.radians([8, 4])
    view = rendered([("buoy", 6, 2)], shore=case != "horizon", roll=roll, pitch=pitch)
    trees = cv2.resize(
        np.random.default_rng(0).uniform(0.4, 1.4, (48, 85, 1)) * (40, 70, 50), (512, 288)
    )
    sky, rows = view.labels == 2, {"shore": 20, "mounting": 288}.get(case, 0)  # of trees
    wooded = sky & (np.arange(288)[:, None] >= sky.sum(axis=0) - rows)
    bgr = np.where(wooded[..., None], trees.astype(np.uint8), view.bgr)
    askew = {"camera_roll": 8, "camera_pitch": 4}
    changes, orientation = {
        "imu": ({}, quaternion(roll, pitch, 2.0)),
        "imu upside down": ({"imu_roll": 180}, quaternion(roll + np.pi, pitch)),
        "mounted askew": (askew, quaternion()),
        "horizon": ({}, None),
        "shore": ({}, None),
        "mounting": (askew, None),
        "camera upside down": ({}, quaternion(roll, pitch)),
        "astern": (askew | {"camera_yaw": 180}, quaternion()),
    }[case]
    finder = CorridorFinder(replace(METRES, **changes))
    if orientation:
        finder.add_imu(1.0, orientation)
    if case == "camera upside down":
        detector, bgr = ObstacleDetector(upside_down=True), bgr[::-1, ::-1]
    passage = look(finder, detector, bgr)
    assert ("imu" if orientation else case) in passage.sources  # a shore is not a horizon
    place = np.array([6, 2]) * (-1 if case == "astern" else 1)
    # A shore is taken to be of a usual height, and so nearer than these trees at infinity.
    assert passage.tracks[0].position == pytest.approx(place, abs=0.8 if case == "shore" else 0.45)
    assert np.nanmin(passage.scan.ranges) < np.hypot(6, 2)
    beam = np.cos(passage.scan.bearings - np.arctan2(place[1], place[0])).argmax()
    # On the mounting alone the waves may pitch the boat by 5 degrees, and roll it by 10.
    assert (2 if case == "mounting" else 3) < passage.scan.hits[beam] < np.hypot(6, 2)
    assert case == "shore" or (passage.scan.range_max > 15) == (case != "mounting")


def test_a_beam_that_is_clear_only_part_of_the_way_is_unknown(detector):
    finder = CorridorFinder(METRES)
    finder.add_imu(1.0, quaternion(pitch=0.6))
    passage = look(finder, detector, rendered(pitch=0.6).bgr)  # all water, out to 6 m
    assert not np.isposinf(passage.scan.ranges).any()
    assert all(corridor.clear_range < 6 for corridor in passage.corridors)


def test_ranges_are_accurate_and_err_to_the_near_side():
    exact = sea_trials.range_figures(*sea_trials.CONDITIONS["true attitude"], worlds=4)
    assert exact["best estimate's error, 2-10 m"] <= 0.05
    biased = sea_trials.range_figures(*sea_trials.CONDITIONS["biased IMU"], worlds=4)
    assert biased["too far"] <= 0.02 and biased["published over true, to 10 m"] >= 0.7


@pytest.mark.parametrize("with_imu", [True, False])
def test_ids_hold_through_roll_yaw_and_a_dropout(detector, with_imu):
    world = renderer([("buoy", 11, 0), ("buoy", 10, -3)])
    finder = CorridorFinder(METRES)
    seen = []
    for step in range(36):
        time = step / 10
        pose = Pose(
            1.5 * time,
            0,
            1,
            0.17 * np.sin(1.5 * time),
            0.05 * np.sin(2 * time),
            -0.2 * np.sin(time),
        )
        if with_imu:
            finder.add_imu(time, quaternion(pose.roll, pose.pitch, pose.yaw))
        scene = detector(world(pose, time).bgr)
        passage = finder(time, scene.edge, scene.obstacles[: 0 if 20 <= step < 24 else None])
        tracks = sorted(
            (t for t in passage.tracks if t.confirmed and t.position[0] < 14),
            key=lambda t: -t.position[1],
        )
        seen.append(tuple(track.id for track in tracks))
        if step == 22:
            assert np.nanmin(passage.scan.ranges) < 8  # remembered, though unseen
    assert len(set(seen[5:])) == 1 and len(seen[-1]) == 2
    if with_imu:
        assert tracks[0].time_to_collision == pytest.approx((11 - 1.5 * time) / 1.5, rel=0.35)
        assert tracks[1].time_to_collision == np.inf
        assert np.hypot(*tracks[0].velocity) == pytest.approx(1.5, abs=0.4)


def test_a_sparkle_blocks_at_once_but_not_for_long(detector):
    scene = detector(rendered().bgr)
    finder = CorridorFinder(METRES)
    clear = []
    for step in range(4):
        passage = finder(
            step / 10, scene.edge, np.array([[250.0, 200, 260, 206]] * (step == 1)).reshape(-1, 4)
        )
        clear.append(any(c.right_bearing < 0 < c.left_bearing for c in passage.corridors))
    assert clear == [True, False, True, True]


def test_the_example_helm_gets_through_where_steering_straight_does_not():
    figures = sea_trials.voyage_figures(range(3))
    assert (figures["arrivals"], figures["collisions"]) == (3, 0)
    assert figures["collisions when steering straight"] == 2


def test_a_thing_that_has_left_the_view_gives_its_id_to_no_other():
    finder = CorridorFinder(METRES)
    for step in range(16):
        boxes = [project_buoy(5, -4)] if step < 10 else []
        (gone,) = finder(step / 10, flat_sea(), Detections.of(boxes, 0.95)).tracks
    tracks = finder(1.6, flat_sea(), Detections.of([project_buoy(6.4, -0.5)], 0.3)).tracks
    (new,) = [track for track in tracks if not track.unseen]
    assert new.id != gone.id and not new.confirmed


@pytest.mark.parametrize(("score", "aside"), [(0.05, 0.0), (0.05, 0.7), (0.6, 0.7)])
def test_a_ripple_that_takes_a_track_is_not_believed_on_its_past(score, aside):
    finder = CorridorFinder(METRES)
    for step in range(12):  # at 2 frames a second, a track is looked for far around
        (known,) = finder(step / 2, flat_sea(), Detections.of([project_buoy(3, 0)], 0.6)).tracks
    (track,) = finder(6, flat_sea(), Detections.of([project_buoy(3, aside)], score)).tracks
    assert known.confirmed and track.id == known.id
    assert track.confirmed == (not aside or score > 0.5)


def test_a_second_box_now_and_then_leaves_no_twin_track():
    finder = CorridorFinder(METRES)
    for step, places in enumerate([[0]] * 6 + [[0, 0.2], [0], [0, 0.2], [0], [0, 0.2], [0]]):
        boxes = Detections.of([project_buoy(10, y) for y in places], 0.9)
        tracks = finder(step / 10, flat_sea(), boxes).tracks
    assert [track.id for track in tracks] == [1]


def test_rotations_are_scipys():
    for angles in np.random.default_rng(0).uniform(-4, 4, (50, 3)):
        assert rotation(*angles) == pytest.approx(Rotation.from_euler("xyz", angles).as_matrix())
