"""A boat on the rendered sea: what its cameras, IMU and odometry give, with their faults."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from usv_obstacle_detection.core.boxes import box_sizes
from usv_obstacle_detection.core.detections import PERSON, Detections
from usv_obstacle_detection.geometry.frames import BODY_FROM_OPTICAL
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.build import Message, message
from usv_obstacle_detection.messages.typestore import to_rosbags
from usv_obstacle_detection.pipeline.sensors import IMU_TYPE, ODOMETRY_TYPE, STATIC_TF
from usv_obstacle_detection.recordings.frames import Frame
from usv_obstacle_detection.simulation.renderer import Pose, Renderer

HFOV = 80.0
IMU_PERIOD = 0.02
START = 100.0  # the first stamp, in seconds
BASE = "base_link"
OPTICAL = Rotation.from_matrix(BODY_FROM_OPTICAL)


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


class Mount(NamedTuple):
    """A camera 1 m up, in metres and degrees."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    pitch: float = 0.0
    fails: float = math.inf  # the time from which it is silent


class Odometer:
    """Dead reckoning whose scale is 1.5% off and whose heading drifts by 2 degrees a minute."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._scale = 1 + rng.choice([-0.015, 0.015])
        self._drift = rng.choice([-1, 1]) * np.radians(2) / 60
        self._true = self.place = 0j
        self.yaw_error = 0.0

    def advance(self, time: float, place: complex) -> None:
        self.yaw_error = self._drift * time
        self.place += (place - self._true) * self._scale * np.exp(1j * self.yaw_error)
        self._true = place

    def locate(self, place: complex) -> complex:
        """Where a true place near the boat is in the odometry's frame, as that now lies."""
        return self.place + (place - self._true) * np.exp(1j * self.yaw_error)


class Boat:
    """With a `rig`, it has those cameras, a TF tree and odometry; else one camera at its middle."""

    def __init__(
        self, renderer: Renderer, sea: SeaState, seed: int, rig: Sequence[Mount] = ()
    ) -> None:
        self.renderer = renderer
        self.sea = sea
        self._rig = rig
        self._rng = np.random.default_rng(seed)
        self.odometer = Odometer(self._rng) if rig else None
        self._imu_time, self._count = -np.inf, 0

    def list_mountings(self) -> Message:
        links = [
            build.transform(
                0,
                BASE,
                f"camera{number}_optical",
                (m.x, m.y, 1),
                (Rotation.from_euler("xyz", [0, m.pitch, m.yaw], degrees=True) * OPTICAL).as_quat(),
            )
            for number, m in enumerate(self._rig)
        ]
        return message("tf2_msgs/TFMessage", transforms=links)

    def sense(self, time: float, x: float, y: float, yaw: float) -> list[tuple[str, Message]]:
        """The messages of all but the cameras since the last call, each with its kind."""
        sea = self.sea
        sent = [(STATIC_TF, self.list_mountings())] * bool(self._rig and self._imu_time < 0)
        moments = np.arange(
            max(self._imu_time + IMU_PERIOD, time - 0.2), time + 2 * IMU_PERIOD, IMU_PERIOD
        )
        self._imu_time = moments.max(initial=self._imu_time)
        bias = np.radians(sea.imu_bias)
        poses = [sea.pose(moment - sea.stamp_offset, x, y, yaw) for moment in moments]
        if sea.imu and poses:
            turns = Rotation.from_euler(
                "xyz", [[p.roll + bias, p.pitch + bias, yaw] for p in poses]
            ).as_quat()
            sent += [
                (IMU_TYPE, build.imu(build.header(_to_stamp(t), BASE), q))
                for t, q in zip(moments, turns, strict=True)
            ]
        if odometer := self.odometer:
            odometer.advance(time, complex(x, y))
            half = (yaw + odometer.yaw_error) / 2
            place = (odometer.place.real, odometer.place.imag, 0)
            sent.append(
                (
                    ODOMETRY_TYPE,
                    build.odometry(
                        build.header(_to_stamp(time), "odom"),
                        BASE,
                        place,
                        (0, 0, math.sin(half), math.cos(half)),
                    ),
                )
            )
        return sent

    def look(self, time: float, pose: Pose) -> Iterator[tuple[Frame, Detections]]:
        """Each working camera's frame, and the persons in it as a detector would give them."""
        sensors = [
            (kind, to_rosbags(sent)) for kind, sent in self.sense(time, pose.x, pose.y, pose.yaw)
        ]
        tilt = Rotation.from_euler("xyz", [pose.roll, pose.pitch, pose.yaw])
        for number, mount in enumerate(self._rig or [Mount()]):
            if time < mount.fails:
                dx, dy, dz = tilt.apply([mount.x, mount.y, 0])
                angles = (
                    tilt * Rotation.from_euler("xyz", [0, mount.pitch, mount.yaw], degrees=True)
                ).as_euler("xyz")
                view = self.renderer(
                    Pose(pose.x + dx, pose.y + dy, pose.height + dz, *angles), time
                )
                persons = view.persons + self._rng.uniform(
                    -0.08, 0.08, view.persons.shape
                ) * np.tile(box_sizes(view.persons), 2)
                read = partial(np.asarray, view.bgr)
                yield (
                    Frame(
                        f"{self._count:06d}",
                        _to_stamp(time),
                        read,
                        f"camera{number}_optical",
                        None,
                        None,
                        sensors,
                        number,
                    ),
                    Detections.of(persons, 1, PERSON),
                )
                sensors = []
        self._count += 1


def _to_stamp(time: float) -> int:
    return round((START + time) * 1e9)
