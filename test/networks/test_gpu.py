import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from support import LIMIT, VERSION_1

from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.detection.networks.torch_runner import MAX_CAPTURES, TorchRunner
from usv_obstacle_detection.detection.weights import Weights

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("weights", [None, VERSION_1 / "pen.safetensors"])
def test_the_gpu_sees_what_the_cpu_sees_at_any_size(frame, weights):
    gpu, cpu = (ObstacleDetector(weights=weights, device=name) for name in ("auto", "cpu"))
    for size in [(512, 288), (320, 240), (1920, 1080), (600, 900), (2000, 400), (512, 288)]:
        bgr = cv2.resize(frame, size)
        assert (gpu(bgr).water_mask == cpu(bgr).water_mask).mean() > 0.99
    assert gpu.device == "cuda (torch)"


def test_a_replay_is_spoilt_neither_by_later_graphs_nor_by_later_frames(frame):
    run = TorchRunner(Weights.load(None), "cuda")
    first = run(frame)
    kept = [output.copy() for output in first]
    for count in range(1, 2 * MAX_CAPTURES):
        run(frame[: 32 * count])
        torch.cuda.empty_cache()
        assert all(map(np.array_equal, run(frame), kept))
        run(255 - frame)
        assert all(map(np.array_equal, first, kept))


FULL = "torch.cuda.set_per_process_memory_fraction(1e-7)"
BROKEN = "detector(frame); torch.zeros(1).cuda()[torch.tensor([5]).cuda()]"


@pytest.mark.parametrize("fault", [FULL, BROKEN], ids=["out of memory", "a kernel fails"])
def test_the_cpu_takes_over_after_a_real_cuda_error(frame, tmp_path, fault):
    """In a process of its own: after a failed kernel, CUDA is of no more use there."""
    np.save(tmp_path / "frame.npy", frame)
    script = f"""
import numpy, torch
from usv_obstacle_detection.detection import ObstacleDetector
detector, frame = ObstacleDetector(), numpy.load({str(tmp_path / "frame.npy")!r})
{fault}
assert (detector(frame).labels == ObstacleDetector(device="cpu")(frame).labels).all()
print(detector.device)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=LIMIT
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("cpu (ONNX Runtime); the GPU failed: CUDA")
