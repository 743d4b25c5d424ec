"""The map's trials through the nodes: drifting odometry, a biased IMU, and TF alone."""

import os

import numpy as np
import pytest
from harness import poll, publish_mountings, stamp_of, wait

from usv_obstacle_detection.benchmarks import gate_trials
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.parse import parse_map
from usv_obstacle_detection.messages.typestore import typestore
from usv_obstacle_detection.pipeline.sensors import IMU_TYPE, ODOMETRY_TYPE
from usv_obstacle_detection.simulation.boat import HFOV, ROUGH
from usv_obstacle_detection.simulation.voyage import ONE_CAMERA, Voyage, lay_gates

SEEDS = range(1000, 1000 + int(os.environ.get("USV_COURSES", 3)))
TOPICS = {IMU_TYPE: "imu", ODOMETRY_TYPE: "odom"}


def relay(ros, result, patience=40):
    """Send the nodes what the boat's sensors gave for one frame, and wait for their answer."""
    frame, heard = result.frame, len(ros.heard["corridors"])
    for kind, message in frame.sensors:
        if kind in TOPICS:
            ros.publisher(TOPICS[kind], kind).publish(
                bytes(typestore().serialize_cdr(message, kind))
            )
    ros.send("image", build.image(build.header(frame.stamp, frame.frame_id), result.bgr))
    poll(lambda: frame.stamp in map(stamp_of, ros.heard["corridors"][heard:]), patience)


@pytest.fixture
def nodes(ros):
    """Once they hear every sensor. Each trial then starts the stamps anew, as a looped bag does."""
    ros.listen("corridors", "obstacle_map", "tracks")
    ros.launch(hfov=HFOV, look_ahead=6, camera_timeout=30, max_delay=0)
    trial, moments = Voyage(lay_gates(0), 0, rig=ONE_CAMERA), iter(np.arange(200, 260, 0.2))
    publish_mountings(ros, trial.boat.list_mountings())

    def hear_all():
        relay(ros, trial.look(moment := next(moments), ROUGH.pose(moment, 0, 0, 0))[0], 0.5)
        return ros.heard["obstacle_map"] and "imu" in ros.heard["corridors"][-1].sources

    wait(hear_all)
    return ros


def test_buoys_that_are_passed_are_mapped(nodes):
    rows = []
    for seed in SEEDS:
        judge = gate_trials.MapJudge((trial := Voyage(lay_gates(seed), seed, rig=ONE_CAMERA)).boat)
        for step in trial:
            judge.add(step.pose)
            relay(nodes, *step.results)
        rows += judge.judge(parse_map(nodes.heard["obstacle_map"][-1]))
    print(figures := gate_trials.summarise_map(rows))
    assert figures["median error, m"] <= 0.5 and figures["colour right"] >= 0.95
    assert figures["duplicates"] < 0.05


def test_the_speed_of_a_crossing_boat_is_known(nodes):
    ratios = []
    for seed in SEEDS:
        speeds = []
        for moment, (result,) in gate_trials.sail_past_crossing(seed):
            relay(nodes, result)
            wait(lambda r=result: stamp_of(nodes.heard["tracks"][-1]) == r.frame.stamp)
            if moment > gate_trials.AHEAD:
                mapped = (track for track in nodes.heard["tracks"][-1].tracks if track.map_id)
                velocity = max(mapped, key=lambda track: track.width).ground_velocity
                speeds.append(np.hypot(velocity.x, velocity.y))
        ratios.append(float(np.median(speeds) / gate_trials.CROSSING_SPEED))
    print(np.round(ratios, 2))
    assert ratios == pytest.approx([1] * len(SEEDS), abs=0.3)
