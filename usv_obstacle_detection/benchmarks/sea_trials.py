"""Range accuracy and whole voyages, against the renderer's truth."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from rich.progress import track

from usv_obstacle_detection.evaluation.figures import round_figures
from usv_obstacle_detection.geometry.observation import BEAM
from usv_obstacle_detection.simulation.boat import HFOV, ROUGH, SeaState
from usv_obstacle_detection.simulation.renderer import Pose, Renderer
from usv_obstacle_detection.simulation.voyage import ARRIVED, GOAL, SETTINGS, Voyage, lay_course
from usv_obstacle_detection.simulation.world import Thing, Weather

BANDS = [(2, 5), (5, 10), (10, 15), (15, 25), (2, 10)]  # metres
FRAMES_A_WORLD = 10
CONDITIONS = {
    "true attitude": (SeaState(), True),
    "biased IMU": (ROUGH, True),
    "no IMU, open horizon": (replace(ROUGH, imu=False), False),
    "no IMU, shore": (replace(ROUGH, imu=False), True),
}


def true_ranges(things: list[Thing], pose: Pose, bearings: np.ndarray) -> np.ndarray:
    """To the first waterline on each bearing; inf where there is none."""
    x, y = np.cos(bearings + pose.yaw), np.sin(bearings + pose.yaw)
    ranges = np.full(len(bearings), np.inf)
    for thing in things:
        (ax, ay), (ox, oy) = thing.along(pose.place), (thing.x, thing.y) - pose.place
        reach = (ox * ay - oy * ax) / (x * ay - y * ax + 1e-12)
        foot = np.flatnonzero(thing.sprite[-3, :, 3] > 127) / thing.sprite.shape[1] - 0.5
        across = ((x * reach - ox) * ax + (y * reach - oy) * ay) / thing.width
        hit = (reach > 0) & (foot.min() <= across) & (across <= foot.max()) & (thing.clearance == 0)
        ranges = np.where(hit, np.minimum(ranges, reach), ranges)
    return ranges


def _beams(sea: SeaState, shore: bool, seed: int) -> Iterator[np.ndarray]:
    """Rows of true range, best estimate, published range and range_max, for beams on a thing."""
    rng = np.random.default_rng(seed)
    places = rng.uniform(3, 16, 5) * np.exp(
        1j * (np.linspace(-0.5, 0.5, 5) + rng.normal(0, 0.03, 5))
    )
    kinds = rng.choice(["buoy", "buoy", "buoy", "post"], 5)
    things = [
        Thing.make(kind, place.real, place.imag, rng)
        for kind, place in zip(kinds, places, strict=True)
    ]
    trial = Voyage(Renderer(things, Weather.random(rng, shore), hfov=HFOV), seed, sea)
    for time in seed * 7.7 + np.arange(FRAMES_A_WORLD) * 0.4:
        (result,) = trial.look(time, pose := sea.pose(time, 0, 0, 0))
        if scan := result.passage.scan:
            true = true_ranges(things, pose, scan.bearings)
            on_a_thing = np.isfinite(true) & (
                np.abs(scan.bearings) < np.radians(HFOV / 2) - 2 * BEAM
            )
            yield np.column_stack(
                [true, scan.best, scan.ranges, np.full(len(true), scan.range_max)]
            )[on_a_thing]


def range_figures(sea: SeaState, shore: bool, worlds: int) -> dict[str, float]:
    """A beam sent as clear counts as published at range_max; one sent as unknown claims nothing."""
    true, best, ranges, limit = np.vstack(
        [rows for seed in range(worlds) for rows in _beams(sea, shore, seed)]
    ).T
    claimed = np.minimum(ranges, limit)
    figures = {
        "beams": len(true),
        "too far": np.mean(claimed > true),
        "unknown": np.isnan(ranges).mean(),
        "published over true, to 10 m": np.nanmedian((claimed / true)[true <= 10]),
        "range_max": np.median(limit),
    }
    for low, high in BANDS:
        if (within := (low <= true) & (true < high)).any():
            figures[f"best estimate's error, {low}-{high} m"] = np.median(
                np.abs(best / true - 1)[within]
            )
    return round_figures(figures)


def _collides_going_straight(renderer: Renderer) -> bool:
    places = np.column_stack([np.arange(0, GOAL.real - ARRIVED, 0.2), np.zeros(200)])
    return any(
        thing.distance(place) < SETTINGS.corridor_finder.boat_beam / 2
        for thing in renderer.things
        for place in places
    )


def voyage_figures(seeds: range, sea: SeaState = ROUGH) -> dict[str, float]:
    outcomes, least = [], np.inf
    for seed in track(seeds, "Sailing", transient=True):
        renderer = lay_course(seed)
        piers, under = renderer.things[:2], False
        for step in Voyage(renderer, seed, sea):
            least, (x, y) = min(least, step.clearance), step.pose.place
            under |= abs(x - piers[0].x) < 0.5 and piers[0].y < y < piers[1].y
        outcomes.append(
            (
                step.arrived,
                step.arrived and under,
                step.clearance < 0,
                _collides_going_straight(renderer),
            )
        )
    names = (
        "arrivals",
        "of those, under the bridge",
        "collisions",
        "collisions when steering straight",
    )
    return {
        "voyages": len(seeds),
        **dict(zip(names, np.sum(outcomes, axis=0).tolist(), strict=True)),
        "least clearance, m": round(least, 2),
    }
