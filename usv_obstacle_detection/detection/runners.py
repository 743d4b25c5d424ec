"""Running a PEN: ONNX Runtime on a CPU, torch on a GPU."""

from __future__ import annotations

import importlib.util
import logging
import os
from typing import Protocol

import cv2
import numpy as np
import onnxruntime as ort

from usv_obstacle_detection.detection.weights import Weights
from usv_obstacle_detection.errors import InputError

DEVICES = ("auto", "cpu", "cuda")
log = logging.getLogger(__name__)


class Runner(Protocol):
    device: str  # in words

    def __call__(self, bgr: np.ndarray) -> np.ndarray:
        """The network's channels x rows x columns for a frame of a size that it takes."""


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
        self._session = ort.InferenceSession(weights.graph, options, ["CPUExecutionProvider"])

    def __call__(self, bgr: np.ndarray) -> np.ndarray:
        return self._session.run(None, {"bgra": cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA)[None]})[0][0]


class Failover:
    """A GPU runner that hands over to the CPU for good when the GPU fails."""

    def __init__(self, first: Runner, spare: Runner) -> None:
        self._first: Runner | None = first
        self._spare, self.device = spare, first.device

    def __call__(self, bgr: np.ndarray) -> np.ndarray:
        if self._first is not None:
            try:
                return self._first(bgr)
            except RuntimeError as error:  # every CUDA error is one
                cause = str(error).partition("\n")[0]
                self._first, self.device = None, f"{self._spare.device}; the GPU failed: {cause}"
                log.warning("The PEN now runs on %s", self.device)
        return self._spare(bgr)


def _gpu_in_sight() -> bool:
    """Importing torch takes seconds and 200 MB, so look for an NVIDIA driver first."""
    drivers = ("/dev/nvidiactl", "/dev/nvgpu", "/dev/nvhost-gpu", "/dev/dxg")  # PC, Jetson, WSL
    if os.name == "posix" and not any(map(os.path.exists, drivers)):
        return False
    if importlib.util.find_spec("torch") is None:
        return False
    import torch

    return torch.cuda.is_available()


def make_runner(weights: Weights, device: str, threads: int | None) -> Runner:
    runner: Runner = OnnxRunner(weights, threads)
    if device != "cpu" and _gpu_in_sight():
        from usv_obstacle_detection.detection.networks.torch_runner import TorchRunner

        runner = Failover(TorchRunner(weights, "cuda"), runner)
    elif device == "cuda":
        raise InputError(
            "device 'cuda' needs torch and a GPU that it sees; 'auto' takes what there is"
        )
    log.info("The PEN runs on %s", runner.device)
    return runner
