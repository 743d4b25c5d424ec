import numpy as np
import pytest
from harness import poll, publish_mountings, stamp_of, wait
from support import gate, rendered

from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.parse import parse_map
from usv_obstacle_detection.pipeline.sensors import IMU_TYPE, STATIC_TF
from usv_obstacle_detection.simulation.boat import OPTICAL, ROUGH, Boat
from usv_obstacle_detection.simulation.voyage import TWO_CAMERAS


def test_two_cameras_map_a_gate_through_the_nodes_from_tf_alone(ros):
    """With drifting odometry and a biased IMU. Then one camera dies."""
    ros.listen("corridors", "obstacle_map", "obstacle_scan")
    ros.launch(
        image_topic="starboard/image,port/image",
        cameras="port,starboard",
        hfov=80,
        camera_timeout=2,
        frozen_timeout=0,
        max_delay=0,
    )
    boat = Boat(gate(), ROUGH, 0, TWO_CAMERAS)

    def step(moment, x, sides=("starboard", "port")):  # topics may be named like other cameras
        for kind, message in boat.sense(moment, x, 0, 0):
            if kind == STATIC_TF:
                publish_mountings(ros, message)
            else:
                ros.send("imu" if kind == IMU_TYPE else "odom", message)
        views = [frame for frame, _ in boat.look(moment, ROUGH.pose(moment, x, 0, 0))]
        for side, frame in zip(sides, views, strict=False):
            ros.send(
                f"{side}/image",
                build.image(build.header(frame.stamp, frame.frame_id), frame.read()),
            )
        poll(lambda: views[0].stamp in map(stamp_of, ros.heard["corridors"][-3:]), 1)
        return ros.heard["corridors"][-1] if ros.heard["corridors"] else None

    moments = iter(np.arange(0, 60, 0.2).tolist())
    wait(
        lambda: (
            (answer := step(next(moments), 0))
            and {"port/imu", "starboard/imu"} <= set(answer.sources)
            and ros.heard["obstacle_map"]
        )
    )
    for x in np.arange(0, 11, 0.3):
        step(next(moments), x)
    assert ros.heard["obstacle_map"][-1].header.frame_id == "odom"
    buoys = [
        thing for thing in parse_map(ros.heard["obstacle_map"][-1]) if thing.class_id == "buoy"
    ]
    places = [
        (thing.colour, complex(thing.x, thing.y)) for thing in sorted(buoys, key=lambda t: t.y)
    ]
    assert places == [
        ("green", pytest.approx(9 - 2.5j, abs=0.5)),
        ("red", pytest.approx(9 + 2.5j, abs=0.5)),
    ]
    scan = ros.heard["obstacle_scan"][-1]
    assert (
        len(scan.ranges) == 360 and np.isfinite(scan.ranges[300:]).any()
    )  # the red one, now astern
    wait(lambda: "camera starboard is silent" in step(next(moments), 11, ["starboard"]).reason)


def test_a_camera_that_nothing_declares_upside_down_gives_no_corridors_and_says_why(ros):
    ros.listen("corridors")
    ros.launch(hfov=80, camera_height=1)
    ros.camera(rendered(shore=True).bgr[::-1, ::-1].copy())
    assert not ros.next("corridors", lambda m: "seems to be upside down" in m.reason).corridors


def test_tf_alone_tells_that_a_camera_is_upside_down(ros):
    ros.listen("tracks")
    ros.launch(hfov=80)
    turned = (OPTICAL * OPTICAL.from_euler("z", np.pi)).as_quat()
    link = build.transform(0, "base_link", "camera_optical", (0, 0, 1), turned)
    publish_mountings(ros, build.message("tf2_msgs/TFMessage", transforms=[link]))
    ros.camera(rendered([("buoy", 6, 1.9)]).bgr[::-1, ::-1].copy())
    track = ros.next(
        "tracks", lambda m: m.tracks and m.tracks[0].class_id == "buoy" and m.tracks[0].confirmed
    ).tracks[0]
    assert (track.position.x, track.position.y) == pytest.approx((6, 1.9), abs=0.5)
