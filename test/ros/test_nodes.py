import json
import re
import signal
import subprocess
import time
from collections import defaultdict

import cv2
import numpy as np
import pytest
from harness import PROFILE, PROGRAMS, TYPES, Harness, stamp_of, wait
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader
from scipy.spatial.transform import Rotation
from support import LIMIT, START, camera_info, fake_yolo, rendered, rippled, write_bag

from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.msg import CorridorArray
from usv_obstacle_detection.ros.conversion import message_class

METRES = {"camera_height": 1, "hfov": 80}


def is_open(message, column):
    return any(c.left_column < column < c.right_column for c in message.corridors)


@pytest.mark.parametrize("source", ["real", "rendered"])
def test_the_nodes_and_run_send_the_same_on_every_topic(ros, source, request, tmp_path):
    if source == "real":
        paths = sorted((request.getfixturevalue("data") / "clips/gates").iterdir())[:5]
        frames = [cv2.imread(str(path)) for path in paths]
    else:
        frames = [
            rendered([("buoy", 7 - i / 4, 1), ("paddler", 9, -3)], roll=i / 50).bgr
            for i in range(5)
        ]
    frames += [frames[0] * 0, *[frames[0]] * 3]  # blind, and then frozen
    values = METRES | {
        "frozen_timeout": 0.001,
        "mavros_scan": True,
        "camera_timeout": 60,
        "scan_frame": "level",
    }
    (params := tmp_path / "p.yaml").write_text(json.dumps({"/**": {"ros__parameters": values}}))
    bag, out = write_bag(tmp_path / "bag", frames, topic="/image"), tmp_path / "out"
    subprocess.run(
        [PROGRAMS / "usv-detect", "run", bag, "--out", out, "--bag", "--params", params],
        check=True,
        timeout=LIMIT,
    )
    written = defaultdict(list)
    with Reader(out / "bag") as reader:
        for connection, _, raw in reader.messages():
            topic = connection.topic if connection.topic == "/tf" else connection.topic[1:]
            written[topic].append(
                deserialize_message(bytes(raw), message_class(connection.msgtype))
            )
    assert set(written) == set(TYPES) - {"detections", "obstacle_map", "cmd_vel", "/diagnostics"}
    assert "frozen" in written["sea_edge"][-1].reason == written["corridors"][-1].reason

    ros.listen(*written)
    ros.launch(params_file=params)
    camera = ros.publisher("image", "sensor_msgs/msg/Image")
    for topic in written:
        wait(lambda t=topic: ros.node.count_publishers(t), topic)
    dark = build.image(build.header(START - 10**8, "camera_optical"), frames[0][:32, :32] * 0)
    stop = ros.stream(lambda _: ros.send("image", dark), 5)
    ros.next("corridors", lambda m: stamp_of(m) < START)
    ros.next("overlay")
    stop()
    time.sleep(2)
    with Reader(bag) as reader:
        for (_, _, raw), answer in zip(reader.messages(), written["corridors"], strict=True):
            camera.publish(bytes(raw))
            # Only the last five are sent again, so a burst would lose a large picture for good.
            for topic in ("corridors", "water_mask", "overlay"):
                wait(lambda a=answer, t=topic: stamp_of(a) in map(stamp_of, ros.heard[t]), topic)
    for topic, expected in written.items():
        wait(lambda t=topic: repr(written[t][-1]) in map(repr, ros.heard[t][-3:]), topic)
        heard = ros.heard[topic][-len(expected) :]
        same = [repr(a) == repr(b) for a, b in zip(heard, expected, strict=True)]
        assert all(same), topic


@pytest.mark.parametrize("topic", ["image", "image/compressed"])
def test_hears_a_compressed_best_effort_camera_with_no_setting(ros, frame, topic):
    ros.listen("sea_edge")
    ros.launch("obstacle_detector")

    def send(index):
        data = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 80 + index % 3])[1].ravel()
        ros.send(
            topic,
            build.message(
                "sensor_msgs/CompressedImage", header=ros.head(), format="jpeg", data=data
            ),
            False,
        )

    ros.stream(send)
    edge = ros.next("sea_edge")
    assert (edge.status, edge.width, len(edge.x)) == (edge.STATUS_OK, 512, 512)
    assert abs(np.median(edge.y) - 144) < 4


def test_corridor_closes_around_a_person_whose_boat_is_unseen(ros, tmp_path):
    person = [0, 240, 112 + 150, 272, 112 + 200, 0, 0.9]  # letterboxed into 512 x 512
    model = fake_yolo(tmp_path / "yolo.onnx", [person], shape=(1, 3, 512, 512))
    ros.listen("corridors", "hidden_boats")
    ros.launch(yolo_model=model)
    stop = ros.camera(rendered().bgr)
    answer = ros.next("corridors", lambda m: m.corridors)
    assert answer.status == CorridorArray.STATUS_IMAGE_ONLY and "detections" in answer.sources
    assert is_open(answer, 20) and is_open(answer, 490)
    assert not any(is_open(answer, column) for column in (215, 256, 297))
    assert np.isnan(answer.corridors[0].clear_range)
    assert len(ros.next("hidden_boats").detections) == 1
    assert "CPUExecutionProvider" in ros.log("person_detector")

    ros.processes["person_detector"].send_signal(signal.SIGSTOP)
    assert not ros.next("corridors", lambda m: "person detector is silent" in m.reason).corridors
    ros.diagnosis("corridor_finder", "person detector is silent")
    ros.processes["person_detector"].send_signal(signal.SIGCONT)
    ros.next("corridors", lambda m: m.corridors)

    stop()
    answer = ros.next("corridors", lambda m: "camera is silent" in m.reason)
    assert answer.status == CorridorArray.STATUS_UNKNOWN and not answer.corridors


def test_takes_another_detector_with_numbered_classes_and_its_own_image_size(ros):
    ros.listen("corridors")
    ros.launch(detections_topic="theirs", detections_width=1024, detections_height=576)
    ros.camera(rendered().bgr)
    ros.next("corridors", lambda m: "no detections have come" in m.reason)
    boxes = np.array([[180.0, 300, 240, 400], [800, 100, 860, 200]])
    ros.stream(
        lambda _: ros.send(
            "theirs", build.detections(ros.head(), Detections.of(boxes, 0.9, ["0", "Dog"])), False
        ),
        5,
    )
    answer = ros.next("corridors", lambda m: m.corridors)
    assert not is_open(answer, 105) and is_open(answer, 415)


def test_a_buoy_to_port_is_to_port_in_every_output(ros, frame):
    ros.listen("corridors", "obstacle_scan", "mavros_scan", "tracks", "markers", "/tf", "cmd_vel")
    ros.launch(camera_height=1, mavros_scan=True, look_ahead=8)
    ros.start("example_planner")
    ros.camera(frame)
    ros.stream(lambda _: ros.send("camera_info", camera_info(ros.head(), 512, 288), False), 2)
    ros.stream(lambda _: ros.send("imu", build.imu(ros.head(), (0, 0, 0, 1)), False), 50)
    answer = ros.next("corridors", lambda m: "imu" in m.sources)
    bearing = np.arctan2(2, 6)
    assert answer.status == CorridorArray.STATUS_METRIC
    assert not any(c.right_bearing < bearing < c.left_bearing for c in answer.corridors)
    assert any(c.right_bearing < -bearing < c.left_bearing for c in answer.corridors)
    for topic, sign in (("obstacle_scan", 1), ("mavros_scan", -1)):
        scan = ros.next(topic)
        nearest = np.nanargmin(scan.ranges)
        assert scan.angle_min + nearest * scan.angle_increment == pytest.approx(
            sign * bearing, abs=0.08
        )
        assert 4 < scan.ranges[nearest] < np.hypot(6, 2)
    track = ros.next("tracks", lambda m: m.tracks).tracks[0]
    assert (track.position.x, track.position.y) == pytest.approx((6, 2), abs=0.5)
    assert all(m.pose.position.y > 1 for m in ros.next("markers").markers if m.ns == "tracks")
    frame_change = ros.next("/tf").transforms[0]
    assert (frame_change.header.frame_id, frame_change.child_frame_id) == (
        "camera_optical",
        scan.header.frame_id,
    )
    q = frame_change.transform.rotation
    port_in_picture = Rotation.from_quat([q.x, q.y, q.z, q.w]).apply([0, 1, 0])
    assert port_in_picture == pytest.approx([-1, 0, 0], abs=1e-6)
    ros.next("cmd_vel", lambda m: m.linear.x > 0)


def test_two_cameras_run_side_by_side(ros, tmp_path):
    (tmp_path / "other").mkdir()
    other = Harness(tmp_path / "other")
    try:
        for harness, side in ((ros, 2), (other, -2)):
            harness.listen("tracks")
            harness.launch(**METRES)
            harness.camera(rendered([("buoy", 6, side)]).bgr)
        port, starboard = (harness.next("tracks", lambda m: m.tracks) for harness in (ros, other))
        assert port.tracks[0].position.y > 1 and starboard.tracks[0].position.y < -1
        assert port.header.frame_id != starboard.header.frame_id
    finally:
        other.close()


def test_replay_plays_a_bag_with_its_calibration_and_imu(ros, tmp_path):
    frames = [rippled(rendered([("buoy", 8 - i / 5, 2)]).bgr, i) for i in range(10)]
    bag = write_bag(tmp_path / "bag", frames, orientations=[(0, 0, 0, 1)] * 10)
    ros.listen("corridors")
    ros.launch(camera_height=1)
    ros.start("replay", {"input": str(bag), "loop": True})
    answer = ros.next(
        "corridors", lambda m: m.status == CorridorArray.STATUS_METRIC and "imu" in m.sources
    )
    assert START <= stamp_of(answer) < START + 10**9


def test_nothing_is_computed_without_a_subscriber(ros, frame):
    ros.launch("obstacle_detector")
    ros.camera(frame)
    ros.diagnosis("obstacle_detector", "idle")
    ros.listen("sea_edge")
    assert ros.diagnosis("obstacle_detector", "ok").level == b"\0"


def test_bench_times_the_topics():
    command = [
        PROGRAMS / "usv-detect",
        "bench",
        "topics",
        "--size=160x120",
        "--count=5",
        "--rate=10",
    ]
    printed = subprocess.run(
        command, check=True, capture_output=True, text=True, timeout=LIMIT
    ).stdout
    assert re.search(r"answered +5", printed) and re.search(r"echo 99% ms +\d", printed)


def test_the_executables_take_the_shipped_parameter_file(ros, frame, tmp_path):
    shipped = (PROFILE.parent / "detect.yaml").read_text()
    edited = shipped.replace("camera_height: 0.0", "camera_height: 1").replace(
        "hfov: 0.0", "hfov: 80"
    )
    (file := tmp_path / "mine.yaml").write_text(edited)
    ros.listen("corridors")
    for executable in ("obstacle_detector", "corridor_finder"):
        ros.start(executable, file=file)
    ros.camera(frame)
    assert ros.next("corridors", lambda m: m.corridors).status == CorridorArray.STATUS_METRIC
