"""Several cameras' Observations as one, from the boat's own origin and all round."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from usv_obstacle_detection.core.intervals import number_repeats
from usv_obstacle_detection.geometry.frames import wrap_angle
from usv_obstacle_detection.geometry.observation import (
    ALL_ROUND,
    CIRCLE,
    Errors,
    Observation,
    Sectors,
    Sweep,
    to_beams,
)
from usv_obstacle_detection.geometry.odometry import OdometryHistory
from usv_obstacle_detection.geometry.ranging import MAX_RANGE
from usv_obstacle_detection.tracking.tracker import SURE_SCORE

UNKNOWN_TURN = 0.3  # radians a second by which an older view widens when no heading is known
SAME_BEARING = np.radians(2.5)  # by which two cameras may disagree
SAME_RANGE = 3.0  # deviations of the dip, likewise


class _Views(NamedTuple):
    """Of each camera's level frame, against the newest one's at the boat's origin."""

    origins: np.ndarray
    turns: np.ndarray
    widenings: np.ndarray  # radians to each side, for a turn that is not known


def _compare(
    own: Observation, newest: Observation, odometry: OdometryHistory
) -> tuple[complex, float, float]:
    """Cameras seldom fire together, and the boat moves on between them."""
    if own.stamp == newest.stamp:
        return own.origin, 0.0, 0.0
    origin, first, last = own.origin, own.heading, newest.heading
    if (then := odometry.at(own.stamp)) and (now := odometry.at(newest.stamp)):
        origin += (then.place - now.place) * cmath.rect(1, -then.yaw)
        if first is None or last is None:
            first, last = then.yaw, now.yaw
    if first is None or last is None:
        return origin, 0.0, UNKNOWN_TURN * min(abs(newest.stamp - own.stamp), 1)
    return origin, math.remainder(last - first, math.tau), 0.0


def _number(counts: Iterable[int]) -> np.ndarray:
    """So many zeros, then so many ones, and so on."""
    return np.repeat(np.arange(len(counts := list(counts))), counts)


def _shift(
    bearings: np.ndarray, ranges: np.ndarray, origins: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How much the bearings and ranges of places change, when taken from the boat's origin."""
    ranges = ranges.clip(0.1, MAX_RANGE)
    places = 1 + origins * np.exp(-1j * bearings) / ranges
    return np.angle(places), ranges * (np.abs(places) - 1)


def _move_sectors(things: Sectors, views: _Views, cameras: np.ndarray) -> Sectors:
    origins, turns, widenings = (column[cameras, None] for column in views)
    angles, gains = _shift(things.spans, things.best[:, None], origins)
    spans = np.sort(things.spans + angles, axis=1) - turns + widenings * [-1, 1]
    gain = gains.min(axis=1)
    spans += wrap_angle(spans[:, :1]) - spans[:, :1]
    return things._replace(
        spans=spans, near=(things.near + gain).clip(0.1), best=(things.best + gain).clip(0.1)
    )


def _join_sweeps(sweeps: list[Sweep], views: _Views) -> Sweep:
    """On ALL_ROUND. Each beam stands for the bearings from its own end to its neighbour's."""
    cameras = _number(len(sweep.bearings) for sweep in sweeps)
    water = Sweep(*map(np.concatenate, zip(*sweeps, strict=True)))
    ends = np.where(water.seen > 0, water.seen, water.hits)
    angles, gains = _shift(water.bearings, ends, views.origins[cameras])
    beams = to_beams(water.bearings + angles - views.turns[cameras])
    values = np.array([water.hits, water.best, water.seen, water.blind]) + gains
    values[2] *= water.seen > 0
    values[3] *= -1  # within one camera, the farthest counts
    counts = np.abs(beams[1:] - beams[:-1]) * (cameras[1:] == cameras[:-1])
    if len(steps := np.flatnonzero(counts > 1)):  # the shadow behind a near thing
        index, within = number_repeats(steps, counts[steps])
        values = np.hstack([values, np.minimum(values[:, index], values[:, index + 1])])
        beams = np.concatenate([beams, np.minimum(beams[index], beams[index + 1]) + within])
        cameras = np.concatenate([cameras, cameras[index]])
    result = np.full((4, len(sweeps), CIRCLE), np.inf)
    cells = cameras * CIRCLE + (beams + CIRCLE // 2) % CIRCLE
    for row, own in zip(result.reshape(4, -1), values, strict=True):
        np.minimum.at(row, cells, own)
    hits, best = result[:2].min(axis=1).clip(0.1)
    seen = np.where(np.isinf(result[2]), 0, result[2].clip(0))
    blind = np.where(seen > 0, -result[3], np.inf)
    return Sweep(ALL_ROUND, hits, best, seen.max(axis=0), blind.min(axis=0))


def _find_twins(things: Sectors, cameras: np.ndarray, errors: Errors) -> np.ndarray:
    """True for each thing that another camera shows as well, and more wholly or more surely."""
    halves, twins = things.half_spans, np.zeros(len(cameras), bool)
    middles, dips = things.spans[:, 0] + halves, errors.height / things.best
    apart = np.abs(wrap_angle(middles[:, None] - middles))
    aligned = apart < np.maximum(halves[:, None], halves) + SAME_BEARING
    one, other = (aligned & (cameras[:, None] != cameras)).nonzero()
    if len(one):
        colours, merit = things.colours, halves * things.scores + 1e-9 * cameras
        slack = SAME_RANGE * (errors.tilt + errors.angle) + 0.15 * dips[other]
        same = (colours[one] == colours[other]) | (colours[one] == "") | (colours[other] == "")
        same &= np.abs(dips[one] - dips[other]) < slack
        twins[one[same & (merit[one] < merit[other])]] = True
    return twins


def merge_observations(
    fresh: list[Observation],
    older: list[Observation],
    time: float,
    epoch: int,
    odometry: OdometryHistory,
) -> Observation:
    """The things of `older` ones were tracked already, and only block."""
    every, newest = fresh + older, max(fresh or older, key=lambda o: o.stamp)
    views = _Views(
        *map(np.array, zip(*(_compare(o, newest, odometry) for o in every), strict=True))
    )
    cameras = _number(len(o.afloat) for o in every)
    things = _move_sectors(Sectors.join(*(o.things for o in every)), views, cameras)
    afloat = np.concatenate([o.afloat for o in every])
    errors = Errors(*map(max, zip(*(o.errors for o in every), strict=True)))
    tracked = cameras < len(fresh)
    tracked[tracked] = ~_find_twins(things.pick(tracked), cameras[tracked], errors)
    keep_out = [things.pick(~tracked & afloat & (things.scores >= SURE_SCORE))]
    keep_out += [
        _move_sectors(part, views, np.full(len(part.best), camera))
        for camera, observation in enumerate(every)
        for part in observation.keep_out
    ]
    return Observation(
        newest.stamp,
        time,
        epoch,
        newest.heading,
        _join_sweeps([o.water for o in every], views),
        things.pick(tracked),
        afloat[tracked],
        keep_out,
        min(o.range_max for o in every),
        errors,
    )
