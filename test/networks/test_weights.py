import json
import pickle
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from scipy.special import expit

from usv_obstacle_detection.core.images import read_image
from usv_obstacle_detection.detection import ObstacleDetector, centres, pen_em, runners
from usv_obstacle_detection.detection.mixture import softmax
from usv_obstacle_detection.detection.networks.architectures import build_network
from usv_obstacle_detection.detection.networks.pen import as_input, fold_norms
from usv_obstacle_detection.detection.networks.torch_runner import TorchRunner
from usv_obstacle_detection.detection.paper_methods import make_thumbnail
from usv_obstacle_detection.detection.patches import cut_patches, pair_kernels
from usv_obstacle_detection.detection.preparation import GREY
from usv_obstacle_detection.detection.runners import OnnxRunner
from usv_obstacle_detection.detection.weights import DEFAULT_PEN, PAPER_PEN, SHIPPED, Weights
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.training.pruning import prune

CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_torch_and_onnx_agree(device, frame):
    weights = Weights.load(None)
    both = TorchRunner(weights, device), OnnxRunner(weights, 1)
    for bgr in (
        frame,
        frame[:, ::-1].copy(),
        frame[32:, :256].copy(),
    ):  # replayed, then a new shape
        ours, theirs = (pen_em.fit_posterior(run(bgr)[0]) for run in both)
        assert np.abs(ours - theirs).mean() < 0.005  # the graph is 8-bit
        assert (ours.argmax(axis=0) == theirs.argmax(axis=0)).mean() > 0.99
        ours, theirs = (expit(run(bgr, close=True)[0][centres.HEAT]) for run in both)
        assert ours.max() > 0.5 and np.abs(ours - theirs).max() < 0.15
    weights = Weights.load(None, PAPER_PEN)
    ours, theirs = (
        softmax(run(make_thumbnail(frame))[0])
        for run in (TorchRunner(weights, device), OnnxRunner(weights, 1))
    )
    assert np.abs(ours - theirs).mean() < (1e-5 if device == "cpu" else 5e-3)


def test_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.values()) < 15e6
    parameters = Weights.load(None, PAPER_PEN).parameters
    assert 0.22e6 < sum(v.size for name, v in parameters.items() if "running" not in name) < 0.245e6


def flipped(data):
    return data[:-5000] + bytes([data[-5000] ^ 1]) + data[-4999:]


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], flipped], ids=["empty", "cut", "one bit"]
)
def test_damaged_weights_are_refused(tmp_path, damage):
    (path := tmp_path / "w").write_bytes(damage(SHIPPED[DEFAULT_PEN].read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        ObstacleDetector(weights=path)


def test_weights_with_heads_but_no_second_look_are_refused(tmp_path):
    replace(Weights.load(None), band_graph=b"").save(tmp_path / "w")
    with pytest.raises(InputError, match="onnx_band"):
        Weights.load(tmp_path / "w")


def test_loading_runs_no_code_from_the_file(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (path := tmp_path / "w.pt").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match="not a weights file"):
        ObstacleDetector(weights=path)
    assert not (tmp_path / "ran").exists()


def test_weights_of_a_newer_format_or_another_network_are_named(tmp_path):
    save_file({"a": np.zeros(1)}, tmp_path / "w", {"usv-pen": json.dumps({"version": 99})})
    with pytest.raises(InputError, match="newer release"):
        ObstacleDetector(weights=tmp_path / "w")
    with pytest.raises(InputError, match="this method needs"):
        ObstacleDetector(weights=SHIPPED[PAPER_PEN])


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_asking_for_a_gpu_that_is_not_there_is_an_error():
    assert ObstacleDetector().device.startswith("cpu")
    with pytest.raises(InputError, match="cuda"):
        ObstacleDetector(device="cuda")


def test_half_precision_has_headroom(frame):
    pen, peaks = build_network(Weights.load(None)), []
    for layer in pen.modules():
        layer.register_forward_hook(
            lambda _, __, out: (
                peaks.append(float(out.abs().max())) if torch.is_tensor(out) else None
            )
        )
    stripes = np.broadcast_to(np.arange(512)[:, None] // 4 % 2 * 255, frame.shape)
    noise = np.random.default_rng(0).integers(0, 2, frame.shape) * 255
    with torch.no_grad():
        images = as_input(torch.from_numpy(np.array([frame, stripes, noise, frame * 0], np.uint8)))
        pen(images), pen(images, close=True)
    assert max(peaks) < np.finfo(np.float16).max / 30


@pytest.mark.parametrize("close", [False, True])
def test_half_precision_gives_the_same_priors_and_heat(frame, close):
    fold_norms(pen := build_network(Weights.load(None)))
    images = as_input(torch.from_numpy(frame[None]))
    with torch.no_grad():
        single, half = pen(images, close), pen.half()(images.half(), close)
    priors = [pen_em.compute_priors(outputs[0][0].float().numpy()) for outputs in (single, half)]
    assert np.abs(priors[0] - priors[1]).max() < 0.02
    for ours, theirs in zip(single[1:], half[1:], strict=True):
        assert (ours.sigmoid() - theirs.sigmoid())[:, centres.HEAT].abs().max() < 0.02


def test_a_torch_that_fails_to_import_leaves_the_cpu(monkeypatch):
    monkeypatch.setattr(runners, "DRIVERS", ["/"])
    monkeypatch.setitem(sys.modules, "torch", None)
    assert ObstacleDetector().device.startswith("cpu")


@pytest.mark.parametrize("seed", range(4))
def test_patches_give_the_first_layers_own_sums(seed):
    rng = np.random.default_rng(seed)
    bgr = rng.integers(0, 256, (*16 * rng.integers(1, 6, 2), 3), np.uint8)[:, ::-1]
    kernels = rng.integers(-64, 64, (5, 3, 3, 3))
    pairs = (cut_patches(bgr).astype(int) - GREY) @ pair_kernels(kernels)[..., 0, 0].T
    image = as_input(torch.from_numpy(bgr.copy())[None])
    expected = torch.conv2d(image, torch.from_numpy(kernels).float(), stride=2, padding=1)
    assert np.array_equal(pairs.reshape(len(pairs), -1, 5), expected[0].permute(1, 2, 0))


@torch.no_grad()
def test_a_pruned_pen_is_smaller_and_sees_the_same_in_other_frames(data):
    paths = sorted((data / "boxed/photos").iterdir())[::4]
    frames = torch.from_numpy(np.array([cv2.resize(read_image(p), (256, 192)) for p in paths]))
    pen = build_network(Weights.load(None))
    pruned = prune(pen, frames[10:].split(16))
    sizes = [sum(p.numel() for p in network.parameters()) for network in (pruned, pen)]
    assert sizes[0] < 0.8 * sizes[1]
    ours, whole = (network(as_input(frames[:10])) for network in (pruned, pen))
    assert (ours[0][:, :3].argmax(1) == whole[0][:, :3].argmax(1)).float().mean() > 0.99
    assert (ours[1].sigmoid() - whole[1].sigmoid())[:, centres.HEAT].abs().max() < 0.15
