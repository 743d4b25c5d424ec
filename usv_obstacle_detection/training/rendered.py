"""Rendered training frames: exact labels for fog, glitter, low cameras and distant buoys."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from usv_obstacle_detection.simulation.renderer import Pose, Renderer
from usv_obstacle_detection.simulation.world import Thing, Weather, bridge

FRAMES_A_WORLD = 4
KINDS = ["buoy"] * 6 + ["post", "paddler", "boat", "wall"]


def render_frames(count: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Frames and labels; some larger than the working size, so that shrinking smooths them."""
    for _ in range(count // FRAMES_A_WORLD):
        things = []
        for kind in rng.choice(KINDS, rng.integers(2, 16)):
            distance = (3 if kind == "buoy" else 6) * 16 ** rng.random()
            bearing = rng.uniform(-1.1, 1.1)
            x, y = distance * np.cos(bearing), distance * np.sin(bearing)
            things.append(Thing.make(kind, x, y, rng, size=rng.uniform(0.5, 1.4)))
        if rng.random() < 0.25:
            things += bridge(rng.uniform(3, 30), rng.uniform(-6, 6), rng.uniform(5, 14), rng)
        weather = Weather.random(rng, shore=rng.random() < 0.6, harsh=rng.random() < 0.7)
        size = (768, 576) if rng.random() < 0.4 else (512, 384)
        renderer = Renderer(things, weather, size, hfov=rng.uniform(55, 100))
        for _ in range(FRAMES_A_WORLD):
            x, y, pitch, yaw = rng.uniform(-1, 1, 4) * (1.5, 1.5, 0.15, 0.7)
            view = renderer(Pose(x, y, rng.uniform(0.15, 1.8), 0, pitch, yaw))
            yield view.bgr, view.labels
