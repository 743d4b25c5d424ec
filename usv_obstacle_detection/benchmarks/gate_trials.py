"""Gate courses and the map, against the renderer's truth."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from rich.progress import track

from usv_obstacle_detection.evaluation.figures import round_figures
from usv_obstacle_detection.offline.runner import Result
from usv_obstacle_detection.simulation.boat import HFOV, ROUGH, Boat
from usv_obstacle_detection.simulation.renderer import Pose, Renderer
from usv_obstacle_detection.simulation.voyage import (
    ONE_CAMERA,
    RATE,
    TWO_CAMERAS,
    Voyage,
    lay_gates,
)
from usv_obstacle_detection.simulation.world import Thing, Weather
from usv_obstacle_detection.tracking.obstacle_map import MapThing

PASSED = 10.0  # metres within which a buoy counts as passed
SAME = 2.0  # metres within which a thing of the map is taken for a buoy
CROSSING_RANGE, CROSSING_SPEED = 15.0, 2.0  # metres, and m/s
AHEAD = 3.5  # seconds from which the crossing boat is ahead of us, and its speed is judged
AFTER_FAILURE = 15.0  # seconds that a voyage goes on after its camera has died


class MapJudge:
    """Holds where each buoy lay in the odometry's frame when the boat was nearest to it."""

    def __init__(self, boat: Boat) -> None:
        self._boat, self._buoys = boat, [thing for thing in boat.renderer.things if thing.colour]
        self._nearest = np.full(len(self._buoys), PASSED)
        self._places = np.zeros(len(self._buoys), complex)

    def add(self, pose: Pose) -> None:
        assert self._boat.odometer is not None
        for index, buoy in enumerate(self._buoys):
            if (distance := math.hypot(buoy.x - pose.x, buoy.y - pose.y)) < self._nearest[index]:
                self._nearest[index] = distance
                self._places[index] = self._boat.odometer.locate(complex(buoy.x, buoy.y))

    def judge(self, things: Sequence[MapThing]) -> list[tuple[float, bool, int]]:
        """For each buoy that was passed: the error, whether its colour is right, and its twins."""
        rows, places = [], np.array([complex(thing.x, thing.y) for thing in things] + [np.inf])
        for index in np.flatnonzero(self._nearest < PASSED):
            errors = np.abs(places - self._places[index])
            right = (
                errors.min() < SAME and things[errors.argmin()].colour == self._buoys[index].colour
            )
            rows.append((errors.min(), right, max(0, int(np.sum(errors < SAME)) - 1)))
        return rows


def summarise_map(rows: list[tuple[float, bool, int]]) -> dict[str, float]:
    errors, right, twins = np.transpose(rows)
    figures = {
        "buoys passed": len(rows),
        "mapped": np.mean(errors < SAME),
        "median error, m": np.median(errors),
        "colour right": right.mean(),
        "duplicates": twins.mean(),
    }
    return round_figures(figures)


def gate_figures(seeds: range, camera_dies: bool = False) -> dict[str, float]:
    """With one camera; or with two, of which one dies on the way."""
    outcomes, rows, least = [], [], np.inf
    for seed in track(seeds, "Running gates", transient=True):
        rig, fails = list(TWO_CAMERAS if camera_dies else ONE_CAMERA), math.inf
        if camera_dies:
            fails = np.random.default_rng(seed).uniform(3, 25)
            rig[seed % 2] = rig[seed % 2]._replace(fails=fails)
        judge = MapJudge((trial := Voyage(lay_gates(seed), seed, rig=rig)).boat)
        for step in trial:
            least = min(least, step.clearance)
            judge.add(step.pose)
            if step.time > fails + AFTER_FAILURE:
                break
        outcomes.append((step.arrived, step.clearance < 0))
        rows += judge.judge(trial.pipeline.finder.map.list_things())
    arrivals, collisions = np.sum(outcomes, axis=0).tolist()
    figures = {
        "courses": len(seeds),
        "collisions": collisions,
        "least clearance, m": round(least, 2),
    }
    return figures if camera_dies else figures | {"run in order": arrivals} | summarise_map(rows)


def sail_past_crossing(seed: int) -> Iterator[tuple[float, list[Result]]]:
    """The time and the results of each frame, as a boat crosses our bow."""
    rng = np.random.default_rng(seed)
    other = Thing.make("boat", CROSSING_RANGE, 0, rng)
    trial = Voyage(Renderer([], Weather.random(rng), hfov=HFOV), seed, rig=ONE_CAMERA)
    for time in np.arange(0, 5, 1 / RATE).tolist():
        x, y = CROSSING_RANGE + 2.5, CROSSING_SPEED * (time - 4)
        trial.boat.renderer.things = [replace(other, x=x, y=y)]
        yield time, trial.look(time, ROUGH.pose(time, time / 2, 0, 0))


def measure_crossing(seed: int) -> float:
    """The speed that the map gives that boat, over its true speed."""
    speeds = [0.0]
    for time, results in sail_past_crossing(seed):
        if time > AHEAD and (mapped := [t for t in results[-1].passage.tracks if t.map_id]):
            speeds.append(np.hypot(*max(mapped, key=lambda t: t.width).ground_velocity))
    return float(np.median(speeds) / CROSSING_SPEED)
