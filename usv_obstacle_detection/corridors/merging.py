"""Several cameras' Observations as one, from the boat's own origin and all round."""

from __future__ import annotations

import math

import numpy as np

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
from usv_obstacle_detection.geometry.ranging import MAX_RANGE
from usv_obstacle_detection.tracking.tracker import SURE_SCORE

UNKNOWN_TURN = 0.3  # radians a second by which an older view widens when no heading is known
SAME_BEARING = np.radians(2.5)  # by which two cameras may disagree
SAME_RANGE = 3.0  # deviations of the dip, likewise


def _shift(
    bearings: np.ndarray, ranges: np.ndarray, origin: complex
) -> tuple[np.ndarray, np.ndarray]:
    """How much the bearings and ranges of places change, when taken from the boat's origin."""
    ranges = ranges.clip(0.1, MAX_RANGE)
    places = 1 + origin * np.exp(-1j * bearings) / ranges
    return np.angle(places), ranges * (np.abs(places) - 1)


def _move_sectors(things: Sectors, origin: complex, turn: float, widening: float) -> Sectors:
    angles, gains = _shift(things.spans, things.best[:, None], origin)
    spans = np.sort(things.spans + angles, axis=1) - turn + [-widening, widening]
    gain = gains.min(axis=1)
    spans += wrap_angle(spans[:, :1]) - spans[:, :1]
    return things._replace(
        spans=spans, near=(things.near + gain).clip(0.1), best=(things.best + gain).clip(0.1)
    )


def _move_sweep(water: Sweep, origin: complex, turn: float) -> np.ndarray:
    """4 x CIRCLE. Each beam stands for the bearings from its own end to its neighbour's."""
    angles, gains = _shift(
        water.bearings,
        np.where(water.seen > 0, water.seen, np.minimum(water.hits, MAX_RANGE)),
        origin,
    )
    beams = to_beams(water.bearings + angles - turn)
    values = np.array(
        [
            water.hits + gains,
            water.best + gains,
            (water.seen + gains) * (water.seen > 0),
            -water.blind - gains,
        ]
    )
    counts = np.abs(np.diff(beams, append=beams[-1]))
    if (counts > 1).any():  # the shadow behind a near thing
        steps = np.flatnonzero(counts > 1)
        index = np.repeat(steps, counts[steps])
        within = np.arange(len(index)) - np.repeat(
            np.cumsum(counts[steps]) - counts[steps], counts[steps]
        )
        values = np.hstack([values, np.minimum(values[:, index], values[:, index + 1])])
        beams = np.concatenate([beams, np.minimum(beams[index], beams[index + 1]) + within])
    result = np.full(4 * CIRCLE, np.inf)
    np.minimum.at(
        result,
        ((beams + CIRCLE // 2) % CIRCLE + CIRCLE * np.arange(4)[:, None]).ravel(),
        values.ravel(),
    )
    hits, best, seen, blind = result.reshape(4, CIRCLE)
    seen = np.where(np.isinf(seen), 0, seen.clip(0))
    return np.array([hits.clip(0.1), best.clip(0.1), seen, np.where(seen > 0, -blind, np.inf)])


def _find_twins(things: Sectors, cameras: np.ndarray, errors: Errors) -> np.ndarray:
    """True for each thing that another camera shows as well, and more wholly or more surely."""
    halves = (things.spans[:, 1] - things.spans[:, 0]) / 2
    middles, dips = things.spans[:, 0] + halves, errors.height / things.best
    same = (
        np.abs(wrap_angle(middles[:, None] - middles))
        < np.maximum(halves[:, None], halves) + SAME_BEARING
    )
    same &= np.abs(dips[:, None] - dips) < SAME_RANGE * (errors.tilt + errors.angle) + 0.15 * dips
    same &= (
        (things.colours[:, None] == things.colours)
        | (things.colours == "")
        | (things.colours[:, None] == "")
    )
    merit = halves * things.scores + 1e-9 * cameras
    return (same & (cameras[:, None] != cameras) & (merit[:, None] < merit)).any(axis=1)


def merge_observations(
    fresh: list[Observation], older: list[Observation], time: float, epoch: int
) -> Observation:
    """The things of `older` ones were tracked already, and only block."""
    every, newest = fresh + older, max(fresh or older, key=lambda o: o.stamp)
    sweeps, things, keep_out = [], [], []
    for index, observation in enumerate(every):
        known = newest.heading is not None and observation.heading is not None
        turn = math.remainder((newest.heading or 0) - (observation.heading or 0), math.tau) * known
        widening = UNKNOWN_TURN * min(abs(newest.stamp - observation.stamp), 1) * (not known)
        sweeps.append(_move_sweep(observation.water, observation.origin, turn))
        own = _move_sectors(observation.things, observation.origin, turn, widening)
        things.append(own if index < len(fresh) else own.pick(slice(0)))
        keep_out += [own.pick(observation.afloat & (own.scores >= SURE_SCORE))] * (
            index >= len(fresh)
        )
        keep_out += [
            _move_sectors(part, observation.origin, turn, widening) for part in observation.keep_out
        ]
    stack = np.array(sweeps)
    hits, best, _, blind = stack.min(axis=0)
    joined = Sectors.join(*things)
    errors = Errors(*np.max([o.errors for o in every], axis=0))
    afloat = np.concatenate([np.empty(0, bool), *(o.afloat for o in fresh)])
    twins = _find_twins(
        joined, np.repeat(np.arange(len(things)), [len(t.best) for t in things]), errors
    )
    keep_out.append(joined.pick(twins & afloat & (joined.scores >= SURE_SCORE)))
    water = Sweep(ALL_ROUND, hits, best, stack[:, 2].max(axis=0), blind)
    range_max = min(o.range_max for o in every)
    return Observation(
        newest.stamp,
        time,
        epoch,
        newest.heading,
        water,
        joined.pick(~twins),
        afloat[~twins],
        keep_out,
        range_max,
        errors,
    )
