"""How far off a 20 cm ball is found, at 720p and 80 degrees, from 1 m up."""

from __future__ import annotations

import math

import cv2
import numpy as np

from usv_obstacle_detection.core.boxes import box_centres, box_sizes
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.simulation.degradations import jpeg
from usv_obstacle_detection.simulation.renderer import Pose, Renderer
from usv_obstacle_detection.simulation.world import MARK_PAINTS, Weather

SIZE, DIAMETER, AFLOAT = (1280, 720), 0.2, 0.8  # pixels, metres, and the share above the water
FOCAL = SIZE[0] / 2 / math.tan(math.radians(40))
RANGES = (4, 6, 8, 10, 12, 15, 18, 21, 25, 30, 35, 40)
SUPERSAMPLING = 8
BLUR = 0.7  # pixels, of the lens


def _paint_ball(bgr: np.ndarray, x: float, foot: float, metres: float, paint: np.ndarray) -> None:
    radius = FOCAL * DIAMETER / 2 / metres
    reach, middle = int(radius) + 4, foot - radius * (2 * AFLOAT - 1)
    left, top = int(x) - reach, int(middle) - reach
    ys, xs = (
        np.mgrid[: 2 * reach * SUPERSAMPLING, : 2 * reach * SUPERSAMPLING] + 0.5
    ) / SUPERSAMPLING
    across, down = (left + xs - x) / radius, (top + ys - middle) / radius
    inside = (across**2 + down**2 < 1) & (top + ys < foot)
    layers = (
        np.dstack([paint * (0.8 - 0.3 * down - 0.1 * across)[..., None], np.ones_like(down)])
        * inside[..., None]
    )
    layers = cv2.GaussianBlur(
        cv2.resize(layers, (2 * reach,) * 2, interpolation=cv2.INTER_AREA), (0, 0), BLUR
    )
    window = bgr[top : top + 2 * reach, left : left + 2 * reach]
    window[:] = (window * (1 - layers[..., 3:]) + layers[..., :3]).clip(0, 255)


def find_ball(
    detector: ObstacleDetector, count: int, backgrounds: list[np.ndarray]
) -> dict[str, float]:
    """For each range, the share of `count` balls that get a box of their own.

    They are painted on the given frames, below the far edge of the water, or else on rendered ones.
    """
    rng = np.random.default_rng(0)
    backgrounds = [cv2.resize(bgr, SIZE) for bgr in backgrounds] or [
        Renderer([], Weather.random(rng), SIZE)(Pose()).bgr for _ in range(10)
    ]
    paints = np.array(list(MARK_PAINTS.values()), float)
    found = dict[int, list[bool]]({metres: [] for metres in RANGES})
    for index in range(count):
        background = backgrounds[index % len(backgrounds)]
        if (scene := detector(background)).blind:
            continue
        bgr, balls = background.copy(), []
        for slot, metres in enumerate(rng.permutation(RANGES).tolist()):
            x = (slot + rng.uniform(0.8, 1.2)) * SIZE[0] / (len(RANGES) + 1)
            foot = np.median(scene.edge.rows[int(x) - 50 : int(x) + 50]) + FOCAL / metres
            if (
                foot < SIZE[1] - 30
                and scene.water_mask[
                    int(foot) - 25 * (metres < 12) - 8 : int(foot) + 8, int(x) - 25 : int(x) + 25
                ].all()
            ):
                _paint_ball(bgr, x, foot, metres, paints[(index + slot) % len(paints)])
                balls.append((metres, x, foot))
        xyxy = detector(jpeg(bgr, 85)).obstacles.xyxy
        for metres, x, foot in balls:
            slack = FOCAL * DIAMETER / metres + 5
            near = (np.abs(box_centres(xyxy)[:, 0] - x) < slack / 2) & (
                np.abs(xyxy[:, 3] - foot) < slack
            )
            found[metres].append(bool((near & (box_sizes(xyxy)[:, 0] < 3 * slack)).any()))
    return {f"{metres} m": round(float(np.mean(hits)), 2) for metres, hits in found.items() if hits}
