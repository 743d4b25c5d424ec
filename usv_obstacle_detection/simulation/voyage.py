"""A boat on the rendered sea, seeing through the real pipeline."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from usv_obstacle_detection.core.boxes import box_sizes
from usv_obstacle_detection.corridors import Status
from usv_obstacle_detection.corridors.steering import CRUISE, Helm
from usv_obstacle_detection.offline.runner import Pipeline, Result
from usv_obstacle_detection.people import Detections
from usv_obstacle_detection.recordings.sources import Frame
from usv_obstacle_detection.settings import AllSettings
from usv_obstacle_detection.simulation.renderer import Pose, Renderer
from usv_obstacle_detection.simulation.world import Thing, Weather, bridge

HFOV = 80.0
SETTINGS = AllSettings().update(
    {"camera_height": 1.0, "hfov": HFOV, "look_ahead": 6.0, "margin": 0.8}
)
IMU_PERIOD = 0.02
GOAL = np.array([44.0, 0.0])
ARRIVED = 4.0  # metres from the goal
TIME_LIMIT = 120.0
INERTIA = 0.4  # seconds in which speed and turn follow the helm


@dataclass(frozen=True)
class SeaState:
    """Degrees, metres and seconds."""

    roll: float = 10.0
    pitch: float = 5.0
    heave: float = 0.0
    imu: bool = True
    imu_bias: float = 0.0  # in roll and in pitch
    stamp_offset: float = 0.0  # by which the IMU's stamps are late

    def pose(self, time: float, x: float, y: float, yaw: float) -> Pose:
        roll, pitch, heave = np.sin(2 * np.pi * time / np.array([4.1, 3.3, 2.7]))
        return Pose(
            x,
            y,
            1 + self.heave * heave,
            np.radians(self.roll * roll),
            np.radians(self.pitch * pitch),
            yaw,
        )


ROUGH = SeaState(heave=0.1, imu_bias=0.5, stamp_offset=0.03)


class Boat:
    """Renders each view, and gives the pipeline that view, its IMU, and the persons with noise."""

    def __init__(
        self, renderer: Renderer, sea: SeaState, seed: int, settings: AllSettings = SETTINGS
    ) -> None:
        self.renderer, self.sea, self._rng = renderer, sea, np.random.default_rng(seed)
        self._pipeline, self._imu_time, self._count = Pipeline(settings), -np.inf, 0

    def look(self, time: float, x: float, y: float, yaw: float) -> tuple[Pose, Result]:
        sea, pose, start = self.sea, self.sea.pose(time, x, y, yaw), 100.0
        for moment in np.arange(
            max(self._imu_time + IMU_PERIOD, time - 0.2), time + 2 * IMU_PERIOD, IMU_PERIOD
        ):
            then, bias = sea.pose(moment - sea.stamp_offset, x, y, yaw), np.radians(sea.imu_bias)
            if sea.imu:
                turn = Rotation.from_euler("xyz", [then.roll + bias, then.pitch + bias, yaw])
                self._pipeline.finder.add_imu(start + moment, turn.as_quat().tolist())
            self._imu_time = moment
        view = self.renderer(pose, time)
        persons = view.persons + self._rng.uniform(-0.08, 0.08, view.persons.shape) * np.tile(
            box_sizes(view.persons), 2
        )
        found = Detections.from_named(persons, np.ones(len(persons)), ["person"] * len(persons))
        frame = Frame(f"{self._count:06d}", round((start + time) * 1e9), lambda: view.bgr)
        self._count += 1
        return pose, self._pipeline(frame, found)


def course(seed: int, size: tuple[int, int] = (512, 288)) -> Renderer:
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


class Step(NamedTuple):
    pose: Pose
    result: Result | None
    clearance: float  # from the boat's side to the nearest thing; a collision below 0
    arrived: bool


def sail(renderer: Renderer, seed: int, rate: float = 5.0, steered: bool = True) -> Iterator[Step]:
    """To GOAL, by the example helm or straight ahead, until arrival, collision or TIME_LIMIT."""
    boat, helm, pose = Boat(renderer, ROUGH, seed), Helm(), Pose()
    motion, result = np.array([CRUISE, 0.0]), None
    for time in np.arange(0, TIME_LIMIT, 1 / rate):
        (dx, dy), wanted = GOAL - pose.place, (CRUISE, 0.0)
        if steered:
            pose, result = boat.look(time, pose.x, pose.y, pose.yaw)
            goal = float(np.angle(complex(dx, dy) / np.exp(1j * pose.yaw)))
            wanted = helm(
                result.passage.status == Status.METRIC, result.passage.corridors, goal, 1 / rate
            )
        nearest = min(thing.distance(pose.place) for thing in renderer.things)
        step = Step(
            pose,
            result,
            nearest - SETTINGS.corridor_finder.boat_beam / 2,
            bool(np.hypot(dx, dy) < ARRIVED),
        )
        yield step
        if step.arrived or step.clearance < 0:
            return
        motion += (wanted - motion) * (1 - np.exp(-1 / rate / INERTIA))
        run, yaw = motion[0] / rate, pose.yaw + motion[1] / rate
        pose = replace(pose, x=pose.x + run * np.cos(yaw), y=pose.y + run * np.sin(yaw), yaw=yaw)
