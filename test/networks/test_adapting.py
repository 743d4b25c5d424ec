import contextlib
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
import torch
from support import VERSION_1, cli, rendered

from usv_obstacle_detection.annotation import strokes
from usv_obstacle_detection.annotation.marks import Box
from usv_obstacle_detection.annotation.picking import pick_least_sure
from usv_obstacle_detection.annotation.scribbles import Scribbles
from usv_obstacle_detection.core.images import read_image
from usv_obstacle_detection.core.labels import OBSTACLE, UNKNOWN, WATER
from usv_obstacle_detection.detection import ObstacleDetector, centres
from usv_obstacle_detection.detection.networks.architectures import build_network
from usv_obstacle_detection.detection.networks.pen import as_input
from usv_obstacle_detection.detection.weights import DEFAULT_PEN, SHIPPED, Weights
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.evaluation.boxed import match_boxes
from usv_obstacle_detection.training import adaptation, loop
from usv_obstacle_detection.training.adaptation import fill_in
from usv_obstacle_detection.training.crops import Crops, Pool
from usv_obstacle_detection.training.examples import Example


def test_the_least_sure_frames_are_picked_and_blank_ones_are_not(detector):
    pictures = [rendered(shore=True, seed=seed).bgr for seed in range(6)] + [
        np.zeros((288, 512, 3), np.uint8)
    ]
    doubts = [detector(bgr).doubt for bgr in pictures]
    picked = pick_least_sure(pictures, detector, 2)
    for (bgr, _), index in zip(picked, sorted(np.argsort(doubts)[-2:]), strict=True):
        assert np.abs(bgr.astype(int) - pictures[index]).mean() < 2 and index != 6


def test_a_damaged_scribble_file_is_left_as_it_is(tmp_path):
    (tmp_path / "scribbles.json").write_text('{"format": "usv-scri')
    with pytest.raises(InputError, match="not a readable scribble file"):
        cli("scribble", "--out", tmp_path)
    assert (tmp_path / "scribbles.json").read_text() == '{"format": "usv-scri'


def weedy(seed):
    """Water with a mat of weed that the boat may cross, and that the detector takes for solid."""
    view = rendered(shore=True, seed=seed, pitch=0.15)
    rng = np.random.default_rng(seed)
    x, y = rng.integers((40, 150), (300, 200))
    view.bgr[y : y + 60, x : x + 160] = cv2.resize(
        rng.uniform(0.3, 1, (20, 40, 1)) * (40, 230, 120), (160, 60)
    )
    return view


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize(
    ("weights", "steps"),
    [(SHIPPED[DEFAULT_PEN], 150), (VERSION_1 / "pen.safetensors", 75)],
    ids=["shipped", "version 1, no bfloat16"],
)
def test_adapting_learns_from_strokes(tmp_path, weights, steps, monkeypatch):
    if weights.parent == VERSION_1:
        monkeypatch.setattr(loop, "mixed_precision", lambda _: contextlib.nullcontext())
    detector = ObstacleDetector(weights=weights)
    scribbles, rng = Scribbles(tmp_path), np.random.default_rng(0)
    for view in map(weedy, range(5)):
        wrong = detector(view.bgr).water_mask != (view.labels == 1)
        scribbles.add(
            view.bgr,
            strokes.generate(view.labels, rng) + strokes.generate(view.labels, rng, 5, 7, wrong),
        )
    scribbles.save()
    assert "Better" in cli(
        "adapt",
        tmp_path,
        "--out",
        tmp_path / "w.safetensors",
        "--steps",
        steps,
        "--weights",
        weights,
    )
    view, adapted = weedy(9), ObstacleDetector(weights=tmp_path / "w.safetensors")
    before, after = (
        (d(view.bgr).water_mask != (view.labels == 1)).mean() for d in (detector, adapted)
    )
    assert after < before / 2
    turned = rendered(shore=True).bgr[::-1, ::-1]
    assert adapted(turned).edge.reason == detector(turned).edge.reason


def test_an_anchor_keeps_the_names_of_real_buoys(data):
    view, weights = weedy(0), Weights.load(None)
    crops = Crops([Pool([Example.from_mask(view.bgr, view.labels)], 1)], [], seed=0)
    old = build_network(weights).eval().requires_grad_(False)
    paths = sorted((data / "boxed/roboboat").iterdir())[::40]
    frames = np.array([cv2.resize(read_image(path), (512, 288)) for path in paths])
    said = old(images := as_input(torch.from_numpy(frames)))[1]
    sure, moved = said[:, centres.HEAT] > 0, []
    for anchor in (None, old):
        pen = loop.optimise(build_network(weights), crops, 12, 3e-4, 0, True, anchor=anchor)
        change = pen.requires_grad_(False)(images)[1] - said
        moved.append(change[:, centres.COLOUR].square().mean(1)[sure].mean())
    assert sure.sum() > 20 and moved[1] < moved[0] / 2


def marked(seed):
    """Water with a faint blue float, which is of a kind that the detector cannot name."""
    view = rendered(shore=True, seed=seed, size=(768, 432))
    rng = np.random.default_rng(seed)
    corners = np.column_stack([np.arange(60, 700, 130), rng.integers(228, 250, 5)])
    for x, y in corners:
        view.bgr[y : y + 9, x : x + 18] = (150, 120, 130)
    return view.bgr, np.hstack([corners, corners + [18, 9]])


@pytest.mark.usefixtures("small_batches")
def test_adapting_learns_from_boxes(tmp_path, detector):
    with (scribbles := Scribbles(tmp_path)).edit():
        for bgr, xyxy in map(marked, range(5)):
            scribbles.add(
                bgr,
                [Box("buoy", "blue", (box.reshape(2, 2) / (768, 432)).tolist()) for box in xyxy],
            )
    assert "Better" in cli("adapt", tmp_path, "--out", tmp_path / "w.safetensors", "--steps", 105)
    (bgr, xyxy), named = marked(9), []
    for one in (detector, ObstacleDetector(weights=tmp_path / "w.safetensors")):
        found = one(bgr).obstacles
        named.append(len(match_boxes(xyxy, found.xyxy[found.colours == "blue"], 768)[0]))
    assert named[0] <= 1 and named[1] >= 4


@pytest.mark.parametrize("boxes", [[], [Box("buoy", "red", [[0.4, 0.7], [0.45, 0.8]])]])
def test_names_are_anchored_unless_boxes_teach_them(tmp_path, frame, boxes, monkeypatch):
    with (scribbles := Scribbles(tmp_path)).edit():
        for _ in range(3):
            scribbles.add(frame, [strokes.Stroke("sky", [[0.5, 0.02]], 0.01), *boxes])
    monkeypatch.setattr(adaptation, "REHEARSAL", 1)  # rendering them is slow
    monkeypatch.setattr(adaptation, "optimise", optimise := Mock(side_effect=InterruptedError))
    with pytest.raises(InterruptedError):
        adaptation.adapt(scribbles, Weights.load(None), 3)
    assert (optimise.call_args.kwargs["anchor"] is None) == bool(boxes)


def test_adapting_refuses_what_is_no_better(tmp_path, frame):
    with (scribbles := Scribbles(tmp_path)).edit():
        for _ in range(3):
            scribbles.add(frame, [strokes.Stroke("sky", [[0.5, 0.02]], 0.01)])
    with pytest.raises(InputError, match="no better"):
        cli("adapt", tmp_path, "--out", tmp_path / "same.safetensors", "--steps", 3)
    assert not (tmp_path / "same.safetensors").exists()


@pytest.mark.parametrize(("label", "rows"), [(WATER, slice(138, 142)), (OBSTACLE, slice(200, 204))])
def test_one_stroke_turns_neither_the_whole_shore_nor_the_whole_sea(detector, label, rows):
    view = rendered(shore=True)
    drawn = np.full_like(view.labels, UNKNOWN)
    drawn[rows, 200:300] = label
    labels = fill_in(Example(view.bgr, drawn), detector(view.bgr)).labels
    assert not (labels[:120] == WATER).any() and np.isin(labels[220:], [WATER, UNKNOWN]).all()
