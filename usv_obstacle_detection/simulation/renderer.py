"""A pinhole camera over flat, rippled water. Every pixel's class and place is known."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from usv_obstacle_detection.core.labels import OBSTACLE, WATER
from usv_obstacle_detection.geometry.frames import BODY_FROM_OPTICAL, rotation
from usv_obstacle_detection.simulation.sprites import PERSON_XYXY
from usv_obstacle_detection.simulation.world import PIXELS_A_RADIAN, WAVE_TEXELS, Thing, Weather


@dataclass(frozen=True)
class Pose:
    """The camera in the world, in metres and radians."""

    x: float = 0.0
    y: float = 0.0
    height: float = 1.0
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0

    @property
    def place(self) -> np.ndarray:
        return np.array([self.x, self.y])

    @cached_property
    def world_from_optical(self) -> np.ndarray:
        return rotation(self.roll, self.pitch, self.yaw) @ BODY_FROM_OPTICAL


@dataclass(frozen=True)
class View:
    bgr: np.ndarray
    labels: np.ndarray
    persons: np.ndarray  # N x 4, xyxy


class Renderer:
    """Draws `things` under `weather` for a camera of `size` pixels and `hfov` degrees."""

    def __init__(
        self,
        things: list[Thing],
        weather: Weather,
        size: tuple[int, int] = (512, 288),
        hfov: float = 80.0,
    ) -> None:
        self.things, self.weather, self.size, self.hfov = things, weather, size, hfov
        self._steepness = float(weather.slopes[0].std())
        self._focal = size[0] / 2 / np.tan(np.radians(hfov) / 2)
        x, y = np.meshgrid(*[(np.arange(n) + 0.5 - n / 2) / self._focal for n in size])
        self._rays = np.stack([x, y, np.ones_like(x)]).astype(np.float32)

    def __call__(self, pose: Pose, time: float = 0.0) -> View:
        weather = self.weather
        rays = np.tensordot(pose.world_from_optical.astype(np.float32), self._rays, 1)
        flat, azimuth = cv2.cartToPolar(-rays[0], -rays[1])  # the seam lies astern
        rise = rays[2] / flat
        wet = rise < 0
        reach = np.float32(pose.height) / np.maximum(-rays[2], 1e-3)
        slope = self._slope(pose, rays, reach, time) * wet
        # Water shows the scenery mirrored in its tilted surface, the more so the flatter the view.
        lift = np.abs(np.abs(rise) + slope + np.float32(0.9 * self._steepness) * wet)
        column, row = azimuth * PIXELS_A_RADIAN, np.minimum(lift * PIXELS_A_RADIAN, 318)
        column = np.minimum(column, weather.panorama.shape[1] - 1)
        scenery = cv2.remap(weather.panorama, column, row, cv2.INTER_LINEAR)
        mirror = np.where(wet, 0.06 + 0.72 / (1 + 2.2 * lift) ** 3, 1).astype(np.float32)
        body = np.empty_like(scenery)
        body[:] = np.tile(weather.water, (self.size[0], 1))
        bgr = cv2.convertScaleAbs(cv2.blendLinear(scenery, body, mirror, 1 - mirror))
        labels = cv2.remap(weather.panorama_labels, column, row, cv2.INTER_NEAREST)
        labels[wet] = WATER
        persons = []
        for thing in sorted(self.things, key=lambda t: -np.hypot(t.x - pose.x, t.y - pose.y)):
            self._draw(thing, pose, rays, slope, bgr, labels)
            if thing.kind == "paddler":
                persons += self._person(thing, pose)
        return View(bgr, labels, np.array(persons).reshape(-1, 4))

    def _slope(self, pose: Pose, rays: np.ndarray, reach: np.ndarray, time: float) -> np.ndarray:
        """Short waves near by and longer ones far off, each fading where pixels cannot hold it."""
        total = np.zeros_like(reach)
        for length, fades_at in ((1, 14), (5.3, 70)):
            texel = self.weather.texel * length
            u, v = (
                rays[axis] * reach / texel + (start + 0.3 * float(time)) / texel % WAVE_TEXELS
                for axis, start in enumerate((float(pose.x), float(pose.y)))
            )
            u, v = (t - WAVE_TEXELS * np.floor(t / WAVE_TEXELS) for t in (u, v))
            waves = cv2.remap(self.weather.slopes, u, v, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
            total += waves / (np.sqrt(length).item() * (1 + (reach / fades_at) ** 1.5))
        return total

    def _pixels(self, thing: Thing, pose: Pose, shares: np.ndarray) -> np.ndarray:
        """Points of a thing's picture (shares across and down) in pixels; NaN behind the camera."""
        across = (shares[:, :1] - 0.5) * thing.width * thing.along(pose.place)
        up = thing.clearance + (1 - shares[:, 1]) * thing.height - pose.height
        points = np.column_stack([across + (thing.x, thing.y) - pose.place, up])
        optical = points @ pose.world_from_optical
        depth = np.where(optical[:, 2:] > 0.05, optical[:, 2:], np.nan)
        return optical[:, :2] / depth * self._focal + np.array(self.size) / 2

    def _person(self, thing: Thing, pose: Pose) -> list[np.ndarray]:
        corners = self._pixels(thing, pose, PERSON_XYXY[[[0, 1], [2, 1], [0, 3], [2, 3]],])
        box = np.array([corners.min(axis=0), corners.max(axis=0)]).clip(0, self.size)
        return [box.ravel()] if (box[1] - box[0] >= 2).all() else []

    def _draw(
        self,
        thing: Thing,
        pose: Pose,
        rays: np.ndarray,
        slope: np.ndarray,
        bgr: np.ndarray,
        labels: np.ndarray,
    ) -> None:
        mirrored = 2 + 2 * thing.clearance / thing.height
        corners = self._pixels(
            thing, pose, np.array([[0, 0], [1, 0], [0, mirrored], [1, mirrored]])
        )
        if np.isnan(corners).all():
            return
        (x1, y1), (x2, y2) = (0, 0), self.size
        if not np.isnan(corners).any():
            bounds = np.array([corners.min(axis=0) - 1, corners.max(axis=0) + 2])
            (x1, y1), (x2, y2) = bounds.clip(0, self.size).astype(int)
        if x1 == x2 or y1 == y2:
            return
        window = np.s_[y1:y2, x1:x2]
        dx, dy, dz = (axis[window] for axis in rays)
        ax, ay = thing.along(pose.place).tolist()
        ox, oy = float(thing.x - pose.x), float(thing.y - pose.y)
        reach = (ox * ay - oy * ax) / (dx * ay - dy * ax + 1e-9)
        across = ((dx * reach - ox) * ax + (dy * reach - oy) * ay) / thing.width + 0.5
        up = dz * reach + pose.height
        reflected = up < 0
        up = np.abs(up) * (1 + 4 * slope[window] * reflected)
        across += 0.6 * slope[window] * reflected / thing.width
        down = 1 - (up - thing.clearance) / thing.height
        inside = (reach > 0) & (np.abs(across - 0.5) <= 0.5) & (np.abs(down - 0.5) <= 0.5)
        rows, columns = thing.sprite.shape[:2]
        maps = [
            (s * (n - 1)).clip(0, n - 1).astype(np.float32)
            for s, n in ((across, columns), (down, rows))
        ]
        seen = cv2.remap(thing.sprite, maps[0], maps[1], cv2.INTER_LINEAR)
        fog = 1 - np.exp(-np.hypot(ox, oy) / self.weather.visibility)
        tone = np.column_stack([np.eye(3, 4) * (1 - fog), self.weather.air * fog])
        colour = cv2.transform(seen, tone)
        cv2.copyTo(cv2.convertScaleAbs(colour, alpha=0.6), reflected.view(np.uint8), colour)
        alpha = seen[..., 3] * inside / np.float32(255)
        glassy = max(0.12, 0.55 - 2.5 * self._steepness)
        opacity = (alpha * np.where(reflected, glassy * (0.4 + 0.6 * down.clip(0, 1)), 1)).astype(
            np.float32
        )
        bgr[window] = cv2.blendLinear(colour, bgr[window], opacity, 1 - opacity)
        labels[window][(alpha > 0.5) & ~reflected] = OBSTACLE
