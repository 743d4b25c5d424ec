from pathlib import Path

import pytest
import yaml

from usv_obstacle_detection.cli.options import load_settings
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.ros.dds import NEW_VARIABLE, OLD_VARIABLE, RANGE, choose_dds_environment
from usv_obstacle_detection.ros.launching import ARGUMENTS, Plan, choose_arguments
from usv_obstacle_detection.settings import AllSettings

CONFIG = Path(__file__).parents[2] / "config"


def launched(**arguments):
    return {node["executable"]: node for node in Plan(arguments, {}).list_nodes()}


def test_the_shipped_file_lists_and_describes_every_default():
    text = (CONFIG / "detect.yaml").read_text()
    assert AllSettings.load(CONFIG / "detect.yaml") == AllSettings()
    for name, node in vars(AllSettings()).items():
        assert set(yaml.safe_load(text)[f"/**/{name}"]["ros__parameters"]) == set(node.names())
        assert all(entry.metadata["about"] in text for entry in node.entries())


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("camera_hieght: 1", "did you mean 'camera_height'"),
        ("camera_height: 1,5", "must be a number"),
        ("camera_height: .nan", "must be a number"),
        ("hfov: 1.4", "radians"),
        ("rectified: 2", "true or false"),
        ("detections_width: 640", "both"),
        ("[", "detect.yaml"),
    ],
)
@pytest.mark.parametrize("section", ["corridor_finder", "/**"])
def test_a_bad_parameter_file_names_the_cause(tmp_path, line, words, section):
    (path := tmp_path / "detect.yaml").write_text(f"{section}:\n  ros__parameters:\n    {line}\n")
    with pytest.raises(InputError, match=words):
        AllSettings.load(path)


def test_launch_arguments_override_the_file_in_its_namespace(tmp_path):
    sections = {
        "corridor_finder": {"margin": 2},
        "/left/corridor_finder": {"hfov": 60},
        "right/corridor_finder": {"hfov": 70},
    }
    (path := tmp_path / "p.yaml").write_text(
        yaml.dump({k: {"ros__parameters": v} for k, v in sections.items()})
    )
    nodes = launched(
        params_file=str(path),
        namespace="left",
        camera_height="1",
        image_topic="/cam/image_raw/compressed",
    )
    assert set(nodes) == {"obstacle_detector", "corridor_finder"}
    finder = nodes["corridor_finder"]
    assert finder["parameters"] == [
        {"camera_height": 1.0, "hfov": 60.0, "margin": 2.0, "use_sim_time": False}
    ]
    assert ("camera_info", "/cam/camera_info") in finder["remappings"]


def test_a_person_detector_is_started_or_expected():
    own = launched(yolo_model="y.onnx", upside_down="true")
    other = launched(detections_topic="/d")
    assert own["person_detector"]["parameters"][0]["upside_down"] and "person_detector" not in other
    assert all(
        nodes["corridor_finder"]["parameters"][0]["expect_detections"] for nodes in (own, other)
    )


@pytest.mark.parametrize(
    ("environment", "middleware", "buffer", "expected"),
    [
        ({}, "fastrtps", 2**23, {OLD_VARIABLE: "udp.xml"}),
        ({}, "fastrtps", 212992, {OLD_VARIABLE: "shared_memory.xml"}),
        ({"ROS_DISTRO": "kilted"}, "fastrtps", 2**23, {NEW_VARIABLE: "udp.xml"}),
        (
            {RANGE: "LOCALHOST"},
            "fastrtps",
            2**23,
            {OLD_VARIABLE: "udp_localhost.xml", RANGE: "SYSTEM_DEFAULT"},
        ),
        ({RANGE: "LOCALHOST"}, "cyclonedds", 2**23, {}),
        ({RANGE: "LOCALHOST"}, "fastrtps", 212992, {}),
        ({RANGE: "OFF"}, "fastrtps", 2**23, {}),
        ({"ROS_LOCALHOST_ONLY": "1"}, "fastrtps", 2**23, {OLD_VARIABLE: "udp_localhost.xml"}),
        ({"ROS_LOCALHOST_ONLY": "1"}, "fastrtps", 212992, {}),
        ({OLD_VARIABLE: "mine.xml"}, "fastrtps", 2**23, {}),
    ],
)
def test_the_dds_profile_never_widens_what_the_user_restricted(
    environment, middleware, buffer, expected
):
    chosen = choose_dds_environment(CONFIG / "dds", environment, f"rmw_{middleware}_cpp", buffer)
    assert {name: Path(value).name for name, value in chosen.items()} == expected
    assert all(Path(value).exists() for name, value in chosen.items() if name != RANGE)


def section(name, *lines):
    return f"{name}:\n  ros__parameters:\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (section("corridor_finder", "hfov: 80") + "  boat_beam: 3\n", "line 4: .*indent"),
        (
            section("corridor_finder", "boat_beam: 3", "boat_beam: 1"),
            "line 4: .*again, after line 3",
        ),
        (section("coridor_finder", "boat_beam: 3"), "line 3: .*did you mean 'corridor_finder'"),
        (section("corridor_finder", "camera_yaw: 045"), "line 3: .*octal"),
        (
            section("/a/corridor_finder", "hfov: 80") + section("/b/corridor_finder", "hfov: 60"),
            "several namespaces",
        ),
    ],
)
def test_no_parameter_is_dropped_silently(tmp_path, text, words):
    (path := tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match=words):
        AllSettings.load(path)


@pytest.mark.parametrize(
    "name", ["corridor_finder", "/**/left/corridor_finder", "/boat/**", "/*/left/*"]
)
def test_sections_add_up_and_wildcards_match_as_in_ros(tmp_path, name):
    (path := tmp_path / "p.yaml").write_text(
        section(name, "boat_beam: 3") + section(name, "hfov: 80") + section("amcl", "margin: 9")
    )
    finder = AllSettings.load(path, "boat/left").corridor_finder
    assert (finder.boat_beam, finder.hfov, finder.margin) == (3, 80, 0.5)


def test_one_launch_takes_several_cameras():
    nodes = Plan({"image_topic": "/a/image,/b/image", "cameras": "port,starboard"}, {}).list_nodes()
    assert [node["namespace"] for node in nodes] == ["port", "starboard", ""]
    assert ("starboard/camera_info", "/b/camera_info") in nodes[-1]["remappings"]


def test_replay_publishes_where_the_nodes_listen():
    plan = Plan({"input": "trip", "image_topic": "/cam/image_raw", "imu_topic": "/ins/data"}, {})
    wanted = {rule for node in plan.list_nodes() for rule in node["remappings"]}
    assert set(plan.make_player()["remappings"]) == wanted and ("imu", "/ins/data") in wanted


@pytest.mark.parametrize("name", ["port/corridor_finder", "/port/*"])
def test_one_cameras_section_cannot_hold_what_is_the_finders(tmp_path, name):
    (path := tmp_path / "p.yaml").write_text(
        section("corridor_finder", "cameras: port,starboard") + section(name, "boat_beam: 3")
    )
    with pytest.raises(InputError, match=r"line 6: boat_beam is not used.*one corridor_finder"):
        AllSettings.load(path)


def test_only_what_reaches_no_node_is_said_to_be_unused(tmp_path, caplog):
    (path := tmp_path / "p.yaml").write_text(
        section("port/obstacle_detector", "threads: 2")
        + section("/**", "port.camera_yaw: 40", "costmap.base_frame: other")
        + section("/tender/corridor_finder", "boat_beam: 3")
    )
    given = {"image_topic": "a,b", "cameras": "port,starboard", "params_file": str(path)}
    port, starboard, finder = (node["parameters"][0] for node in Plan(given, {}).list_nodes())
    assert port["threads"] == 2 and "threads" not in starboard
    assert [name for name in finder if "." in name] == ["port.camera_yaw"]
    stray, other = caplog.messages
    assert "line 7: costmap.base_frame is not used: no camera" in stray
    assert "line 10: boat_beam is not used: /tender/corridor_finder" in other


def test_a_neighbours_launch_argument_is_ours_only_if_it_is_passed_to_us():
    theirs = {"device": "/dev/video0", "params_file": "nav2.yaml", "autostart": "false"}
    values = {name: default for name, (default, _) in ARGUMENTS.items()} | theirs
    values |= {"camera_height": "2", "input": "only the replay's", "map": "lake.yaml"}
    given, foreign = choose_arguments(ARGUMENTS, values, {"autostart"})
    assert foreign == {"device": "/dev/video0", "params_file": "nav2.yaml"}
    assert "input" not in given
    nodes = launched(**given)
    assert nodes["obstacle_detector"]["parameters"] == [{"autostart": False, "use_sim_time": False}]
    assert nodes["corridor_finder"]["parameters"][0]["camera_height"] == 2


def test_cameras_that_are_only_numbered_have_their_own_sections_too(tmp_path, caplog):
    (path := tmp_path / "p.yaml").write_text(
        section("camera1/obstacle_detector", "threads: 2")
        + section("/**", "camera2.camera_yaw: 40")
    )
    first, second = (load_settings(path, name, 2) for name in ("camera1", "camera2"))
    assert (first.obstacle_detector.threads, second.obstacle_detector.threads) == (2, 0)
    *_, finder = Plan({"image_topic": "a,b", "params_file": str(path)}, {}).list_nodes()
    assert finder["parameters"][0]["camera2.camera_yaw"] == 40 and not caplog.messages
