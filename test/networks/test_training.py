import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from support import cli, rendered

from usv_obstacle_detection.annotation import strokes
from usv_obstacle_detection.core.images import list_images, read_image
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.detection.paper_methods import make_thumbnail
from usv_obstacle_detection.detection.uprightness import UPSIDE_DOWN
from usv_obstacle_detection.detection.weights import Weights
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.evaluation.protocol import Marks
from usv_obstacle_detection.training import loop, recipe
from usv_obstacle_detection.training.crops import SHAPES, Crops, Pool
from usv_obstacle_detection.training.examples import Example
from usv_obstacle_detection.training.paper_training import make_soft_truth
from usv_obstacle_detection.training.uprightness import fit_uprightness

VIEWS = [rendered([("buoy", 5, 1)], shore=True, seed=seed, pitch=seed / 20) for seed in range(3)]


@pytest.fixture(autouse=True)
def quick_pruning(monkeypatch):
    """One batch of each shape. How well pruning works is tested with the weights."""
    monkeypatch.setattr(recipe, "PRUNING_BATCHES", len(SHAPES))


@pytest.fixture
def site(tmp_path):
    for kind in ("images", "masks"):
        (tmp_path / "site" / kind).mkdir(parents=True)
        for index, view in enumerate(VIEWS):
            cv2.imwrite(
                str(tmp_path / f"site/{kind}/{index}.png"),
                view.bgr if kind == "images" else view.labels,
            )
    return tmp_path / "site"


@pytest.mark.usefixtures("small_batches")
def test_training_is_seeded_and_resumes_where_it_stopped(site, tmp_path, monkeypatch):
    def train(out, *more, steps=3):
        cli(
            "train",
            site,
            "--out",
            tmp_path / out,
            "--steps",
            steps,
            "--workers",
            0,
            "--threads",
            1,
            *more,
        )
        return Weights.load(tmp_path / out / "pen.safetensors")

    whole, save = train("whole"), loop.Checkpoint.save

    def save_and_stop(self, step):
        save(self, step)
        raise TimeoutError

    with monkeypatch.context() as patch, pytest.raises(TimeoutError):
        patch.setattr(loop, "CHECKPOINT_STEPS", 2)
        patch.setattr(loop.Checkpoint, "save", save_and_stop)
        train("resumed")
    resumed = train("resumed")
    if not torch.cuda.is_available():  # a GPU sums in any order
        assert all(
            np.array_equal(value, resumed.parameters[name])
            for name, value in whole.parameters.items()
        )
    assert ObstacleDetector(weights=resumed)(VIEWS[0].bgr).labels.shape == (288, 512)
    assert resumed.upright_weights
    with pytest.raises(InputError, match="--overwrite"):
        train("whole")
    with pytest.raises(InputError, match="another run"):
        train("whole", "--overwrite", steps=4)


def test_which_way_is_up_is_learnt_on_some_waters_and_holds_on_another(data):
    frames = [p for site in data.glob("labelled/train/*/images") for p in list_images(site)[::6]]
    fitted = fit_uprightness(replace(Weights.load(None), upright_weights=()), frames)
    detector = ObstacleDetector(weights=fitted, device="cpu")
    for bgr in map(read_image, list_images(data / "clips/gates")[::10]):
        assert not detector(bgr).blind
        assert detector(bgr, upside_down=True).edge.reason == UPSIDE_DOWN


@pytest.mark.usefixtures("small_batches")
def test_teachers_label_boxed_frames_and_leave_out_what_is_held_out(site, tmp_path):
    box = dict(
        zip(("x1", "y1", "x2", "y2"), Marks.from_labels(VIEWS[0].labels).small[0], strict=True)
    )
    frames = [
        {"image": f"{i}.png", "width": 512, "height": 288, "boxes": [{"class": "sea", **box}]}
        for i in range(2)
    ]
    (tmp_path / "boxes.jsonl").write_text("\n".join(map(json.dumps, frames)))
    boxed = f"{tmp_path}/boxes.jsonl={site}/images"
    cli(
        "train",
        site,
        "--out",
        tmp_path,
        "--steps",
        1,
        "--workers",
        0,
        "--boxed",
        boxed,
        "--hold-out",
        "1.png",
    )
    (regions,) = (tmp_path / "pseudo_labels/regions/site_images").iterdir()
    assert (cv2.imread(str(regions), cv2.IMREAD_UNCHANGED) == VIEWS[0].labels).mean() > 0.9
    outline = (
        cv2.imread(
            str(tmp_path / "pseudo_labels/outlines/site_images/0.png"), cv2.IMREAD_UNCHANGED
        )[150:]
        > 0
    )
    buoy = VIEWS[0].labels[150:] == 0
    assert (outline & buoy).sum() > 0.8 * (outline | buoy).sum()


def test_crops_depend_on_the_seed_and_step_alone_and_hold_pasted_obstacles():
    sea = Example.from_mask(rendered().bgr, rendered().labels)
    first, second = (Crops([Pool([sea], 1)], [], seed=4) for _ in range(2))
    batches = [first[step] for step in range(3)]
    assert torch.equal(batches[2].images, second[2].images) and not torch.equal(
        batches[0].images, batches[2].images
    )
    assert batches[0].weights.max() > 4 and all(batch.targets.isfinite().all() for batch in batches)


def test_generated_strokes_stay_in_their_regions_and_give_the_papers_soft_truth():
    view = VIEWS[0]
    drawn = strokes.rasterise(strokes.generate(view.labels, np.random.default_rng(0)), 512, 288)
    assert (
        set(np.unique(drawn)) == {0, 1, 2, 4} and (drawn == view.labels)[drawn != 4].mean() > 0.99
    )
    truth = make_soft_truth(make_thumbnail(view.bgr), drawn)
    assert truth.sum(axis=0) == pytest.approx(1, abs=1e-3)
    assert (
        truth.argmax(axis=0)
        == cv2.resize(view.labels, (64, 64), interpolation=cv2.INTER_NEAREST_EXACT)
    ).mean() > 0.8


def test_a_val_set_with_no_sky_is_refused_before_the_papers_network_trains(site, tmp_path):
    shutil.copytree(site, other := tmp_path / "canal")
    for path in (other / "masks").iterdir():
        cv2.imwrite(str(path), (cv2.imread(str(path), cv2.IMREAD_UNCHANGED) == 1) * np.uint8(255))
    with pytest.raises(InputError, match="canal: no mask marks the sky"):
        cli("train", site, "--out", tmp_path / "run", "--paper", "--epochs", 1, "--val", other)
    assert not list((tmp_path / "run").iterdir())


def test_the_papers_network_trains_its_way(site, tmp_path):
    assert "rmse" in cli("train", site, "--out", tmp_path, "--paper", "--epochs", 2, "--val", site)
    assert ObstacleDetector("pen-ssm", tmp_path / "paper_pen.safetensors")(
        VIEWS[0].bgr
    ).labels.shape == (288, 512)
