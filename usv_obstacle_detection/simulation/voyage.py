"""Courses on the rendered sea, sailed by the example helms through the real pipeline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from usv_obstacle_detection.corridors.gates import GatePilot
from usv_obstacle_detection.corridors.passage import Passage, Status
from usv_obstacle_detection.corridors.steering import CRUISE, Helm
from usv_obstacle_detection.offline.runner import Pipeline, Result
from usv_obstacle_detection.settings import AllSettings
from usv_obstacle_detection.simulation.boat import HFOV, ROUGH, Boat, Mount, SeaState
from usv_obstacle_detection.simulation.renderer import Pose, Renderer
from usv_obstacle_detection.simulation.world import Thing, Weather, bridge

SETTINGS = AllSettings().update(
    {"camera_height": 1.0, "hfov": HFOV, "look_ahead": 6.0, "margin": 0.8}
)
GOAL = 44 + 0j
ARRIVED = 4.0  # metres from the goal
TIME_LIMIT = 120.0
RATE = 5.0  # frames a second
INERTIA = 0.4  # seconds in which speed and turn follow the helm
GATES = 4
ONE_CAMERA = (Mount(0.5, 0, 0, 5),)
TWO_CAMERAS = Mount(0.5, 0.2, 28, 5), Mount(0.5, -0.2, -28, 5)


def lay_course(seed: int, size: tuple[int, int] = (512, 288)) -> Renderer:
    """Buoys and paddlers strewn about the way to GOAL, and a bridge across it."""
    rng = np.random.default_rng(seed)
    things = bridge(38, rng.uniform(-2, 2), rng.uniform(12, 15), rng, pier=20)
    for kind in ["paddler"] * 2 + ["buoy"] * 7:
        for _ in range(20):
            new = Thing.make(kind, rng.uniform(9, 27), rng.normal(0, 4), rng, rng.uniform(0.7, 1.2))
            if all(
                thing.distance(np.array([new.x, new.y])) > new.width / 2 + 1 for thing in things
            ):
                things.append(new)
                break
    return Renderer(things, Weather.random(rng, shore=rng.random() < 0.7), size, HFOV)


def lay_gates(seed: int, size: tuple[int, int] = (512, 288)) -> Renderer:
    """GATES pairs of a red and a green buoy, first in `things`; other buoys; and a paddler."""
    rng, things, others = np.random.default_rng(seed), [], []
    place, heading = 0j, 1 + 0j
    for number in range(GATES):
        heading *= np.exp(1j * rng.uniform(-0.35, 0.35))
        leg, half = rng.uniform(11, 14), rng.uniform(2.3, 3.0)
        for colour, side in (("red", 1j), ("green", -1j)):
            at = place + heading * (leg + side * half)
            things.append(Thing.make_mark(colour, at.real, at.imag, rng))
        aside = rng.choice([-1j, 1j]) * (
            rng.uniform(4.5, 6) if number == 1 else rng.uniform(0.8, 4)
        )
        at = place + heading * (leg / 2 + aside)
        if number:
            colour = str(rng.choice(["yellow", "black"]))
            others.append(
                Thing.make("paddler", at.real, at.imag, rng)
                if number == 1
                else Thing.make_mark(colour, at.real, at.imag, rng)
            )
        place += heading * leg
    return Renderer(things + others, Weather.random(rng, shore=rng.random() < 0.7), size, HFOV)


def make_settings(rig: Sequence[Mount]) -> AllSettings:
    """For a boat with a rig: the mountings come from TF alone."""
    return (
        AllSettings()
        .update({"hfov": HFOV, "look_ahead": 6.0, "camera_timeout": 0.3})
        .name_cameras(len(rig))
    )


class Step(NamedTuple):
    time: float
    pose: Pose
    results: list[Result]
    clearance: float  # from the boat's side to the nearest thing; a collision below 0
    arrived: bool


class Voyage:
    """Iterate until arrival, collision or TIME_LIMIT. With a `rig` it runs gates; else to GOAL."""

    def __init__(
        self, renderer: Renderer, seed: int, sea: SeaState = ROUGH, rig: Sequence[Mount] = ()
    ) -> None:
        self.boat = Boat(renderer, sea, seed, rig)
        self.pipeline = Pipeline(make_settings(rig) if rig else SETTINGS)
        self._helm, self._gates = Helm(has_map=bool(rig)), GatePilot() if rig else None
        self.gates_run = 0  # in order, and between their buoys

    def look(self, time: float, pose: Pose) -> list[Result]:
        return [
            result
            for frame, persons in self.boat.look(time, pose)
            for result in self.pipeline(frame, persons)
        ]

    def _steer(self, results: list[Result], pose: Pose) -> tuple[float, float]:
        """An answer holds until the next frame, and no longer."""
        passage = results[-1].passage if results else Passage(Status.UNKNOWN)
        goal: float | None = float(
            np.angle((GOAL - complex(pose.x, pose.y)) / np.exp(1j * pose.yaw))
        )
        if self._gates:
            self._gates.things = passage.map.things if passage.map else self._gates.things
            goal = passage.pose and self._gates(passage.pose)
        return self._helm(
            passage.status == Status.METRIC and goal is not None,
            passage.corridors,
            goal or 0,
            1 / RATE,
        )

    def _count_gate(self, start: complex, end: complex) -> None:
        red, green = (
            complex(t.x, t.y) for t in self.boat.renderer.things[2 * self.gates_run :][:2]
        )
        before, after = ((place - red) / (green - red) for place in (start, end))
        self.gates_run += before.imag < 0 <= after.imag and 0 < after.real < 1

    def __iter__(self) -> Iterator[Step]:
        place, yaw, motion = 0j, 0.0, np.array([CRUISE, 0.0])
        for time in np.arange(0, TIME_LIMIT, 1 / RATE).tolist():
            pose = self.boat.sea.pose(time, place.real, place.imag, yaw)
            results = self.look(time, pose)
            nearest = min(thing.distance(pose.place) for thing in self.boat.renderer.things)
            arrived = self.gates_run == GATES if self._gates else abs(GOAL - place) < ARRIVED
            yield (
                step := Step(
                    time,
                    pose,
                    results,
                    nearest - self.pipeline.finder.settings.boat_beam / 2,
                    arrived,
                )
            )
            if arrived or step.clearance < 0:
                return
            motion += (self._steer(results, pose) - motion) * (1 - np.exp(-1 / RATE / INERTIA))
            yaw += motion[1] / RATE
            start, place = place, place + motion[0] / RATE * np.exp(1j * yaw)
            if self._gates:
                self._count_gate(start, place)
