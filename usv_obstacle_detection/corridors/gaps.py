"""The headings on which the boat fits, and how far each is known to be clear.

A range's error lies along the ray. So a heading is closed by what most likely stands within the
boat's beam and margin, short of `look_ahead`. It is only cut short by what may be nearer than it
seems, by what is not yet believed, and by the end of what was seen.
"""

from __future__ import annotations

import itertools
import math
from functools import lru_cache

import numpy as np

from usv_obstacle_detection.corridors.passage import Corridor
from usv_obstacle_detection.geometry.frames import wrap_angle
from usv_obstacle_detection.geometry.observation import BEAM, CIRCLE, CUT_OFF, Sectors, Sweep
from usv_obstacle_detection.geometry.ranging import MAX_RANGE
from usv_obstacle_detection.settings import CorridorSettings

TOUCHING, FAR = 1e-3, 1e6  # metres
SHORTEST = 3.0  # metres; a way that is clear for less is no corridor
MAX_BLIND = 0.5  # share of look_ahead that may lie in the blind zone
MIN_SEEN = 1.0  # metres of a corridor that must lie beyond the blind zone
NEAREST_FOOT, LIKELY_FOOT = 0.5, 0.75  # of the blind zone's range: a cut thing's least, likeliest
TIERS = np.array([0.7, 1.0])  # shares of look_ahead at which one corridor ends and the next begins


def _to_sin_cos(aside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What lies abaft the beam is in nobody's way."""
    aside = aside.clip(0).astype(np.float32)
    return np.where(aside < np.pi / 2, np.sin(aside), np.float32(FAR)), np.cos(aside)


@lru_cache(maxsize=64)
def _tabulate_beams(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sine and cosine of the angle between each two of so many beams.

    The rows are views of one short line, so that a table of the whole circle stays in the cache.
    """
    apart = np.abs(np.arange(1 - count, count))
    lines = _to_sin_cos((np.minimum(apart, CIRCLE - apart) - 1) * BEAM)
    sin, cos = (np.lib.stride_tricks.sliding_window_view(line, count)[::-1] for line in lines)
    return sin, cos


def _reach_in(ranges: np.ndarray, best: np.ndarray, blind: np.ndarray, share: float) -> np.ndarray:
    """What the frame or the hull cuts off lies within that share of the blind zone's range."""
    return np.where(best < CUT_OFF * blind, np.minimum(ranges, share * blind), ranges)


def _limit(
    sin: np.ndarray, cos: np.ndarray, near: np.ndarray, best: np.ndarray, settings: CorridorSettings
) -> tuple[np.ndarray, np.ndarray]:
    """For each heading (column): whether anything (row) closes it, and how far it is clear."""
    near, best = (np.maximum(r, TOUCHING, dtype=np.float32)[:, None] for r in (near, best))
    half_width = settings.boat_beam / 2 + settings.margin
    likely = half_width / best  # the sine within which a thing is most likely in the way
    rows = (best < math.hypot(settings.look_ahead, half_width)).nonzero()[0]
    closed = (sin[rows] < likely[rows]) & (best[rows] * cos[rows] < settings.look_ahead)
    possible = sin < np.maximum(likely, settings.boat_beam / 2 / near)
    return closed.any(axis=0), (near * cos).min(axis=0, initial=MAX_RANGE, where=possible)


def find_metric_corridors(
    water: Sweep, things: Sectors, believed: np.ndarray, settings: CorridorSettings
) -> tuple[list[Corridor], str]:
    """From port to starboard, and if there is none, the reason."""
    look_ahead, half_width = settings.look_ahead, settings.boat_beam / 2 + settings.margin
    blind = (water.blind > MAX_BLIND * look_ahead) & (water.seen > 0)
    unseen, (sin, cos) = (water.seen <= 0) | blind, _tabulate_beams(len(water.bearings))
    # What is out of view counts as an obstacle at the look-ahead distance, so that a corridor's
    # far end is seen whole. Its near end lies in the blind zone in any case.
    unseen[[0, -1]] |= len(unseen) < CIRCLE
    near = np.minimum(
        _reach_in(water.hits, water.best, water.blind, NEAREST_FOOT),
        np.where(unseen, look_ahead, water.seen),
    )
    best = np.minimum(water.best, np.where(unseen, look_ahead * (1 - 1e-5), FAR))
    closed, clear = _limit(sin, cos, near, best, settings)
    if len(things.best):
        middles = things.spans[:, 0] + things.half_spans
        halves = things.half_spans + BEAM / 2
        first_seen = np.interp(
            things.spans, water.bearings, np.where(water.seen > 0, water.blind, 0), 0, 0
        )
        best = np.maximum(things.best * (1 - halves), things.near)  # one end is the nearer
        best = _reach_in(best, things.best, first_seen.sum(axis=1) / 2, LIKELY_FOOT)
        apart = np.subtract.outer(middles, water.bearings, dtype=np.float32)
        more = _limit(
            *_to_sin_cos(np.abs(wrap_angle(apart)) - halves[:, None]),
            _reach_in(things.near, things.best, first_seen.max(axis=1), NEAREST_FOOT),
            np.where(believed, best, FAR),
            settings,
        )
        closed, clear = closed | more[0], np.minimum(clear, more[1])
    enough = clear >= np.minimum(np.maximum(SHORTEST, water.blind + MIN_SEEN), look_ahead)
    tiers = np.where(~closed & enough, (TIERS * look_ahead).searchsorted(clear, "right"), -1)
    corridors: list[Corridor] = []
    starts = [0, *((tiers[1:] != tiers[:-1]).nonzero()[0] + 1).tolist()]
    runs = zip(
        itertools.pairwise([*starts, len(tiers)]),
        np.minimum.reduceat(clear, starts).tolist(),
        np.maximum.reduceat(water.blind, starts).tolist(),
        strict=True,
    )
    for (start, stop), clear_range, blind_range in runs:
        if tiers[start] >= 0:
            left, right = water.bearings[stop - 1] + BEAM / 2, water.bearings[start] - BEAM / 2
            width = (
                2 * min(clear_range, look_ahead) * math.sin(min(left - right, math.pi) / 2)
                + 2 * half_width
            )
            metres = map(float, (left, right, width, clear_range, blind_range))
            corridors.insert(0, Corridor(math.nan, math.nan, math.nan, *metres))
    if corridors:
        return corridors, ""
    if blind[len(blind) // 2] or blind.mean() > 0.5:
        first = min(np.median(water.blind[blind]), MAX_RANGE)
        return [], f"the water comes into view only at {first:.1f} m, over half of look_ahead"
    if closed.all():
        return [], f"no way is {2 * half_width:g} m wide, seen and free for {look_ahead:g} m"
    return [], f"no way is known to be free for more than {clear[~closed].max():.1f} m"
