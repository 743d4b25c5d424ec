"""What the renderer draws: things at known places, and the look of sky, shore and water."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from usv_obstacle_detection.core.labels import OBSTACLE, SKY
from usv_obstacle_detection.simulation import sprites

PANORAMA = (320, 2048)  # rows from the horizon upwards, columns all the way round
PIXELS_A_RADIAN = PANORAMA[1] / (2 * np.pi)
WAVE_TEXELS = 512
MARK_PAINTS = {
    "red": (35, 35, 215),
    "green": (80, 160, 35),
    "yellow": (45, 210, 235),
    "black": (28, 26, 25),
}
# Each kind's picture, and its usual width and height in metres.
KINDS: dict[str, tuple[sprites.Painter, float, float]] = {
    "buoy": (sprites.buoy, 0.7, 0.7),
    "post": (sprites.post, 0.35, 3.0),
    "paddler": (sprites.paddler, 3.0, 1.0),
    "boat": (sprites.boat, 5.0, 1.8),
    "wall": (sprites.wall, 6.0, 1.5),
}


@dataclass(frozen=True)
class Thing:
    """An upright picture in the world. With no `direction` it always faces the camera."""

    kind: str
    x: float
    y: float
    width: float
    height: float
    sprite: np.ndarray
    direction: float | None = None  # of its width, in radians from the x axis
    clearance: float = 0.0  # of its lower edge above the water
    colour: str = ""  # of a buoy that is painted all over

    @classmethod
    def make(
        cls, kind: str, x: float, y: float, rng: np.random.Generator, size: float = 1
    ) -> Thing:
        paint, width, height = KINDS[kind]
        return cls(kind, x, y, width * size, height * size, paint(rng))

    @classmethod
    def make_mark(cls, colour: str, x: float, y: float, rng: np.random.Generator) -> Thing:
        """A buoy of a course, in red, green, yellow or black."""
        paint = (np.array(MARK_PAINTS[colour]) + rng.normal(0, 8, 3)).clip(0, 255).tolist()
        width = rng.uniform(0.45, 0.6)
        return cls(
            "buoy",
            x,
            y,
            width,
            width * rng.uniform(0.9, 1.4),
            sprites.buoy(rng, paint),
            colour=colour,
        )

    def along(self, viewer: np.ndarray) -> np.ndarray:
        """The unit vector along the picture's width, seen from a place."""
        facing = np.arctan2(self.y - viewer[1], self.x - viewer[0]) - np.pi / 2
        angle = facing if self.direction is None else self.direction
        return np.array([np.cos(angle), np.sin(angle)])

    def distance(self, place: np.ndarray) -> float:
        """From a place to this thing's footprint: a disc, or for a wall a line."""
        offset = place - (self.x, self.y)
        if self.clearance > 0:
            return np.inf
        if self.direction is None:
            return float(np.hypot(*offset) - self.width / 2)
        along = self.along(place)
        nearest = along * np.clip(offset @ along, -self.width / 2, self.width / 2)
        return float(np.hypot(*(offset - nearest)))


def bridge(
    x: float, y: float, span: float, rng: np.random.Generator, pier: float = 3
) -> list[Thing]:
    """Two piers and a deck across the x axis, with an opening of `span` metres around `y`."""
    stone, across = sprites.wall(rng), np.pi / 2
    piers = [
        Thing("wall", x, y + side * (span + pier) / 2, pier, 3, stone, across) for side in (-1, 1)
    ]
    return [*piers, Thing("wall", x, y, span + 2 * pier, 1.2, stone, across, clearance=3)]


@dataclass(frozen=True)
class Weather:
    """The far scenery and the water's surface."""

    panorama: np.ndarray  # BGR
    panorama_labels: np.ndarray
    slopes: np.ndarray  # of the waves, tiling
    texel: float  # metres
    water: np.ndarray  # BGR of the water's body
    air: np.ndarray  # BGR that distant things fade to
    visibility: float  # metres

    @classmethod
    def random(cls, rng: np.random.Generator, shore: bool = True, harsh: bool = False) -> Weather:
        """A fair day, or with `harsh` anything from a mirror to a chop, with fog or glitter."""
        rows, columns = PANORAMA
        up = np.linspace(0, 1, rows, dtype=np.float32)[:, None, None]
        air = rng.uniform(195, 235) + np.array([8, 0, -8]) + rng.normal(0, 8 if harsh else 2, 3)
        zenith = air + rng.uniform(0.2, 1) * (np.array([205, 135, 75]) - air)
        sky = air + (zenith - air) * np.sqrt(up)
        puffs = cv2.resize(sprites.clouds(rng, rows, columns // 4, 36), (columns, rows))
        cover = (puffs * 0.5 + rng.uniform(-0.5, 0.4)).clip(0, 1)[..., None] * (8 * up).clip(0, 1)
        sky = (sky + cover * (rng.uniform(150, 250) - sky)).astype(np.float32)
        if harsh and rng.random() < 0.4:
            sun = (int(columns * rng.uniform(0.44, 0.56)), int(rng.uniform(50, 220)))
            cv2.circle(sky, sun, int(rng.uniform(8, 25)), (900, 900, 900), -1)
        ridge = (
            sprites.clouds(rng, 1, columns, 150)[0] + 0.12 * sprites.clouds(rng, 1, columns, 8)[0]
        )
        ridge = (ridge + rng.uniform(0.5, 2.5)) * rng.uniform(3, 22 if harsh else 9) * shore
        land = np.arange(rows)[:, None] < ridge - 1
        ground = np.array([50, 78, 62]) + rng.normal(0, 7, 3)
        ground = ground * (1 + 0.25 * sprites.clouds(rng, rows, columns, 7)[..., None])
        visibility = float(np.exp(rng.uniform(np.log(50 if harsh else 600), np.log(3000))))
        ground += (air - ground) * min(0.85, 150 / visibility)
        body = np.array([[70, 52, 22], [55, 62, 35], [55, 90, 115], [25, 24, 20]])
        steepness = np.exp(
            rng.uniform(np.log(0.015 if harsh else 0.07), np.log(0.2 if harsh else 0.13))
        )
        return cls(
            np.where(land[..., None], ground, sky).astype(np.float32),
            np.where(land, OBSTACLE, SKY).astype(np.uint8),
            _wave_slopes(rng) * np.float32(steepness),
            rng.uniform(0.03, 0.07),
            (body[rng.integers(4 if harsh else 2)] * rng.uniform(0.8, 1.3)).astype(np.float32),
            air.astype(np.float32),
            visibility,
        )


def _wave_slopes(rng: np.random.Generator) -> np.ndarray:
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(WAVE_TEXELS)] * 2))
    strength = frequency / (frequency**2 + 0.02**2) * np.exp(-((frequency / 0.16) ** 2))
    slopes = np.fft.ifft2(np.fft.fft2(rng.standard_normal(frequency.shape)) * strength).real
    return (slopes / slopes.std()).astype(np.float32)
