"""Corridors that are open where the water is, on real clips."""

import re
from collections import Counter

import cv2
import numpy as np
import pytest
from support import LEVEL, METRES, clear_ahead, cli, flat_sea, project_buoy

from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.corridors import CorridorFinder


def measure(*words):
    printed = cli("steering", *words, "--camera-height", 1, "--hfov", 80)
    return {name: float(value) for name, value in re.findall(r"(\w+) +([\d.]+) *\n", printed)}


@pytest.mark.parametrize(
    "clip",
    [
        "clips/gates",
        "clips/ball_course",
        "unlabelled/videos/rough_sea.avi",
        "unlabelled/videos/wavyship.avi",
    ],
)
def test_real_clips_are_open_steady_and_free_of_ghosts(data, clip):
    boxes = data / f"{clip}.jsonl"
    figures = measure(data / clip, *["--boxes", boxes] * boxes.exists())
    assert figures["open"] >= 0.95 and figures["reach"] >= 7 and figures["flips"] <= 4
    assert figures["ghosts"] <= 0.04 and figures["track_speed"] <= 30
    assert figures.get("falsely_free", 0) <= 0.02


def test_a_river_between_hills_and_moored_boats_is_open(data):
    """Its hulls do lie 2 m off, and hills hide the horizon, so its ranges are short."""
    figures = measure(data / "unlabelled/river")
    assert figures["open"] >= 0.95 and figures["reach"] >= 4 and figures["track_speed"] <= 30
    assert figures["flips"] <= 4


def test_no_corridor_reaches_past_a_quay_wall(data):
    assert measure(data / "clips/canal")["open"] == 0


@pytest.mark.parametrize("metres", [3, 5, 7, 9])
def test_a_narrow_gate_is_open_from_a_low_camera(metres):
    finder = CorridorFinder(METRES.update({"camera_height": 0.5, "boat_beam": 0.8}))
    finder.add_imu(1, LEVEL)
    boxes = [project_buoy(metres, side, height=0.5) for side in (-1.2, 1.2)]
    passage = finder(1, flat_sea(), Detections.of(boxes))
    assert clear_ahead(passage) > 3
    assert not any(
        c.right_bearing < np.arctan2(1.2, metres) < c.left_bearing for c in passage.corridors
    )


def test_a_doubtful_thing_blocks_only_once_it_lasts():
    finder, clear = CorridorFinder(METRES), []
    for step in range(12):
        finder.add_imu(step / 10, LEVEL)
        passage = finder(step / 10, flat_sea(), Detections.of([project_buoy(6, 0)], 0.5))
        clear.append(clear_ahead(passage))
    assert 3 < clear[0] < 6 and clear[-1] == 0


def test_a_track_has_no_velocity_until_the_sightings_support_one():
    finder, tracks = CorridorFinder(METRES), []
    for step in range(25):
        finder.add_imu(step / 10, LEVEL)
        tracks += finder(
            step / 10, flat_sea(), Detections.of([project_buoy(8 - step / 10, 0)])
        ).tracks
    assert np.isnan([*tracks[0].velocity, tracks[0].time_to_collision]).all()
    assert tracks[-1].velocity == pytest.approx([-1, 0], abs=0.2)


@pytest.mark.parametrize(("clip", "colour"), [("ball_course", "red"), ("gates", "green")])
def test_a_buoy_keeps_its_id_and_width_as_it_is_approached(data, detector, clip, colour):
    finder, nearest = CorridorFinder(METRES), []
    for step, path in enumerate(sorted((data / "clips" / clip).iterdir())[:85]):
        scene = detector(cv2.imread(str(path)))
        tracks = finder(1 + step / 10, scene.edge, scene.obstacles).tracks
        nearest += [track for track in tracks if track.confirmed and track.colour == colour][:1]
    ((own, count),) = Counter(track.id for track in nearest).most_common(1)
    low, high = np.percentile([track.width for track in nearest if track.id == own], [5, 95])
    assert count >= 0.9 * len(nearest) > 70 and high < 1.35 * low
