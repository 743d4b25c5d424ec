import signal
import time

import cv2
import numpy as np
import pytest
from harness import stamp_of, wait
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from support import LIMIT, START, camera_info

from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.images import roll_frame
from usv_obstacle_detection.detection.weights import DEFAULT_PEN, SHIPPED
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.msg import CorridorArray

METRES = {"camera_height": 1, "hfov": 80}


def steering(message):
    return message.status == CorridorArray.STATUS_METRIC and message.corridors


def unknown(ros, words):
    answer = ros.next("corridors", lambda m: words in m.reason)
    assert answer.status == CorridorArray.STATUS_UNKNOWN and not answer.corridors
    return answer


def set_parameters(ros, node, **values):
    changes = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
    return ros.call(
        SetParametersAtomically, f"{node}/set_parameters_atomically", parameters=changes
    ).result


def test_camera_stops_restarts_freezes_goes_dark_and_changes_size(ros, frame):
    ros.listen("corridors", "obstacle_scan", "obstacles", "sea_edge")
    ros.launch(**METRES)
    stop = ros.camera(frame)
    ros.next("corridors", steering)
    stop()
    unknown(ros, "camera is silent")
    ros.diagnosis("obstacle_detector", "camera is silent")

    for picture, words in ((frame, "frozen"), (frame * 0, "blind")):
        stop = ros.stream(
            lambda i, p=picture, w=words: ros.send(
                "image", build.image(ros.head(), p + np.uint8(i % 2 * (w == "blind")))
            )
        )
        since = stamp_of(unknown(ros, words))
        ros.diagnosis("obstacle_detector", words)
        stop()
        assert all(stamp_of(m) < since for m in ros.heard["obstacle_scan"] + ros.heard["obstacles"])

    ros.camera(cv2.resize(frame, (1024, 576)))
    assert ros.next("corridors", steering).corridors[-1].right_column > 600
    assert ros.alive()


def test_a_boat_on_its_side_has_obstacles_but_no_corridors_until_it_rights_itself(ros, frame):
    ros.listen("corridors", "obstacles")
    ros.launch(**METRES)
    stop = ros.camera(roll_frame(frame, 85)[0])
    unknown(ros, "on its side")
    assert ros.diagnosis("obstacle_detector", "on its side").level == b"\1"
    ros.next("obstacles")
    stop()
    ros.camera(frame)
    ros.next("corridors", steering)


def test_bad_frames_get_a_throttled_error_and_the_node_goes_on(ros, frame):
    ros.listen("corridors")
    ros.launch(**METRES)
    good = build.image(ros.head(), frame).fields
    cases = {
        "depth": {"encoding": "16UC1"},
        "truncated": {"data": frame.ravel()[:999]},
        "empty": {"data": np.empty(0, np.uint8)},
        "over the limit": {"width": 60000, "height": 60000},
        "video stream": {"encoding": "h264"},
    }
    for words, change in cases.items():
        stop = ros.stream(
            lambda _, c=change: ros.send("image", build.message("sensor_msgs/Image", **good | c))
        )
        assert f"{ros.space}/image" in unknown(ros, words).reason
        assert ros.diagnosis("obstacle_detector", words).level == b"\2"
        stop()
    ros.camera(frame)
    ros.next("corridors", steering)
    log = ros.log("obstacle_detector")
    assert [log.count(words) for words in cases] == [1] * len(cases) and "Traceback" not in log


@pytest.mark.parametrize(
    "stamp", [lambda i: 0, lambda i: START + i % 5 * 10**8], ids=["zero", "looped"]
)
def test_odd_stamps_and_a_paused_simulation_still_end_in_unknown(ros, frame, stamp):
    ros.listen("corridors")
    ros.launch(use_sim_time=True, **METRES)  # and no /clock ever comes
    stop = ros.camera(frame, stamp=stamp)
    for _ in range(12):
        ros.next("corridors", steering)
    stop()
    unknown(ros, "camera is silent")
    assert ros.alive()


def test_a_killed_node_is_missed_and_its_successor_heard(ros, frame):
    ros.listen("corridors")
    ros.launch(**METRES)
    ros.camera(frame)
    ros.next("corridors", steering)
    ros.processes["obstacle_detector"].kill()
    ros.processes["obstacle_detector"].wait(LIMIT)
    unknown(ros, "silent")
    ros.launch("obstacle_detector")
    ros.next("corridors", steering)


def test_gpu_failure_in_mid_run_moves_to_the_cpu(ros, frame, tmp_path):
    """The node's own process, given a GPU runner that fails as CUDA does."""
    (tmp_path / "failing_gpu.py").write_text(
        "import runpy, sys\n"
        "from usv_obstacle_detection.detection import detector, runners\n"
        "class Gpu(runners.OnnxRunner):\n"
        "    device, calls = 'cuda (torch)', 0\n"
        "    def __call__(self, *given):\n"
        "        self.calls += 1\n"
        "        if self.calls > 5: raise RuntimeError('CUDA error: unspecified launch failure')\n"
        "        return super().__call__(*given)\n"
        "Cpu = runners.OnnxRunner\n"
        "detector.make_runner = lambda w, d, t: runners.Failover(Gpu(w, t), Cpu(w, t))\n"
        "sys.argv.pop(0)\n"
        "runpy.run_path(sys.argv[0])\n"
    )
    ros.listen("sea_edge")
    ros.launch("obstacle_detector", prefix=["python", tmp_path / "failing_gpu.py"])
    ros.camera(frame)
    ros.diagnosis("obstacle_detector", "the GPU failed: CUDA error")
    ros.next("sea_edge")
    assert all(edge.status == edge.STATUS_OK for edge in ros.heard["sea_edge"])


def test_missing_or_damaged_weights_are_named_and_can_be_replaced(ros, frame, tmp_path):
    whole = SHIPPED[DEFAULT_PEN].read_bytes()
    path = tmp_path / "mine.safetensors"
    ros.listen("corridors")
    ros.launch(weights=path, **METRES)
    ros.camera(frame)
    ros.diagnosis("obstacle_detector", "no such weights file")
    unknown(ros, "silent")
    path.write_bytes(whole[:-1000])
    set_parameters(ros, "obstacle_detector", weights=str(path))
    ros.diagnosis("obstacle_detector", "damaged")
    set_parameters(ros, "obstacle_detector", weights="")
    ros.next("corridors", steering)
    assert not set_parameters(ros, "obstacle_detector", weights=str(path)).successful
    ros.next("corridors", steering)


def test_parameters_are_checked_together_and_misspelt_ones_reported(ros, frame):
    ros.listen("corridors")
    ros.launch("obstacle_detector")
    ros.start("corridor_finder", {"camera_hieght": 1.0, "hfov": 80})
    ros.camera(frame)
    ros.diagnosis("corridor_finder", "did you mean 'camera_height'?")
    refused = set_parameters(ros, "corridor_finder", camera_height=1, margin=-3.0)
    assert not refused.successful and "margin" in refused.reason
    assert ros.next("corridors", lambda m: m.corridors).status == CorridorArray.STATUS_IMAGE_ONLY
    assert set_parameters(ros, "corridor_finder", camera_height=1).successful
    ros.next("corridors", steering)


def test_a_bad_parameter_at_start_leaves_the_node_up_and_says_why(ros):
    ros.start("corridor_finder", {"camera_height": "tall"})
    ros.diagnosis("corridor_finder", "camera_height must be a number")
    assert ros.alive()


def test_uncalibrated_camera_info_gives_no_metres_and_says_why(ros, frame):
    ros.listen("corridors", "obstacle_scan")
    ros.launch(camera_height=1)
    ros.camera(frame)
    blank = camera_info(ros.head(), 512, 288)
    blank.fields["k"][:] = 0
    ros.stream(lambda _: ros.send("camera_info", blank))
    assert (
        ros.next("corridors", lambda m: "no calibration" in m.reason).status
        == CorridorArray.STATUS_IMAGE_ONLY
    )
    assert not ros.heard["obstacle_scan"]


def test_lifecycle_by_hand_and_invalid_requests(ros, frame):
    def change(**transition):
        return ros.call(
            ChangeState, "obstacle_detector/change_state", transition=Transition(**transition)
        ).success

    ros.listen("sea_edge")
    ros.launch("obstacle_detector", autostart=False)
    ros.camera(frame)
    ros.diagnosis("obstacle_detector", "unconfigured")
    assert not change(id=Transition.TRANSITION_ACTIVATE) and not change(id=200)
    assert not ros.heard["sea_edge"]
    assert change(label="configure") and change(label="activate")
    ros.next("sea_edge")
    assert not change(id=Transition.TRANSITION_CONFIGURE)
    assert change(label="deactivate")
    stopped = time.time_ns()
    ros.diagnosis("obstacle_detector", "inactive")
    assert all(stamp_of(edge) < stopped for edge in ros.heard["sea_edge"])
    assert change(label="activate")
    wait(lambda: stamp_of(ros.heard["sea_edge"][-1]) > stopped)


def test_lost_best_effort_frames_are_reported_with_the_remedy(ros, frame):
    ros.listen("sea_edge")
    ros.launch("obstacle_detector")
    ros.camera(frame, reliable=False, stamp=lambda i: START + (i + i // 2 * 2) * 10**9)
    assert "shared_memory.xml" in ros.diagnosis("obstacle_detector", "are lost").message


def test_a_parameter_change_does_not_forget_a_person_detector_that_fell_silent(ros, frame):
    ros.listen("corridors")
    ros.launch(max_detection_age=0.5, **METRES)
    ros.camera(frame)
    stop = ros.stream(lambda _: ros.send("detections", build.detections(ros.head(), Detections())))
    ros.next("corridors", lambda m: "detections" in m.sources)
    stop()
    unknown(ros, "person detector is silent")
    assert set_parameters(ros, "corridor_finder", margin=0.6).successful
    for _ in range(5):
        assert ros.next("corridors").status == CorridorArray.STATUS_UNKNOWN


def test_a_node_ends_on_ctrl_c_even_if_a_library_hangs_at_exit(ros, tmp_path):
    (script := tmp_path / "hanging.py").write_text(
        "import atexit, runpy, sys, time\n"
        "atexit.register(time.sleep, 600)\n"
        "runpy.run_path(sys.argv.pop(1))\n"
    )
    ros.launch("corridor_finder", prefix=["python", script])
    ros.diagnosis("corridor_finder", "")
    (process := ros.processes["corridor_finder"]).send_signal(signal.SIGINT)
    assert process.wait(LIMIT) == -signal.SIGALRM


def test_ctrl_c_ends_every_node_cleanly_even_twice(ros, frame):
    cv2.imwrite(str(ros.folder / "1.png"), frame)
    ros.listen("corridors")
    ros.launch(input=ros.folder, loop=True, frozen_timeout=0, **METRES)
    ros.next("corridors", lambda m: m.corridors)
    for process in [*ros.processes.values()] * 2:
        process.send_signal(signal.SIGINT)
    for name, process in ros.processes.items():
        assert process.wait(LIMIT) in (0, -signal.SIGALRM) and "Traceback" not in ros.log(name)
