"""TF, the map and several cameras, on exact boxes; and on the rendered sea."""

import itertools
import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import (
    LEVEL,
    METRES,
    clear_ahead,
    flat_sea,
    project_buoy,
    quaternion,
    rendered,
    run_voyage,
)

from usv_obstacle_detection.benchmarks import gate_trials
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.scene import SeaEdge
from usv_obstacle_detection.corridors import CorridorFinder, Status
from usv_obstacle_detection.corridors.gates import GatePilot
from usv_obstacle_detection.geometry.odometry import BoatPose
from usv_obstacle_detection.pipeline.topics import passage_messages
from usv_obstacle_detection.settings import FinderSettings
from usv_obstacle_detection.simulation.boat import OPTICAL
from usv_obstacle_detection.tracking.obstacle_map import MAX_THINGS, MapThing


def see(buoys, place=0j, yaw=0.0, name="buoy"):
    """Exact boxes of the buoys, which map places to colours, from a camera at a place."""
    seen = {(at - place) * np.exp(-1j * yaw): colour for at, colour in buoys.items()}
    seen = {
        at: colour for at, colour in seen.items() if 2.2 < at.real < 25 and abs(np.angle(at)) < 0.66
    }
    return Detections.of(
        [project_buoy(at.real, at.imag) for at in seen], 0.95, name, list(seen.values())
    )


def sail(finder, buoys, times, speed=1.0, start=0.0, shift=0j, name="buoy"):
    for time in times:
        place = speed * (time - start)
        finder.add_imu(time, LEVEL)
        finder.add_odometry(time, ((place + shift).real, (place + shift).imag, 0), LEVEL)
        passage = finder(
            time, flat_sea(), see(buoys(time) if callable(buoys) else buoys, place, name=name)
        )
    return passage


def places(finder):
    return {thing.colour: complex(thing.x, thing.y) for thing in finder.map.list_things()}


def read_transform(stamped):
    shift = stamped.fields["transform"].fields
    return [list(shift[part].fields.values()) for part in ("translation", "rotation")]


@pytest.mark.parametrize(("yaw", "roll"), [(0, 0), (90, 0), (180, 0), (0, 180), (-90, 180)])
def test_a_buoy_lands_where_it_is_in_the_users_own_tree(detector, yaw, roll):
    mount = Rotation.from_euler("xyz", [roll, 5, yaw], degrees=True)
    lens = np.array([0.8, -0.3, 1])
    finder = CorridorFinder(settings := FinderSettings(hfov=80))
    finder.add_transform("base_link", "mast", (0.8, 0, 0.4), LEVEL)
    finder.add_transform("mast", "camera_link", (0, -0.3, 0.6), mount.as_quat().tolist())
    finder.add_transform("camera_link", "optical", (0, 0, 0), OPTICAL.as_quat().tolist())
    finder.add_transform("base_link", "imu_link", (0, 0, 0), quaternion(roll=np.pi))
    finder.add_imu(1, quaternion(roll=np.pi), "imu_link")
    bgr = rendered([("buoy", 6, 1.9)], pitch=np.radians(5)).bgr
    turned = finder.motion.tf.is_upside_down("base_link", "optical")
    scene = detector(bgr[::-1, ::-1] if roll else bgr, turned)
    passage = finder(1, scene.edge, scene.obstacles, frame_id="optical")
    sent = {
        topic: make().fields
        for topic, make in passage_messages(passage, 10**9, "level", settings).items()
    }
    now, ahead = sent["/tf"]["transforms"]
    xyz, xyzw = read_transform(now)
    assert now.fields["header"].fields["frame_id"] == "base_link" and "imu" in passage.sources
    assert (
        ahead.fields["header"].fields["stamp"].fields["nanosec"] >= 50_000_000
    )  # Nav2 waits for it
    true = lens + Rotation.from_euler("z", yaw, degrees=True).apply([6, 1.9, 0])
    track = list(sent["tracks"]["tracks"][0].fields["position"].fields.values())
    assert Rotation.from_quat(xyzw).apply([*track, 0]) + xyz == pytest.approx(true, abs=0.5)
    scan = sent["obstacle_scan"]
    bearing = scan["angle_min"] + scan["angle_increment"] * np.nanargmin(scan["ranges"])
    hit = Rotation.from_quat(xyzw).apply(
        np.hypot(6, 1.9) * np.array([np.cos(bearing), np.sin(bearing), 0])
    )
    assert hit + xyz == pytest.approx(true, abs=0.6)


def test_typed_mountings_override_tf_and_odometry_gives_the_attitude():
    finder = CorridorFinder(FinderSettings(hfov=80, camera_height=2))
    finder.add_transform("base_link", "optical", (0, 0, 1), OPTICAL.as_quat().tolist())
    finder.add_odometry(1, (0, 0, 0), quaternion(1e-4, 1e-4))
    passage = finder(1, flat_sea(), see({6 + 0j: "red"}), frame_id="optical")
    assert "odometry" in passage.sources and passage.tracks[0].position[0] == pytest.approx(
        12, abs=0.3
    )


def test_a_detector_that_has_not_heard_of_an_upturned_camera_gives_unknown():
    finder = CorridorFinder(FinderSettings(hfov=80))
    turned = (OPTICAL * OPTICAL.from_euler("z", np.pi)).as_quat().tolist()
    finder.add_transform("base_link", "optical", (0, 0, 1), turned)
    passage = finder(1, flat_sea(), Detections(), frame_id="optical")
    assert passage.status == Status.UNKNOWN and "upside down" in passage.reason
    assert clear_ahead(finder(1.1, flat_sea().rotate_180(), Detections(), frame_id="optical"))


def test_buoys_keep_their_place_get_surer_and_block_from_the_blind_zone():
    finder, buoys = CorridorFinder(METRES), {12 + 0.2j: "red", 14 - 4j: "green"}
    sail(finder, buoys, np.arange(0, 2, 0.1))
    early = {thing.id: np.trace(thing.covariance) for thing in finder.map.list_things()}
    sail(finder, buoys, np.arange(2, 10.5, 0.1))
    for time in np.arange(10.5, 15, 0.1):  # stopped, with the red one under the bow
        finder.add_odometry(time, (10.5, 0, 0), LEVEL)
        passage = finder(time, flat_sea(), Detections())
    assert places(finder) == pytest.approx({colour: at for at, colour in buoys.items()}, abs=0.2)
    assert all(np.trace(thing.covariance) < early[thing.id] for thing in finder.map.list_things())
    assert not clear_ahead(passage) and np.nanmin(passage.scan.ranges) < 1.6


def test_a_near_look_at_a_colour_outweighs_many_far_ones():
    finder = CorridorFinder(METRES)
    sail(finder, {20 + 1j: "green"}, np.arange(0, 14, 0.1))
    assert list(places(finder)) == ["green"]
    sail(finder, {20 + 1j: "black"}, np.arange(14, 15.5, 0.1))
    assert list(places(finder)) == ["black"]


def test_a_ripple_beside_a_hidden_buoy_does_not_drag_it_off():
    finder = CorridorFinder(METRES)
    sail(finder, {14 + 1j: "red"}, np.arange(0, 6, 0.1))
    sail(finder, {14 + 1.7j: ""}, np.arange(6, 6.8, 0.1), name="obstacle")
    assert places(finder)["red"] == pytest.approx(14 + 1j, abs=0.1)


def test_a_buoy_that_goes_unnamed_for_a_while_stays_one_thing():
    finder = CorridorFinder(METRES)
    sail(finder, {14 + 1j: "red"}, np.arange(0, 4, 0.1))
    sail(finder, {14 + 1j: ""}, np.arange(4, 6, 0.1), name="obstacle")
    assert [(thing.id, thing.unseen) for thing in finder.map.list_things()] == [(1, 0)]


def test_a_buoy_that_was_first_seen_too_near_comes_to_its_place():
    """As when its first boxes take in its reflection."""
    finder = CorridorFinder(METRES)
    sail(finder, {7 + 0j: "red"}, np.arange(0, 0.3, 0.1), speed=0)
    sail(finder, {12 + 0j: "red"}, np.arange(0.3, 3, 0.1), speed=0)
    assert places(finder) == pytest.approx({"red": 12}, abs=1)


def test_a_buoy_whose_top_alone_shows_still_blocks_from_where_it_is():
    finder = CorridorFinder(METRES)
    sail(finder, {8 + 0.8j: "red"}, np.arange(0, 6.5, 0.1))
    finder.add_imu(6.5, LEVEL)
    finder.add_odometry(6.5, (6.5, 0, 0), LEVEL)
    top = project_buoy(1.5, 0.8, size=0.4).clip(0, [1280, 720] * 2)
    passage = finder(6.5, flat_sea(), Detections.of([top], 0.95, "buoy", "red"))
    assert passage.tracks[0].map_id and np.nanmin(passage.scan.best) < 1.9


def test_what_is_looked_at_and_gone_is_forgotten():
    finder = CorridorFinder(METRES)
    sail(finder, {14 + 1j: "red", 14 - 3j: "green"}, np.arange(0, 4, 0.1))
    sail(finder, {14 + 1j: "red"}, np.arange(4, 7, 0.1))
    assert list(places(finder)) == ["red"]


def test_a_jump_in_odometry_or_a_looped_bag_makes_no_twins():
    finder, buoys = CorridorFinder(METRES), {14 + 1j: "red"}
    sail(finder, buoys, np.arange(0, 3, 0.1))
    (before,) = finder.map.list_things()
    sail(finder, buoys, np.arange(3, 5, 0.1), shift=30j)
    (after,) = finder.map.list_things()
    assert after.id == before.id and (after.x, after.y) == pytest.approx((14, 31), abs=0.4)
    sail(finder, buoys, np.arange(0, 3, 0.1))
    assert len(finder.map.list_things()) == 1 and places(finder)["red"] == pytest.approx(
        14 + 1j, abs=0.4
    )


def test_a_crossing_boat_has_its_true_velocity_and_closest_approach():
    finder = CorridorFinder(METRES)
    (track,) = sail(
        finder, lambda t: {15 + 1j * (1.5 * t - 7): ""}, np.arange(0, 4, 0.1), name="boat"
    ).tracks
    assert track.ground_velocity == pytest.approx([0, 1.5], abs=0.4)
    assert (track.time_to_closest, track.closest_distance) == pytest.approx((3.9, 8.6), abs=1.3)


def test_the_map_stays_within_its_limit():
    finder = CorridorFinder(METRES)
    for stop in range(MAX_THINGS // 24 + 4):
        buoys = {complex(x, y * x): "red" for x in (3, 4.5, 7) for y in np.linspace(-0.7, 0.7, 8)}
        for time in stop * 100 + np.arange(4) / 10:
            finder.add_imu(time, LEVEL)
            finder.add_odometry(time, (stop * 100, 0, 0), LEVEL)
            passage = finder(time, flat_sea(), see(buoys))
    assert len(finder.map.list_things()) == MAX_THINGS and len(passage.tracks) == 24


def test_two_cameras_give_one_track_and_a_dead_ones_sector_is_unknown():
    yaws = {"port": 25, "starboard": -25}
    settings = METRES.update(
        {"cameras": "port,starboard", "mavros_scan": True}
        | {f"{n}.camera_yaw": yaw for n, yaw in yaws.items()}
    )
    finder, buoys = CorridorFinder(settings), {8 + 0.5j: "red", 4 - 5j: "green"}

    def watch(times, *cameras):
        for time in times:
            finder.add_imu(time, LEVEL)
            for name in cameras:
                finder.observe(
                    time, flat_sea(), see(buoys, yaw=np.radians(yaws[name])), camera=name
                )
            passage = finder.answer(time)
        return passage

    both = watch(np.arange(0, 1, 0.1), *yaws)
    assert [track.colour for track in both.tracks] == ["green", "red"] and len(
        both.scan.ranges
    ) == 360
    assert both.corridors[0].left_bearing > np.radians(50) and not both.reason
    one = watch(np.arange(1, 4, 0.1), "port")
    assert "camera starboard is silent" in one.reason and np.isnan(one.scan.ranges[180 - 40])
    assert one.corridors and all(c.right_bearing > np.radians(-15) for c in one.corridors)
    first, step, bins = one.scan.for_mavros()
    assert bins[round((np.radians(40) - first) / step)] < 0.5  # so ArduPilot does not go there
    finder.observe(4, SeaEdge.unknown(512, 288), Detections(), camera="port")
    assert finder.answer(4).status == Status.UNKNOWN


def test_run_maps_a_bag_with_two_cameras_from_tf_alone(tmp_path):
    run_voyage(tmp_path, "--bag")
    stored = json.loads((tmp_path / "out/map.json").read_text())
    things = {thing["colour"]: thing for thing in stored["things"] if thing["class"] == "buoy"}
    assert (stored["version"], stored["frame_id"], len(stored["things"])) == (1, "odom", 2)
    assert [things[colour][axis] for colour in ("red", "green") for axis in "xy"] == pytest.approx(
        [9, 2.5, 9, -2.5], abs=0.5
    )
    features = json.loads((tmp_path / "out/map.geojson").read_text())["features"]
    longitude, latitude = next(
        f["geometry"]["coordinates"] for f in features if f["id"] == things["red"]["id"]
    )
    assert (longitude * 111_320, latitude * 110_574) == pytest.approx(
        (-2.5, 9), abs=0.6
    )  # x runs north


def test_gates_are_run_in_order_and_mapped():
    figures = gate_trials.gate_figures(range(2))
    assert (figures["run in order"], figures["collisions"]) == (2, 0)
    assert figures["median error, m"] <= 0.5 and figures["colour right"] >= 0.95


def test_no_collision_when_a_camera_dies():
    assert gate_trials.gate_figures(range(1), camera_dies=True)["collisions"] == 0


def test_a_rendered_boats_speed_is_right():
    assert gate_trials.measure_crossing(0) == pytest.approx(1, abs=0.3)


def test_cameras_that_take_turns_map_a_gate_as_exactly_as_one_does():
    finder = CorridorFinder(METRES.update({"cameras": "first,second"}))
    buoys = {"first": {14 + 2j: "red"}, "second": {14 - 2j: "green"}}
    for time, name in zip(np.arange(0, 3, 0.15), itertools.cycle(buoys)):
        finder.add_imu(time, LEVEL)
        finder.add_odometry(time, (3 * time, 0, 0), LEVEL)
        if finder.observe(time, flat_sea(), see(buoys[name], 3 * time), camera=name):
            finder.answer(time)
    assert places(finder) == pytest.approx({"red": 14 + 2j, "green": 14 - 2j}, abs=0.1)


def test_a_camera_that_starts_late_is_not_answered_a_frame_late_for_ever():
    finder = CorridorFinder(METRES.update({"cameras": "first,second"}))
    due = []
    for time, name in [(0, "first"), *itertools.product([0.1, 0.2, 0.3], ["first", "second"])]:
        if finder.observe(time, flat_sea(), Detections(), camera=name):
            finder.answer(time)
            due.append((time, name))
    assert due[-2:] == [(0.2, "second"), (0.3, "second")]


def test_a_false_buoy_beside_a_gate_does_not_hide_it():
    pilot = GatePilot()
    pilot.things = [
        MapThing(0, "buoy", colour, x, y, np.eye(2), 0.5, 0j, 0)
        for colour, x, y in [("red", 12, 5), ("green", 12, 0), ("green", 15, 4.5)]
    ]
    assert 0 < pilot(BoatPose(0j, 0)) < np.arctan2(5, 12)
    assert pilot(BoatPose(8 + 2.5j, 0)) == pytest.approx(0)


@pytest.mark.parametrize("near", [3.5, 5, 7])
def test_a_far_boat_does_not_inherit_the_place_of_a_near_ripple(near):
    finder = CorridorFinder(METRES)
    for time in np.arange(0, 4, 0.2):
        finder.add_imu(time, LEVEL)
        finder.add_odometry(time, (0, 0, 0), LEVEL)
        box = project_buoy(near, 0, size=near / 6) if time < 0.3 else project_buoy(15, -1, size=3)
        finder(time, flat_sea(), Detections.of([box], 0.95, "boat"))
    (boat,) = finder.map.list_things()
    assert boat.velocity == 0 and boat.x == pytest.approx(15, abs=1.5)
