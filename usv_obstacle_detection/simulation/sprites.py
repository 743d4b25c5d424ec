"""Painted things that float or stand in water, as BGRA with the waterline at the bottom."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

Painter = Callable[[np.random.Generator], np.ndarray]
SIDE = 96
PAINTS = np.array(  # BGR: red, orange, yellow, green, white, black, blue, grey
    [
        [30, 30, 200],
        [20, 110, 240],
        [40, 200, 230],
        [60, 130, 30],
        [235, 235, 235],
        [28, 26, 25],
        [160, 80, 30],
        [120, 120, 120],
    ]
)
# Where the person of `paddler` is, as shares of the picture's width and height.
PERSON_XYXY = np.array([0.42, 0.0, 0.58, 0.8])


def clouds(rng: np.random.Generator, height: int, width: int, cell: float) -> np.ndarray:
    """Noise of about unit deviation, with detail from `cell` pixels down."""
    total = np.zeros((height, width), np.float32)
    for octave in range(4):
        shape = [int(side * 2**octave / cell) + 2 for side in (height, width)]
        noise = rng.standard_normal(shape, np.float32)
        total += cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC) * 0.55**octave
    return total


def _paint(rng: np.random.Generator) -> list[float]:
    return (PAINTS[rng.integers(len(PAINTS))] + rng.normal(0, 12, 3)).clip(0, 255).tolist()


def _shape(sprite: np.ndarray, points: list[tuple[float, float]], colour: list[float]) -> None:
    corners = (np.array(points) * sprite.shape[1::-1]).round().astype(np.int32)
    cv2.fillPoly(sprite, [corners], (*colour, 255))


def _band(sprite: np.ndarray, top: float, bottom: float, colour: list[float]) -> None:
    sprite[int(top * len(sprite)) : int(bottom * len(sprite)), :, :3] = colour


def _blank(colour: list[float], width: int = SIDE) -> np.ndarray:
    return np.full((SIDE, width, 4), [*colour, 0], np.uint8)


def _weather(rng: np.random.Generator, sprite: np.ndarray, roundness: float) -> np.ndarray:
    """Light from one side and above, and some dirt."""
    height, width = sprite.shape[:2]
    across = np.cos(np.linspace(-1.3, 1.3, width) + rng.uniform(-0.7, 0.7))
    light = (1 - roundness + roundness * across) * np.linspace(1.1, 0.8, height)[:, None]
    light += rng.uniform(0.01, 0.07) * clouds(rng, height, width, 20)
    sprite[..., :3] = (sprite[..., :3] * light[..., None]).clip(0, 255)
    return sprite


def buoy(rng: np.random.Generator, paint: list[float] | None = None) -> np.ndarray:
    """A ball, a can, a cone or a pillar on a float. With `paint`, all of that colour."""
    colour, form = paint or _paint(rng), rng.integers(4)
    sprite = _blank(colour)
    if form == 0:
        sunk = int(SIDE * rng.uniform(0.55, 0.9))
        cv2.ellipse(sprite, (SIDE // 2, sunk), (SIDE // 2, sunk), 0, 0, 360, (*colour, 255), -1)
    else:
        top = (0.0, 0.05, 0.42, 0.36)[form]
        _shape(sprite, [(top, 0), (1 - top, 0), (0.8 if form == 3 else 1, 1), (0.2, 1)], colour)
        _shape(sprite, [(0.5, 0.5), (0, 0.75), (0, 1), (1, 1), (1, 0.75)], colour)
        if form < 3:
            _shape(sprite, [(top, 0), (0.5, 1), (0, 1)], colour)
    if rng.random() < 0.4 and not paint:
        _band(sprite, 0.35, 0.55, _paint(rng))
    return _weather(rng, sprite, 0.4)


def post(rng: np.random.Generator) -> np.ndarray:
    sprite = _blank((rng.uniform(0.4, 2) * np.array([50, 65, 80])).tolist(), SIDE // 4)
    sprite[..., 3] = 255
    _band(sprite, 0, rng.uniform(0, 0.3), _paint(rng))
    return _weather(rng, sprite, 0.5)


def paddler(rng: np.random.Generator) -> np.ndarray:
    """A person in a kayak, seen from the side."""
    hull, dark = _paint(rng), [40.0, 35.0, 35.0]
    sprite = _blank(hull, SIDE * 3)
    _shape(sprite, [(0.44, 0.25), (0.56, 0.25), (0.57, 0.8), (0.43, 0.8)], _paint(rng))
    cv2.circle(sprite, (SIDE * 3 // 2, SIDE // 7), SIDE // 7, (110, 140, 190, 255), -1)
    _shape(sprite, [(0, 0.7), (0.5, 0.74), (1, 0.68), (0.95, 1), (0.05, 1)], hull)
    _shape(sprite, [(0.34, 0.16), (0.36, 0.12), (0.68, 0.9), (0.66, 0.95)], dark)
    return _weather(rng, sprite, 0.15)


def bird(rng: np.random.Generator) -> np.ndarray:
    """A swimming bird, white or dark."""
    colour = [rng.uniform(225, 255) if rng.random() < 0.65 else rng.uniform(20, 110)] * 3
    sprite = _blank(colour)
    back = rng.uniform(0.3, 0.6)
    head = int(SIDE * rng.uniform(0.1, 0.4))
    body = (int(SIDE * 0.48), int(SIDE * back))
    cv2.ellipse(sprite, (SIDE // 2, SIDE - 8), body, 0, 0, 360, (*colour, 255), -1)
    cv2.line(
        sprite, (SIDE - 18, SIDE - 10), (SIDE - 22, head), (*colour, 255), int(rng.integers(7, 16))
    )
    cv2.circle(sprite, (SIDE - 17, head), 8, (*colour, 255), -1)
    _shape(sprite, [(0, 0.95 - back), (0.3, 0.7), (0.1, 1)], colour)
    return _weather(rng, sprite, 0.1)


def litter(rng: np.random.Generator) -> np.ndarray:
    """A bottle, a carton or a crumpled bag, lying at any angle."""
    colour = [rng.uniform(170, 255)] * 3 if rng.random() < 0.55 else _paint(rng)
    sprite, thick = _blank(colour), rng.uniform(0.08, 0.22)
    if rng.random() < 0.65:
        neck = thick * rng.choice([0.4, 0.4, 1])
        side = [(0.1, thick), (0.65, thick), (0.78, neck), (0.9, neck)]
        _shape(
            sprite, [(x, 0.5 - y) for x, y in side] + [(x, 0.5 + y) for x, y in side[::-1]], colour
        )
        sprite[:, int(rng.uniform(20, 40)) : int(rng.uniform(35, 62)), :3] = _paint(rng)
    else:
        corners = rng.uniform(0.2, 0.45, 8) * np.exp(2j * np.pi * np.arange(8) / 8)
        _shape(sprite, [(0.5 + c.real, 0.5 + c.imag) for c in corners], colour)
    mottle = 1 + rng.uniform(0.05, 0.3) * clouds(rng, SIDE, SIDE, 22)[..., None]
    sprite[..., :3] = (sprite[..., :3] * mottle).clip(0, 255)
    turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.normal(0, 30), 1)
    sprite = cv2.warpAffine(sprite, turn, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    x, y, width, height = cv2.boundingRect(sprite[..., 3].copy())
    return sprite[y : y + height, x : x + width]


def boat(rng: np.random.Generator) -> np.ndarray:
    """A hull with a cabin, more often white than not."""
    hull = [235.0, 235.0, 230.0] if rng.random() < 0.6 else _paint(rng)
    sprite, deck = _blank(hull, SIDE * 3), rng.uniform(0.25, 0.6)
    left, right = rng.uniform(0.1, 0.4), rng.uniform(0.55, 0.8)
    _shape(sprite, [(left, 0), (right - 0.08, 0), (right, 0.7), (left, 0.7)], [225, 225, 225])
    for x in np.arange(left + 0.02, right - 0.12, 0.09):
        pane = [(x, 0.07), (x + 0.07, 0.07), (x + 0.07, deck * 0.7), (x, deck * 0.7)]
        _shape(sprite, pane, [50, 42, 35])
    bow = rng.uniform(0.8, 0.95)
    _shape(sprite, [(0, deck), (1, deck - rng.uniform(0, 0.2)), (bow, 1), (0.02, 1)], hull)
    if rng.random() < 0.6:
        _band(sprite, rng.uniform(0.85, 0.96), 1, _paint(rng))
    if rng.random() < 0.5:
        _band(sprite, deck + 0.05, deck + rng.uniform(0.07, 0.14), _paint(rng))
    return _weather(rng, sprite, 0.15)


def wall(rng: np.random.Generator) -> np.ndarray:
    """The face of a quay, pier or pontoon, with joints and a wet foot."""
    colour = (rng.uniform(60, 240) + rng.normal(0, 6, 3)).clip(0, 255)
    sprite = _blank(colour.tolist(), SIDE * 3)
    sprite[..., 3] = 255
    sprite[:, :: rng.integers(12, 120), :3] = colour * rng.uniform(0.4, 0.9)
    sprite[:: rng.integers(14, SIDE), :, :3] = colour * rng.uniform(0.4, 0.9)
    _band(sprite, rng.uniform(0.8, 0.99), 1, (colour * rng.uniform(0.2, 0.7)).tolist())
    return _weather(rng, sprite, 0.05)
