"""Scenes, models and bags that several test files make."""

from pathlib import Path

import cv2
import numpy as np
from onnx import TensorProto, helper, numpy_helper, save_model
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from usv_obstacle_detection.cli import app
from usv_obstacle_detection.core.scene import EdgeEnd, SeaEdge
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.pipeline.sensors import IMU_TYPE, ODOMETRY_TYPE, STATIC_TF
from usv_obstacle_detection.recordings.bag_writer import BagWriter
from usv_obstacle_detection.settings import FinderSettings
from usv_obstacle_detection.simulation.boat import ROUGH, Boat
from usv_obstacle_detection.simulation.renderer import Pose, Renderer
from usv_obstacle_detection.simulation.voyage import TWO_CAMERAS
from usv_obstacle_detection.simulation.world import Thing, Weather

HFOV = 80.0
LEVEL = (0, 0, 0, 1)
METRES = FinderSettings(camera_height=1, hfov=HFOV)
MARKUP = "<img src=x onerror=alert(1)> $(a) 'b'"  # a file name that must stay text
VERSION_1 = Path(__file__).with_name("version_1")
LIMIT = 120  # seconds for any child process
START = 1_700_000_000 * 10**9


def cli(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def renderer(things=(), shore=False, size=(512, 288), seed=1):
    rng = np.random.default_rng(seed)
    weather = Weather.random(rng, shore)
    return Renderer([Thing.make(kind, x, y, rng) for kind, x, y in things], weather, size, HFOV)


def rendered(things=(), shore=False, size=(512, 288), seed=1, **pose):
    return renderer(things, shore, size, seed)(Pose(**pose))


def rippled(bgr, seed):
    """As a live camera gives it: the near water is never twice the same."""
    (height, width), rng = bgr.shape[:2], np.random.default_rng(seed)
    ripples = cv2.resize(rng.normal(0, 5, (height // 12, 12)), (width, height))
    ripples[: height * 3 // 4] = 0
    return (bgr + ripples[..., None]).clip(0, 255).astype(np.uint8)


def fake_yolo(path, *outputs, shape=(1, 3, 640, 640), half=False, metadata=None):
    """An ONNX model that gives these outputs for any image."""
    kind, dtype = (TensorProto.FLOAT16, np.float16) if half else (TensorProto.FLOAT, np.float32)
    names = [f"output{i}" for i in range(len(outputs))]
    nodes = [
        helper.make_node(
            "Constant", [], [name], value=numpy_helper.from_array(np.asarray(value, dtype))
        )
        for name, value in zip(names, outputs, strict=True)
    ]
    ends = [helper.make_tensor_value_info(name, kind, None) for name in names]
    graph = helper.make_graph(
        nodes, "yolo", [helper.make_tensor_value_info("images", kind, shape)], ends
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, metadata or {})
    save_model(model, str(path))
    return path


def camera_info(head, width, height, hfov=HFOV):
    focal = width / 2 / np.tan(np.radians(hfov) / 2)
    k = np.array([focal, 0, (width - 1) / 2, 0, focal, (height - 1) / 2, 0, 0, 1])
    fields = {
        "width": width,
        "height": height,
        "distortion_model": "plumb_bob",
        "k": k,
        "d": np.zeros(5),
    }
    return build.message("sensor_msgs/CameraInfo", header=head, **fields)


def write_bag(folder, frames, topic="/camera/image_raw", orientations=None):
    """At 10 Hz. With `orientations`, also an IMU and a calibration."""
    bag = BagWriter(folder)
    for index, bgr in enumerate(frames):
        stamp = START + index * 10**8
        head = build.header(stamp, "camera_optical")
        if orientations is not None:
            bag.write("/imu/data", stamp, build.imu(head, orientations[index]))
            bag.write("/camera/camera_info", stamp, camera_info(head, *bgr.shape[1::-1]))
        bag.write(topic, stamp + 1000, build.image(head, bgr))
    bag.close()
    return folder


def quaternion(roll=0, pitch=0, yaw=0):
    return Rotation.from_euler("xyz", [roll, pitch, yaw]).as_quat().tolist()


def clear_ahead(passage):
    """Metres; 0 with no corridor dead ahead."""
    return max(
        (c.clear_range for c in passage.corridors if c.right_bearing <= 0 <= c.left_bearing),
        default=0,
    )


def flat_sea():
    """The edge that a level camera sees, at 1280 x 720."""
    return SeaEdge(
        1280, 720, np.full(1280, 360), np.full(1280, EdgeEnd.HORIZON, np.uint8), np.full(1280, 720)
    )


def project_buoy(x, y, height=1.0, size=0.3):
    """Its exact box in that camera."""
    scale = 640 / np.tan(np.radians(HFOV / 2)) / x
    return np.array([640, 360] * 2) + scale * np.array(
        [-y - size / 2, height - size, size / 2 - y, height]
    )


def gate():
    """A red and a green buoy, 9 m ahead and 2.5 m to each side."""
    world, rng = renderer(), np.random.default_rng(0)
    world.things = [Thing.make_mark("red", 9, 2.5, rng), Thing.make_mark("green", 9, -2.5, rng)]
    return world


def write_voyage(folder):
    """Two cameras, TF, IMU, odometry and fixes, on the way north through the gate from 0 N, 0 E."""
    bag, boat = BagWriter(folder), Boat(gate(), ROUGH, 0, TWO_CAMERAS)
    topics = {STATIC_TF: "/tf_static", IMU_TYPE: "/imu", ODOMETRY_TYPE: "/odom"}
    for time in np.arange(0, 5, 0.2).tolist():
        sensed = boat.sense(time, 1.5 * time, 0, 0)
        frames = [frame for frame, _ in boat.look(time, ROUGH.pose(time, 1.5 * time, 0, 0))]
        head = build.header(stamp := frames[0].stamp, "gps")
        for kind, message in sensed:
            bag.write(topics[kind], stamp, message)
        bag.write(
            "/fix",
            stamp + 1,
            build.message("sensor_msgs/NavSatFix", header=head, latitude=1.5 * time / 110_574),
        )
        for frame in frames:
            bag.write(
                f"/camera{frame.camera}/image",
                stamp + 2 + frame.camera,
                build.image(build.header(stamp, frame.frame_id), frame.read()),
            )
    bag.close()
    return folder


def run_voyage(folder, *options):
    """`usv-detect run` on that voyage, into folder/out."""
    topics = "--topic=/camera0/image,/camera1/image"
    cli("run", write_voyage(folder / "bag"), "--out", folder / "out", "--hfov=80", topics, *options)
