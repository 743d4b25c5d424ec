"""The water's limits, beam by beam, as a laser scanner would give them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from usv_obstacle_detection.geometry.observation import (
    ALL_ROUND,
    BEAM,
    CIRCLE,
    Sectors,
    Sweep,
    to_beams,
)

RANGE_MIN = 0.2
NUDGE = 0.02  # metres; more than MAVLink's centimetres and float32 can lose
LIKELY_REACH, LIKELY_RANGE = 2.5, 20.0  # times range_max, or metres, within which a hit must stand
STOP_RANGE = 0.3  # metres: inside any margin of avoidance
MAVROS_BINS = 72


@dataclass(frozen=True)
class Scan:
    """Beams run from starboard to port in the level frame (REP 103)."""

    bearings: np.ndarray  # of each beam's middle
    hits: np.ndarray  # the least range that the first obstacle may have; inf where none is seen
    best: np.ndarray  # its most likely range
    seen: np.ndarray  # how far the water is in view, at the least
    range_max: float
    # The beams that a camera should see; by default all from the first seen to the last.
    watched: np.ndarray | None = None

    @property
    def clear(self) -> np.ndarray:
        """How far each beam is known to be free."""
        return np.minimum(np.minimum(self.hits, self.seen), self.range_max)

    @property
    def ranges(self) -> np.ndarray:
        """As in REP 117: +inf is clear to `range_max`, NaN unknown. Near hits are clamped."""
        rest = np.where(self.clear >= self.range_max - NUDGE, np.inf, np.nan)
        # What most likely lies far off only bounds the free water: nothing is known to be there.
        hit = (self.hits < self.range_max - NUDGE) & (
            self.best < max(LIKELY_REACH * self.range_max, LIKELY_RANGE)
        )
        return np.where(hit, self.hits.clip(RANGE_MIN + NUDGE), rest)

    def for_mavros(self) -> tuple[float, float, np.ndarray]:
        """First angle, increment and ranges, clockwise.

        ArduPilot passes over an unknown bin as over a clear one. So a bin ends where its water is
        last known to be free, and one that should be seen and is not, right beside the boat.
        """
        watched = self.watched
        if watched is None:
            seen = self.seen > 0
            watched = (
                np.maximum.accumulate(seen) & np.maximum.accumulate(seen[::-1])[::-1]
            ) | ~seen.any()
        ranges = self.ranges
        ranges = np.where(np.isnan(ranges) & watched, self.clear.clip(STOP_RANGE), ranges)
        merged = -(-len(ranges) // MAVROS_BINS)
        beams = np.append(ranges[::-1], np.full(-len(ranges) % merged, np.nan)).reshape(-1, merged)
        first = -self.bearings[-1] + (merged - 1) * BEAM / 2
        return (
            float(first),
            merged * BEAM,
            np.fmin.reduce(beams, axis=1).clip(max=self.range_max + NUDGE),
        )

    @classmethod
    def unknown(cls) -> Scan:
        nothing = np.full(CIRCLE, np.inf)
        return cls(ALL_ROUND, nothing, nothing, np.zeros(CIRCLE), LIKELY_RANGE)


def make_scan(water: Sweep, things: Sectors, believed: np.ndarray, range_max: float) -> Scan:
    """A thing that is not yet believed is no hit, but the water is seen only up to it."""
    beams, spans = (to_beams(angles).astype(np.int16) for angles in (water.bearings, things.spans))
    starts = (spans[:, :1] - beams[0]) % CIRCLE + beams[0]  # within a turn of the first beam
    stops = starts + spans[:, 1:] - spans[:, :1]
    inside = ((starts <= beams) & (beams <= stops)) | (beams <= stops - CIRCLE)
    sure = inside[believed]
    hits, best, seen = (
        np.minimum(shore, np.where(among, afloat[:, None], np.inf).min(axis=0, initial=np.inf))
        for shore, afloat, among in (
            (water.hits, things.near[believed], sure),
            (water.best, things.best[believed], sure),
            (water.seen, things.near, inside),
        )
    )
    return Scan(water.bearings, hits, best, seen, range_max)
