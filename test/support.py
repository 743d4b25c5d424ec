"""Scenes, models and bags that several test files make."""

import cv2
import numpy as np
from onnx import TensorProto, helper, numpy_helper, save_model
from typer.testing import CliRunner

from usv_obstacle_detection.cli import app
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.recordings.bag_writer import BagWriter
from usv_obstacle_detection.simulation.renderer import Pose, Renderer
from usv_obstacle_detection.simulation.world import Thing, Weather

HFOV = 80.0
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
