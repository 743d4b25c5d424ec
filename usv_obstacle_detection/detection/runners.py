"""Running a PEN: ONNX Runtime on a CPU, torch on a GPU."""

from __future__ import annotations

import logging
import os
from typing import Protocol

import cv2
import numpy as np
import onnxruntime as ort

from usv_obstacle_detection.detection.patches import cut_patches
from usv_obstacle_detection.detection.weights import Weights
from usv_obstacle_detection.errors import InputError

DEVICES = ("auto", "cpu", "cuda")
DRIVERS = ("/dev/nvidiactl", "/dev/nvgpu", "/dev/nvhost-gpu", "/dev/dxg")  # PC, Jetson, WSL
# By the name of a graph's input. Before format 3, and in the paper's PEN, that is the frame.
INPUTS = {"patches": cut_patches, "bgra": lambda bgr: cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA)}
log = logging.getLogger(__name__)


class Runner(Protocol):
    device: str  # in words

    def __call__(self, bgr: np.ndarray, close: bool = False) -> list[np.ndarray]:
        """The network's outputs, each channels x rows x columns; if `close`, the band's one."""


def session_options(threads: int | None) -> ort.SessionOptions:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads or 0
    # Threads that spin between frames would take the cores from the boat's other nodes.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


class OnnxRunner:
    device = "cpu (ONNX Runtime)"

    def __init__(self, weights: Weights, threads: int | None) -> None:
        # The network is too small to gain from more than a few threads.
        options = session_options(threads or min(4, max(1, (os.cpu_count() or 1) // 2)))
        self._sessions = [
            ort.InferenceSession(graph, options, ["CPUExecutionProvider"])
            for graph in (weights.graph, weights.band_graph)
            if graph
        ]
        self._input = self._sessions[0].get_inputs()[0].name

    def __call__(self, bgr: np.ndarray, close: bool = False) -> list[np.ndarray]:
        outputs = self._sessions[close].run(None, {self._input: INPUTS[self._input](bgr)[None]})
        return [output[0] for output in outputs]


class Failover:
    """A GPU runner that hands over to the CPU for good when the GPU fails."""

    def __init__(self, first: Runner, spare: Runner) -> None:
        self._first: Runner | None = first
        self._spare, self.device = spare, first.device

    def __call__(self, bgr: np.ndarray, close: bool = False) -> list[np.ndarray]:
        if self._first is not None:
            try:
                return self._first(bgr, close)
            except Exception as error:  # torch's checks of the device raise more than RuntimeError
                cause = str(error).partition("\n")[0]
                self._first, self.device = None, f"{self._spare.device}; the GPU failed: {cause}"
                log.warning("The PEN now runs on %s", self.device)
        return self._spare(bgr, close)


def _open_gpu(weights: Weights) -> Runner | None:
    """Importing torch takes seconds and 200 MB, so look for an NVIDIA driver first."""
    if os.name == "posix" and not any(map(os.path.exists, DRIVERS)):
        return None
    import torch

    from usv_obstacle_detection.detection.networks.torch_runner import TorchRunner

    return TorchRunner(weights, "cuda") if torch.cuda.is_available() else None


def make_runner(weights: Weights, device: str, threads: int | None) -> Runner:
    runner: Runner = OnnxRunner(weights, threads)
    gpu, cause = None, ""
    try:
        gpu = None if device == "cpu" else _open_gpu(weights)
    except Exception as error:  # a torch built for another CUDA fails in many ways
        cause = f" ({type(error).__name__}: {error})"
    if gpu is None and device == "cuda":
        raise InputError(
            f"device 'cuda' needs torch and a GPU that it sees{cause}; 'auto' takes what there is"
        )
    runner = Failover(gpu, runner) if gpu else runner
    log.info("The PEN runs on %s%s", runner.device, cause)
    return runner
