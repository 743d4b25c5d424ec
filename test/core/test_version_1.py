"""The files in test/version_1 are as release 0.1.0 wrote them."""

import json
import shutil

import pytest
from support import VERSION_1, cli, rendered

from usv_obstacle_detection.annotation.marks import Box
from usv_obstacle_detection.annotation.scribbles import Scribbles
from usv_obstacle_detection.annotation.strokes import Stroke
from usv_obstacle_detection.corridors import BoatModel
from usv_obstacle_detection.datasets.box_files import read_box_file
from usv_obstacle_detection.detection import ObstacleDetector


def test_weights_run():
    view = rendered([("buoy", 6, 2)])
    scene = ObstacleDetector(weights=VERSION_1 / "pen.safetensors")(view.bgr)
    assert (scene.water_mask == (view.labels == 1)).mean() > 0.98
    assert scene.obstacles.classes.tolist() == ["obstacle"]


def test_a_boat_model_gives_the_boat_that_it_gave():
    stored = json.loads((VERSION_1 / "results/frames.jsonl").read_text())
    (record,) = read_box_file(VERSION_1 / "results/frames.jsonl")
    boats = BoatModel.load(VERSION_1 / "boats.json").hallucinate(
        record.boxes.persons, boats_xyxy=record.boxes.boats
    )
    assert boats.keep_out[0] == pytest.approx(stored["hidden_boats"][0]["keep_out"], abs=0.01)
    alone = BoatModel.load(VERSION_1 / "boats.json").hallucinate([[100, 100, 140, 160]])
    assert alone.keep_out[0, 0] < alone.xyxy[0, 0] < 100


def test_scribbles_open_and_keep_their_strokes_when_added_to(tmp_path):
    scribbles = Scribbles(shutil.copytree(VERSION_1 / "scribbles", tmp_path / "s"))
    with scribbles.edit():
        scribbles.frames["0000.png"].append(box := Box("buoy", "red", [[0.1, 0.1], [0.2, 0.2]]))
    again = Scribbles(tmp_path / "s")
    strokes = [
        Stroke("water", [[0.2, 0.7], [0.5, 0.7]], 0.012),
        Stroke("not_water", [[0.5, 0.1]], 0.05),
    ]
    assert again.frames == {"0000.png": [*strokes, box]} and again.sources == ["monday.mcap"]


def test_results_are_known_for_ours_and_every_old_key_is_still_written(tmp_path):
    out, site = shutil.copytree(VERSION_1 / "results", tmp_path / "out"), tmp_path / "site"
    shutil.copytree(out / "masks", site / "masks")
    (site / "images").mkdir()
    shutil.copy(VERSION_1 / "scribbles/frames/0000.png", site / "images/a.png")
    cli("evaluate", site, "--masks", out, "--out", tmp_path / "scores")
    old, new = (
        json.loads((folder / "scores.json").read_text())
        for folder in (VERSION_1, tmp_path / "scores")
    )
    assert old.keys() <= new.keys() and old["sets"]["site"].keys() <= new["sets"]["site"].keys()
    cli("run", site / "images", "--out", out, "--overwrite")
    old, new = (
        json.loads((folder / "frames.jsonl").read_text()) for folder in (VERSION_1 / "results", out)
    )
    assert old.keys() <= new.keys()
