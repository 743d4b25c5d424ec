"""Timing the API and `usv-detect run`, beside a stand-in for eWaSR in the same run."""

from __future__ import annotations

import cProfile
import itertools
import os
import pstats
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import onnxruntime as ort

from usv_obstacle_detection.core.images import write_image
from usv_obstacle_detection.corridors import CorridorFinder
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.detection.runners import session_options
from usv_obstacle_detection.evaluation.figures import round_figures
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.offline.results import write_results
from usv_obstacle_detection.offline.runner import Pipeline
from usv_obstacle_detection.recordings.bag_writer import BagWriter
from usv_obstacle_detection.recordings.sources import open_recording
from usv_obstacle_detection.simulation.voyage import SETTINGS

SIZES = [(320, 240), (512, 384), (1280, 720), (1920, 1080), (3840, 2160)]
EWASR_OVER_ENCODER = 2.05  # the whole of eWaSR took this many times as long as its encoder
# Stage: the file and function that hold it.
STAGES = {
    "shrink": [("images.py", "resize"), ("band.py", "cut_band")],
    "network": [("runners.py", "__call__")],
    "EM": [("pen_em.py", "fit_posterior")],
    "edge and boxes": [("outline.py", "trace_outline"), ("box_scores.py", "gather_evidence")],
    "things": [("things.py", "gather_peaks"), ("things.py", "select_things")],
    "corridors": [("finder.py", "__call__")],
    "full-size masks": [("scene.py", "labels"), ("scene.py", "water_mask")],
}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def ewasr_stand_in() -> Callable[[], float]:
    """Times ResNet-18, eWaSR's encoder, at 512 x 384, and scales that to the whole network."""
    from onnx import NodeProto, TensorProto, helper, numpy_helper

    rng = np.random.default_rng(0)
    nodes: list[NodeProto] = []
    kernels: list[TensorProto] = []

    def node(kind: str, *inputs: str, **attributes: list[int]) -> str:
        nodes.append(
            helper.make_node(kind, inputs, [f"t{len(nodes)}"], None, None, None, None, **attributes)
        )
        return f"t{len(nodes) - 1}"

    def conv(x: str, inputs: int, outputs: int, side: int, stride: int) -> str:
        kernel = rng.normal(0, (inputs * side**2) ** -0.5, (outputs, inputs, side, side))
        kernels.append(numpy_helper.from_array(kernel.astype(np.float32), f"w{len(kernels)}"))
        return node("Conv", x, kernels[-1].name, strides=[stride] * 2, pads=[side // 2] * 4)

    x, inputs = node("Relu", conv("image", 3, 64, 7, 2)), 64
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        y = conv(node("Relu", conv(x, inputs, width, 3, width // inputs)), width, width, 3, 1)
        x = node("Relu", node("Add", y, x if width == inputs else conv(x, inputs, width, 1, 2)))
        inputs = width
    image = rng.standard_normal((1, 3, 384, 512), np.float32)
    ends = [
        helper.make_tensor_value_info(n, TensorProto.FLOAT, s)
        for n, s in (("image", image.shape), (x, None))
    ]
    graph = helper.make_graph(nodes, "resnet18", ends[:1], ends[1:], kernels)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    session = ort.InferenceSession(
        model.SerializeToString(), session_options(1), ["CPUExecutionProvider"]
    )
    return lambda: (
        EWASR_OVER_ENCODER
        * min(seconds(lambda: session.run(None, {"image": image})) for _ in range(2))
    )


@contextmanager
def one_core() -> Iterator[None]:
    cores, threads = os.sched_getaffinity(0), cv2.getNumThreads()
    os.sched_setaffinity(0, {min(cores)})
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
        cv2.setNumThreads(threads)


def time_api(
    frames: list[np.ndarray], detector: ObstacleDetector, ewasr: Callable[[], float]
) -> dict[str, float]:
    """From frame to corridors with every result read, and each stage's share under a profiler."""
    finder = CorridorFinder(SETTINGS.corridor_finder)
    stamps = itertools.count(1, 0.1)

    def everything() -> None:
        for frame in frames:
            scene = detector(frame)
            _ = scene.labels, scene.water_mask, scene.sea_edge
            finder(next(stamps), scene.edge, scene.obstacles)

    rounds = [(seconds(everything) / len(frames), ewasr()) for _ in range(8)][1:]
    profile = cProfile.Profile(builtins=False)  # with them, Python 3.12 counts the network twice
    whole = seconds(lambda: profile.runcall(everything))
    stats = pstats.Stats(profile).stats  # type: ignore[attr-defined]
    spent = {(Path(file).name, name): row[3] for (file, _, name), row in stats.items()}
    return {
        "ms": round(1e3 * statistics.median(ours for ours, _ in rounds), 2),
        "times eWaSR": round(statistics.median(theirs / ours for ours, theirs in rounds), 1),
        **{
            f"{stage} %": round(100 * sum(spent.get(p, 0) for p in parts) / whole)
            for stage, parts in STAGES.items()
        },
    }


def _recordings(frames: list[np.ndarray], folder: Path) -> list[Path]:
    (images := folder / "folder").mkdir()
    video = cv2.VideoWriter(
        str(folder / "video.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, frames[0].shape[1::-1]
    )
    bag = BagWriter(folder / "bag")
    for index, frame in enumerate(frames, 1):
        write_image(images / f"{index}.jpg", frame)
        video.write(frame)
        bag.write("image", index * 10**8, build.image(build.header(index * 10**8, "camera"), frame))
    video.release()
    bag.close()
    return [images, folder / "video.avi", folder / "bag"]


def time_run(frames: list[np.ndarray], ewasr: Callable[[], float]) -> dict[str, float]:
    """Milliseconds a frame for `run` with metres and overlays, and for its reading alone."""
    figures = {"eWaSR": 1e3 * ewasr()}

    def read(path: Path) -> None:
        for frame in open_recording(path).frames:
            frame.read()

    def run(path: Path, pipeline: Pipeline) -> None:
        with write_results(path.parent / f"out_{path.stem}", pipeline.finder, False) as write:
            for result in pipeline.run(open_recording(path).frames):
                write(result)

    with tempfile.TemporaryDirectory() as folder:
        for path in _recordings(frames, Path(folder)):
            figures[path.stem] = 1e3 * seconds(partial(run, path, Pipeline(SETTINGS))) / len(frames)
            figures[f"{path.stem}: reading"] = 1e3 * seconds(partial(read, path)) / len(frames)
    return round_figures(figures, 1)


def time_cameras(frames: list[np.ndarray]) -> dict[str, float]:
    """Milliseconds from a round of frames to its answer, with odometry, and of each stage."""
    detector = ObstacleDetector(device="cpu", threads=1)
    figures = dict[str, float]()
    for count in (1, 4):
        settings = SETTINGS.name_cameras(count).corridor_finder
        names = settings.camera_names
        finder = CorridorFinder(
            settings.update(
                {f"{name}.camera_yaw": 90 * (n - 1) for n, name in enumerate(names) if name}
            )
        )
        rounds = []
        for index in range(3 * len(frames)):
            stamp, spent = 1 + index / 10, np.zeros(3)
            finder.add_odometry(stamp, (stamp, 0, 0), (0, 0, 0, 1))
            for number, name in enumerate(names):
                start = time.perf_counter()
                scene = detector(frames[(index + 5 * number) % len(frames)])
                spent[0] += time.perf_counter() - start
                spent[1] += seconds(
                    partial(finder.observe, stamp, scene.edge, scene.obstacles, camera=name)
                )
            spent[2] = seconds(partial(finder.answer, stamp))
            rounds.append(1e3 * spent)
        parts = dict(
            zip(("detectors", "camera stages", "fusion"), np.median(rounds, axis=0), strict=True)
        )
        figures |= {
            f"{count}: {name}, ms": round(float(ms), 2)
            for name, ms in ({"latency": sum(parts.values())} | parts).items()
        }
    return figures
