"""The traps of Nav2's obstacle layer and of mavros, as their sources have them."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from support import rendered

from usv_obstacle_detection.corridors import CorridorFinder
from usv_obstacle_detection.corridors.scan import Scan
from usv_obstacle_detection.geometry.observation import BEAM
from usv_obstacle_detection.pipeline.topics import passage_messages
from usv_obstacle_detection.settings import FinderSettings

CONFIG = Path(__file__).parents[2] / "config"
NAV2 = yaml.safe_load((CONFIG / "nav2.yaml").read_text())
COSTMAP, GLOBAL = (
    NAV2[name][name]["ros__parameters"] for name in ("local_costmap", "global_costmap")
)
LAYER = COSTMAP["camera_layer"]
(SOURCE,), (CLEARING,) = (
    [LAYER[name] for name in LAYER["observation_sources"].split() if LAYER[name][job]]
    for job in ("marking", "clearing")
)
SETTINGS = FinderSettings(camera_height=1, hfov=80, mavros_scan=True)


def sent(detector, bgr, imu=True):
    finder, scene = CorridorFinder(SETTINGS), detector(bgr)
    if imu:
        finder.add_imu(1, (0, 0, 0, 1))
    makers = passage_messages(finder(1, scene.edge, scene.obstacles.xyxy), 10**9, "level", SETTINGS)
    return {topic: make().fields for topic, make in makers.items()}


def marked_by_nav2(scan):
    """+inf moves to just inside range_max; what is outside the limits is dropped."""
    ranges = np.where(
        np.isposinf(scan["ranges"]) & SOURCE["inf_is_valid"],
        scan["range_max"] - 1e-4,
        scan["ranges"],
    )
    kept = ranges[(ranges >= np.float32(scan["range_min"])) & (ranges < scan["range_max"])]
    return kept[(kept >= SOURCE["obstacle_min_range"]) & (kept < SOURCE["obstacle_max_range"])]


def test_nav2s_useless_defaults_are_all_replaced():
    assert CLEARING["inf_is_valid"] and 0 < SOURCE["expected_update_rate"] <= 0.5
    assert CLEARING["raytrace_max_range"] > SOURCE["obstacle_max_range"] >= SETTINGS.look_ahead
    assert COSTMAP["width"] >= 2 * CLEARING["raytrace_max_range"]
    swing = SOURCE["obstacle_max_range"] * np.tan(np.radians(20))  # where TF keeps base_link level
    for limits in (LAYER, SOURCE, CLEARING):
        assert limits["min_obstacle_height"] < -swing and limits["max_obstacle_height"] > swing + 1


@pytest.mark.parametrize("imu", [True, False])
def test_open_water_marks_no_false_wall_and_a_buoy_is_marked(detector, frame, imu):
    scan = sent(detector, rendered().bgr, imu)["obstacle_scan"]
    assert np.isposinf(scan["ranges"]).mean() > 0.9 and not len(marked_by_nav2(scan))
    assert len(marked_by_nav2(sent(detector, frame, imu)["obstacle_scan"])) >= 5


def test_a_touching_obstacle_is_clamped_not_dropped():
    scan = Scan(np.zeros(1), np.array([0.01]), np.ones(1), np.zeros(1), 20.0)
    assert (
        len(
            marked_by_nav2(
                {"ranges": scan.ranges.astype(np.float32), "range_min": 0.2, "range_max": 20.0}
            )
        )
        == 1
    )
    assert int(np.float32(scan.for_mavros()[2][0]) * 100) >= 20


def test_a_buoy_under_the_bow_is_not_erased():
    blind_zone = 1 / np.tan(
        np.radians(25.3 - 5)
    )  # 16:9 at 80 degrees, with the bow lifted by a wave
    assert CLEARING["raytrace_min_range"] >= blind_zone


def test_mavros_gets_clockwise_bins_and_no_infinity(detector, frame):
    scan = sent(detector, frame)["mavros_scan"]
    angles = scan["angle_min"] + scan["angle_increment"] * np.arange(len(scan["ranges"]))
    assert len(angles) <= 72 and scan["angle_increment"] > 0 and not np.isinf(scan["ranges"]).any()
    assert angles[np.nanargmin(scan["ranges"])] == pytest.approx(-np.arctan2(2, 6), abs=0.08)
    ahead = scan["ranges"][np.abs(angles).argmin()]
    assert int(scan["range_max"] * 100) < int(ahead * 100) < 65535  # MAVLink's "nothing there"
    parameters = yaml.safe_load((CONFIG / "mavros.yaml").read_text())["/**/obstacle"][
        "ros__parameters"
    ]
    assert parameters["mav_frame"] == "BODY_FRD"


def test_a_mavros_bin_with_an_unknown_beam_is_never_clear():
    seen = np.where(np.arange(100) == 50, 3.0, 99)
    ranges = Scan(
        np.arange(100) * BEAM, np.full(100, np.inf), np.full(100, np.inf), seen, 20.0
    ).for_mavros()[2]
    assert ranges.min() == 3 and np.sum(ranges > 20) == 49


def test_when_blind_nav2_gets_no_scan_and_ardupilot_a_wall_all_round(detector, frame):
    topics = sent(detector, frame * 0)
    assert set(topics) == {"corridors", "markers", "mavros_scan"}
    scan = topics["mavros_scan"]
    assert len(scan["ranges"]) * scan["angle_increment"] == pytest.approx(2 * np.pi)
    assert ((scan["range_min"] < scan["ranges"]) & (scan["ranges"] < 0.5)).all()


def test_the_global_costmap_and_the_collision_monitor_take_our_scan():
    assert GLOBAL["camera_layer"] == LAYER and GLOBAL["plugins"] == COSTMAP["plugins"]
    monitor = NAV2["collision_monitor"]["ros__parameters"]
    assert [monitor[name]["topic"] for name in monitor["observation_sources"]] == [SOURCE["topic"]]
