"""`usv-detect bench`."""

from __future__ import annotations

import importlib.util
import itertools
import logging
from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from usv_obstacle_detection.cli import options
from usv_obstacle_detection.errors import InputError

FRAMES = 20


class Part(str, Enum):
    API = "api"
    RUN = "run"
    TOPICS = "topics"
    RANGES = "ranges"
    VOYAGES = "voyages"
    GATES = "gates"
    CAMERAS = "cameras"
    BALL = "ball"


def bench(
    parts: Annotated[
        list[Part] | None,
        typer.Argument(help="Measure these; the default is api, run and, with ROS, topics."),
    ] = None,
    frames: Annotated[
        Path | None, typer.Option(help="Time on this recording, not on rendered frames.")
    ] = None,
    size: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WxH",
            help="Time at this size; the default is five sizes from 320x240 to 3840x2160.",
        ),
    ] = None,
    method: options.Method = None,
    weights: options.WeightsFile = None,
    device: Annotated[str, typer.Option(help="Time the API on cpu or on cuda.")] = "cpu",
    rate: Annotated[
        float, typer.Option(min=1, help="Send this many frames a second on the topics.")
    ] = 30,
    count: Annotated[
        int | None,
        typer.Option(min=1, help="Use this many frames (300), worlds (40) or voyages (100)."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Give the first voyage this seed.")] = 1000,
) -> None:
    """Time each interface, or run trials on the rendered sea."""
    import cv2

    from usv_obstacle_detection.benchmarks import ball_range, gate_trials, sea_trials, speed
    from usv_obstacle_detection.detection import ObstacleDetector, runners
    from usv_obstacle_detection.recordings.sources import open_recording, read_frames
    from usv_obstacle_detection.simulation import voyage
    from usv_obstacle_detection.simulation.boat import ROUGH

    seeds = range(seed, seed + (count or 100))
    with_ros = importlib.util.find_spec("usv_obstacle_detection.msg") is not None
    parts = parts or [Part.API, Part.RUN, *[Part.TOPICS] * with_ros]
    if Part.TOPICS in parts and not with_ros:
        raise InputError(
            "timing the topics needs ROS 2: build with colcon, and source the workspace"
        )
    try:
        sizes = [
            (int(w), int(h)) for w, h in (text.lower().split("x") for text in size or [])
        ] or speed.SIZES
    except ValueError:
        raise InputError(f"--size takes WxH, as in 1280x720, not {size}") from None
    if frames:
        pictures = [
            bgr for _, bgr in itertools.islice(read_frames(open_recording(frames).frames), FRAMES)
        ]
    else:
        renderer = voyage.lay_course(0, (1024, 576))
        pictures = [renderer(ROUGH.pose(i / 5, i / 4, 0, 0), i / 5).bgr for i in range(FRAMES)]

    def table(title: str, measure: Callable[[list[np.ndarray]], dict[str, float]]) -> None:
        options.show(
            title,
            {f"{w}x{h}": measure([cv2.resize(p, (w, h)) for p in pictures]) for w, h in sizes},
        )

    if Part.API in parts:
        with speed.one_core():
            detector = ObstacleDetector(method or "pen-em", weights, device, 1)
            ewasr = speed.ewasr_stand_in()
            table("API, one core", lambda sized: speed.time_api(sized, detector, ewasr))
    if Part.RUN in parts:
        ewasr = speed.ewasr_stand_in()
        table("run, ms a frame", lambda sized: speed.time_run(sized, ewasr))
    if Part.TOPICS in parts:
        from usv_obstacle_detection.ros.bench import time_topics

        table("image to corridors", lambda sized: time_topics(sized, rate, count or 300))
    logging.getLogger(runners.__name__).setLevel(logging.WARNING)  # each trial loads a detector
    if Part.RANGES in parts:
        conditions = sea_trials.CONDITIONS.items()
        options.show(
            "ranges",
            {name: sea_trials.range_figures(*how, count or 40) for name, how in conditions},
        )
    if Part.VOYAGES in parts:
        seas = {"biased IMU": ROUGH, "no IMU": replace(ROUGH, imu=False)}
        options.show(
            "voyages", {name: sea_trials.voyage_figures(seeds, sea) for name, sea in seas.items()}
        )
    if Part.GATES in parts:
        rigs = {"one camera": False, "one of two dies": True}
        options.show(
            "gates", {name: gate_trials.gate_figures(seeds, dies) for name, dies in rigs.items()}
        )
        ratios = np.array([gate_trials.measure_crossing(one) for one in seeds[:20]])
        right = np.count_nonzero(abs(ratios - 1) < 0.3)
        typer.echo(f"A crossing boat's speed was right within 30% in {right} of {len(ratios)}.")
    if Part.CAMERAS in parts:
        with speed.one_core():
            table("one and four cameras, one core", speed.time_cameras)
    if Part.BALL in parts:
        detector = ObstacleDetector(weights=weights, device=device)
        options.show(
            "a 20 cm ball at 720p and 80 degrees",
            {"found": ball_range.find_ball(detector, count or 60, pictures if frames else [])},
        )
