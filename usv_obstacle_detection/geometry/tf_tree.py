"""The newest transform between each two frames of a TF tree, and the mountings that follow."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from usv_obstacle_detection.geometry.frames import BODY_FROM_OPTICAL, is_orientation
from usv_obstacle_detection.settings import CameraPartSettings

MAX_FRAMES = 2000
Link = tuple[str, tuple[float, ...], tuple[float, ...]]  # parent, xyz, xyzw


class Mounting(NamedTuple):
    """Of a frame in another."""

    xyz: np.ndarray
    matrix: np.ndarray


@lru_cache(maxsize=64)
def _compose(links: tuple[Link, ...]) -> Mounting:
    xyz, matrix = np.zeros(3), np.eye(3)
    for _, shift, xyzw in links:
        turn = Rotation.from_quat(xyzw).as_matrix()
        xyz, matrix = turn @ xyz + shift, turn @ matrix
    return Mounting(xyz, matrix)


class TfTree:
    def __init__(self) -> None:
        self._links: dict[str, Link] = {}

    def add(self, parent: str, child: str, xyz: Sequence[float], xyzw: Sequence[float]) -> None:
        child = child.lstrip("/")  # as ROS 1 wrote them
        sound = math.isfinite(sum(xyz)) and is_orientation(xyzw)
        if sound and (child in self._links or len(self._links) < MAX_FRAMES):
            self._links[child] = parent.lstrip("/"), tuple(xyz), tuple(xyzw)

    def _climb(self, frame: str) -> tuple[list[str], list[Link]]:
        names, links = [frame.lstrip("/")], []
        while (link := self._links.get(names[-1])) and link[0] not in names:
            names.append(link[0])
            links.append(link)
        return names, links

    def look_up(self, base: str, frame: str) -> Mounting | None:
        names, links = self._climb(frame)
        base_names, base_links = self._climb(base)
        if (shared := next((name for name in names if name in base_names), None)) is None:
            return None
        up = _compose(tuple(links[: names.index(shared)]))
        if shared == base_names[0]:
            return up
        down = _compose(tuple(base_links[: base_names.index(shared)]))
        return Mounting(down.matrix.T @ (up.xyz - down.xyz), down.matrix.T @ up.matrix)

    def look_up_camera(self, base: str, frame: str) -> Mounting | None:
        """Of the camera's body, x along the view and z to the top of its frames."""
        if frame.lstrip("/") == base.lstrip("/") or (found := self.look_up(base, frame)) is None:
            return None  # a driver that stamps its frames with the boat's own tells nothing
        # Some drivers name the body's frame. An optical one would then look at the sky or the keel.
        is_body = "optical" not in frame and abs(found.matrix[2, 2]) > 0.8
        return found if is_body else Mounting(found.xyz, found.matrix @ BODY_FROM_OPTICAL.T)

    def is_upside_down(self, base: str, frame: str) -> bool:
        found = self.look_up_camera(base, frame)
        return found is not None and found.matrix[2, 2] < 0


@lru_cache(maxsize=64)
def _to_degrees(matrix: bytes) -> list[float]:
    return (
        Rotation.from_matrix(np.frombuffer(matrix).reshape(3, 3).copy())
        .as_euler("xyz", degrees=True)
        .round(3)
        .tolist()
    )


def find_mountings(
    tree: TfTree, camera_frame: str, imu_frame: str, typed: CameraPartSettings
) -> dict[str, float]:
    """The settings that TF gives, less those that were typed. Angles are typed as a set."""
    found: dict[str, float] = {}

    def take(names: str, values: Sequence[float]) -> None:
        if not any(getattr(typed, name) for name in names.split()):
            found.update(zip(names.split(), values, strict=True))

    if camera := tree.look_up_camera(typed.base_frame, camera_frame):
        upright = camera.matrix * ([1, -1, -1] if camera.matrix[2, 2] < 0 else 1)
        roll, pitch, yaw = _to_degrees(upright.tobytes())
        x, y, z = camera.xyz.round(4).tolist()
        take("camera_roll camera_pitch", (roll, pitch))
        take("camera_yaw", [yaw])
        take("camera_x camera_y", (x, y))
        take("camera_height", [max(0.0, z + typed.base_height)])
    if imu_frame and (imu := tree.look_up(typed.base_frame, imu_frame)):
        take("imu_roll imu_pitch imu_yaw", _to_degrees(imu.matrix.tobytes()))
    return found
