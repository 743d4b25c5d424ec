"""The things around the boat, in the odometry's frame.

Each has an extended Kalman filter on x, y, vx and vy. A bearing is far surer than a range, so a
thing's place sharpens as the boat passes it. A buoy stands still; all else may move.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from usv_obstacle_detection.core.detections import BUOY, OBSTACLE_CLASS
from usv_obstacle_detection.geometry.frames import wrap_angle
from usv_obstacle_detection.geometry.observation import (
    BEAM,
    CIRCLE,
    CUT_OFF,
    Observation,
    Sectors,
    to_beams,
)
from usv_obstacle_detection.geometry.odometry import BoatPose
from usv_obstacle_detection.geometry.ranging import MAX_RANGE
from usv_obstacle_detection.tracking.pairing import compare_spans, pair_up
from usv_obstacle_detection.tracking.votes import VOTE_NAMES, add_votes, count_votes, find_clashes

MAX_THINGS = 2000  # beyond this, those seen longest ago are dropped
MAX_SIGHTINGS, MAX_CANDIDATES = 48, 128  # the nearest of each that one frame considers
MAX_MAPPED_RANGE, MAX_SPREAD = 60.0, 0.45  # metres; and a range's deviation over the range
MAX_WIDTH = 30.0  # metres; anything wider is shore
GATE, CLASH_COST, NEWCOMER_COST = 16.0, 9.0, 4.0  # in squared Mahalanobis distance
BEARING_ERROR = np.radians(0.8)  # of the heading and of the stamps
LASTING_ERROR = 2.0  # on a range's deviation: a tilt's bias does not average out
MAX_STEP = 2.0  # factor on a range, beyond which one sighting does not rescale its doubt further
MAX_JUMP = 2.0  # factor on a range, beyond which a whole sighting is of another thing
DRIFT = 0.004, 0.0005  # square metres of doubt that a place gains for each metre run, and second
START_SPEED, ACCELERATION = 2.5, 0.15  # m/s, and m/s^2
MOVING = 0.5, 3.0  # m/s, and deviations, from which a thing counts as under way
CONFIRMING_HITS = 4
FULL_VOTE = 5.0  # metres; beyond, a vote on class and colour shrinks as the thing's pixels do
BELIEF_SECONDS = 1.5  # for which a thing must be looked at in vain to be forgotten
BRIEF_MEMORY, MOVING_MEMORY = 1.5, 8.0  # seconds unseen: for a newcomer, and for what is under way
PLAIN_VIEW = (
    0.85  # share of the farthest range at which a thing was seen, within which it must show
)
VAGUE, VAGUE_MEMORY = 1.5, 3.0  # metres of deviation from which a place is kept for so many seconds
SAME_PLACE = 0.6  # metres, beyond half a width and the errors, within which two things are one
SIGMAS, MAX_SLACK = 2.0, 1.0  # deviations that a remembered thing is kept clear by; metres at most

# Picked by `take` and `compress`: indexing would copy such records field by field.
_THING = np.dtype(
    [
        *((name, int) for name in ("id", "hits")),
        *((name, float) for name in ("last_seen", "belief", "farthest", "width", "odometer")),
        ("state", float, 4),
        ("covariance", float, (4, 4)),
        ("votes", float, len(VOTE_NAMES)),
    ]
)


class MapThing(NamedTuple):
    id: int
    class_id: str
    colour: str
    x: float
    y: float
    covariance: np.ndarray  # 2 x 2, of x and y
    width: float
    velocity: complex  # over the ground; 0 unless it is plainly under way
    unseen: float  # seconds

    def approach(self, boat: BoatPose) -> tuple[float, float]:
        """Seconds to the closest approach, and the distance then."""
        offset, closing = complex(self.x, self.y) - boat.place, self.velocity - boat.velocity
        seconds = max(0.0, -(offset * closing.conjugate()).real / max(abs(closing) ** 2, 1e-4))
        return seconds, abs(offset + seconds * closing)


def _get_places(things: np.ndarray) -> np.ndarray:
    return things["state"][:, 0] + 1j * things["state"][:, 1]


def _square_distances(offsets: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Mahalanobis's, for ... x 2 offsets and ... x 2 x 2 covariances."""
    u, v = offsets[..., 0], offsets[..., 1]
    a, b, d = covariances[..., 0, 0], covariances[..., 0, 1], covariances[..., 1, 1]
    return (d * u**2 - 2 * b * u * v + a * v**2) / (a * d - b**2 + 1e-30)


def _find_velocities(things: np.ndarray) -> np.ndarray:
    velocities = things["state"][:, 2] + 1j * things["state"][:, 3]
    if (fast := np.abs(velocities) > MOVING[0]).any():
        fast &= (
            _square_distances(things["state"][:, 2:], things["covariance"][:, 2:, 2:])
            > MOVING[1] ** 2
        )
    return np.where(fast, velocities, 0)


def _to_matrices(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """N x 2 x 2, with these complex numbers for rows."""
    return np.stack([first, second], axis=1).view(float).reshape(-1, 2, 2)


def _find_axes(offsets: np.ndarray) -> np.ndarray:
    """N x 2 x 2: how each place moves with its bearing and with its inverse range, as columns."""
    return _to_matrices(1j * offsets, -offsets * np.abs(offsets)).transpose(0, 2, 1)


class ObstacleMap:
    def __init__(self) -> None:
        self._things, self._last_id = np.zeros(0, _THING), 0
        self._time = self._odometer = 0.0
        self._place: complex | None = None
        self._unseen: np.ndarray = self._things

    def clear(self) -> None:
        self._things, self._place = self._things[:0], None

    def move(self, turn: complex, shift: complex) -> None:
        """Carry everything along with a jump of the odometry."""
        states = self._things["state"]
        matrix = np.kron(np.eye(2), [[turn.real, -turn.imag], [turn.imag, turn.real]])
        states[:] = states @ matrix.T + [shift.real, shift.imag, 0, 0]
        self._things["covariance"] = matrix @ self._things["covariance"] @ matrix.T
        self._place = None

    def update(
        self, observation: Observation, believed: np.ndarray, viewpoint: BoatPose
    ) -> np.ndarray:
        """Returns the id in the map of each of its things, or 0."""
        seconds, self._time = min(observation.time - self._time, MOVING_MEMORY), observation.time
        self._odometer += abs(
            viewpoint.place - (viewpoint.place if self._place is None else self._place)
        )
        self._place = viewpoint.place
        chosen, measured, noise, cut = self._measure(observation, viewpoint)
        seen = observation.things.pick(chosen)

        distances = np.abs(_get_places(self._things) - viewpoint.place)
        rows = np.flatnonzero(distances < MAX_MAPPED_RANGE)
        rows = rows[np.argsort(distances[rows])[:MAX_CANDIDATES]]
        near = self._predict(self._things.take(rows), seconds)
        known, matched = self._correct(near, seen, measured, noise, cut, viewpoint)

        # A nameless notch may be a known thing before the shore, but else is taken for shore.
        is_new = believed[chosen] & (observation.afloat[chosen] | (seen.classes != OBSTACLE_CLASS))
        is_new[matched] = False
        missed = np.ones(len(near), bool)
        missed[known] = False
        widths = 2 * seen.best * np.tan(seen.half_spans.clip(max=1.3))
        new = self._start(measured[is_new], noise[is_new], viewpoint)
        order = np.concatenate([matched, np.flatnonzero(is_new)])
        own = np.concatenate([near.take(known), new], dtype=_THING)
        own["hits"] += 1
        own["last_seen"], paired = self._time, seen.pick(order)
        own["votes"] = add_votes(
            own["votes"], paired, np.maximum(paired.best, FULL_VOTE)[:, None] ** -2
        )
        own["belief"] = np.minimum(own["belief"] + 2 * seconds, BELIEF_SECONDS)
        own["farthest"] = np.maximum(own["farthest"], paired.best)
        own["width"] += (widths[order] - own["width"]) / np.minimum(own["hits"], 10)
        near.put(known, own[: len(known)])
        in_view = self._are_in_plain_view(near, observation, viewpoint)
        near["belief"] -= seconds * (missed & in_view)
        unseen, confirmed = self._time - near["last_seen"], near["hits"] >= CONFIRMING_HITS
        vague = near["covariance"][:, 0, 0] + near["covariance"][:, 1, 1] > VAGUE**2
        memory = np.where(_find_velocities(near) != 0, MOVING_MEMORY, np.inf)
        memory[vague], memory[~confirmed] = VAGUE_MEMORY, BRIEF_MEMORY
        gone = (near["belief"] < 0) | (unseen > memory) | self._find_twins(near, known, missed)
        self._things.put(rows, near)
        missed[known] = cut[matched]  # a sighting of only its top does not tell how near it is
        self._unseen = near.compress(missed & confirmed & ~gone)
        if len(new) or gone.any():
            kept = self._things.compress(np.bincount(rows[gone], minlength=len(self._things)) == 0)
            self._things = np.concatenate([kept, own[len(known) :]], dtype=_THING)
        if len(self._things) > MAX_THINGS:
            self._things = self._things[
                np.sort(np.argsort(-self._things["last_seen"])[:MAX_THINGS])
            ]
        ids = np.zeros(len(believed), int)
        ids[chosen[order]] = own["id"] * (own["hits"] >= CONFIRMING_HITS)
        return ids

    @staticmethod
    def _measure(observation: Observation, viewpoint: BoatPose) -> tuple[np.ndarray, ...]:
        """Which things can be placed; their bearings in the world and inverse ranges; the variances
        of those; and whether the frame cuts each off."""
        things, errors = observation.things, observation.errors
        halves, inverse = things.half_spans, 1 / things.best
        dip = errors.angle / 2 + errors.tilt + inverse * errors.heave / 2
        usable = (dip < MAX_SPREAD * errors.height * inverse) & (things.best < MAX_MAPPED_RANGE)
        usable &= 2 * halves * things.best < MAX_WIDTH
        chosen = np.flatnonzero(usable)
        chosen = chosen[np.argsort(things.best[chosen])[:MAX_SIGHTINGS]]
        bearings = things.spans[:, 0] + halves
        # What the frame cuts off has its middle, or its foot, elsewhere.
        water = observation.water
        cut = (
            np.interp(things.spans + [-BEAM, BEAM], water.bearings, water.seen, 0, 0).min(axis=1)
            <= 0
        )
        cut |= things.best < CUT_OFF * np.interp(
            bearings, water.bearings, water.blind.clip(max=MAX_RANGE)
        )
        measured = np.column_stack([bearings + viewpoint.yaw, inverse])
        noise = np.column_stack(
            [
                BEARING_ERROR + halves * (0.25 + cut),
                LASTING_ERROR * dip / errors.height + 0.3 * cut * inverse,
            ]
        )
        return chosen, measured[chosen], noise[chosen] ** 2, cut[chosen]

    def _predict(self, things: np.ndarray, seconds: float) -> np.ndarray:
        # What is out of sight and was not plainly under way stays where it was.
        watched = self._time - things["last_seen"] < BRIEF_MEMORY
        is_buoy = count_votes(things["votes"])[0] == BUOY
        mobile = ~is_buoy & (watched | (_find_velocities(things) != 0))
        motion = np.eye(4) + (seconds * mobile)[:, None, None] * np.eye(4, k=2)
        motion[is_buoy, 2:] = 0
        things["state"] = (motion @ things["state"][..., None])[..., 0]
        drift = DRIFT[0] * (self._odometer - things["odometer"]) + DRIFT[1] * seconds
        gained = np.column_stack([drift, drift, *[ACCELERATION**2 * seconds * mobile] * 2])
        things["covariance"] = motion @ things["covariance"] @ motion.transpose(0, 2, 1) + gained[
            :, None
        ] * np.eye(4)
        things["odometer"] = self._odometer
        return things

    def _correct(
        self,
        things: np.ndarray,
        seen: Sectors,
        measured: np.ndarray,
        noise: np.ndarray,
        cut: np.ndarray,
        viewpoint: BoatPose,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pair things with sightings and update them. Returns the rows of both."""
        offsets = _get_places(things) - viewpoint.place
        ranges = np.abs(offsets).clip(0.1)
        jacobians = _to_matrices(1j * offsets / ranges**2, -offsets / ranges**3)
        innovations = measured - np.column_stack([np.angle(offsets), 1 / ranges])[:, None]
        innovations[..., 0] = wrap_angle(innovations[..., 0])
        crossed = things["covariance"][:, :, :2] @ jacobians.transpose(0, 2, 1)
        spreads = (jacobians @ crossed[:, :2])[:, None] + noise[:, None] * np.eye(2)
        # A box that has split or merged has its middle elsewhere.
        known = np.arctan(things["width"] / (2 * ranges))[:, None]
        halves = seen.half_spans
        spreads[..., 0, 0] += (halves - known) ** 2
        # For the gate alone, a thing may also be half its width from where it was taken to be.
        widened = spreads.copy()
        widened[..., 0, 0] += known**2
        costs = _square_distances(innovations, widened)
        # A buoy that took a ripple beside it would be dragged off, and be mapped a second time.
        is_buoy = (count_votes(things["votes"])[0] == BUOY)[:, None]
        unlike = is_buoy & (seen.classes != BUOY)
        costs += CLASH_COST * (unlike | find_clashes(things["votes"], seen))
        costs += compare_spans(known[:, 0], halves)
        # In inverse range, all that is far lies close to a near newcomer, which would race there.
        # A buoy has no speed to gain.
        loose = ~is_buoy & (things["hits"] < CONFIRMING_HITS)[:, None]
        costs[loose & (seen.best > MAX_JUMP * ranges[:, None]) & ~cut] = GATE
        rows, columns = pair_up(costs, GATE, NEWCOMER_COST / things["hits"][:, None], NEWCOMER_COST)
        gains = crossed[rows] @ np.linalg.inv(spreads[rows, columns])
        things["state"][rows] += (gains @ innovations[rows, columns][..., None])[..., 0]
        corrected = things["covariance"][rows] - gains @ crossed[rows].transpose(0, 2, 1)
        # The doubt holds in bearing and inverse range, so in metres it grows as a thing moves out.
        # Else one that was first seen too near would be sure of that, and stay there.
        carried = np.tile(np.eye(4), (len(rows), 1, 1))
        moved = _get_places(things)[rows] - viewpoint.place
        kept = np.abs(moved).clip(ranges[rows] / MAX_STEP, ranges[rows] * MAX_STEP)
        carried[:, :2, :2] = _find_axes(kept * np.exp(1j * np.angle(moved))) @ jacobians[rows]
        things["covariance"][rows] = carried @ corrected @ carried.transpose(0, 2, 1)
        return rows, columns

    def _start(self, measured: np.ndarray, noise: np.ndarray, viewpoint: BoatPose) -> np.ndarray:
        things = np.zeros(len(measured), _THING)
        if len(things):
            offsets = np.exp(1j * measured[:, 0]) / measured[:, 1]
            axes = _find_axes(offsets)
            things["state"][:, 0] = (viewpoint.place + offsets).real
            things["state"][:, 1] = (viewpoint.place + offsets).imag
            things["covariance"] = START_SPEED**2 * np.eye(4)
            things["covariance"][:, :2, :2] = (axes * noise[:, None]) @ axes.transpose(0, 2, 1)
            things["id"] = self._last_id + 1 + np.arange(len(things))
            things["odometer"] = self._odometer
            self._last_id += len(things)
        return things

    @staticmethod
    def _find_twins(things: np.ndarray, seen: np.ndarray, missed: np.ndarray) -> np.ndarray:
        """True for each missed thing that lies where a seen one, and a well known one, is."""
        twins, rows = np.zeros(len(things), bool), np.flatnonzero(missed)
        if len(rows) and len(seen):
            old, new = things.take(rows), things.take(seen)
            offsets = old["state"][:, None, :2] - new["state"][:, :2]
            slack = (
                SAME_PLACE + np.maximum(old["width"][:, None], new["width"]) / 2
            ) ** 2 / SIGMAS**2
            spreads = (
                old["covariance"][:, None, :2, :2]
                + new["covariance"][:, :2, :2]
                + slack[..., None, None] * np.eye(2)
            )
            distances = _square_distances(offsets, spreads)
            first, second = count_votes(old["votes"])[1][:, None], count_votes(new["votes"])[1]
            alike = (first == second) | (first == "") | (2 * old["hits"][:, None] < new["hits"])
            twins[rows] = (
                (distances < SIGMAS**2)
                & alike
                & (old["hits"][:, None] <= 3 * new["hits"])
                & (new["hits"] >= CONFIRMING_HITS)
            ).any(axis=1)
        return twins

    @staticmethod
    def _are_in_plain_view(
        things: np.ndarray, observation: Observation, viewpoint: BoatPose
    ) -> np.ndarray:
        """On water that is seen, near enough to show, and behind nothing."""
        offsets = (_get_places(things) - viewpoint.place) * np.exp(-1j * viewpoint.yaw)
        water = observation.water
        others = observation.things
        ranges, bearings = np.abs(offsets), np.angle(offsets)
        beams = (to_beams(bearings)[:, None] - to_beams(water.bearings[0]) + [-3, 3]) % CIRCLE
        inside = (beams < len(water.seen)).all(axis=1)
        beams = beams.clip(max=len(water.seen) - 1)
        inside &= (water.seen[beams].min(axis=1) > ranges / 2) & (
            water.best[beams].min(axis=1) > ranges
        )
        behind = others.cover(bearings).T & (others.best < 0.7 * ranges[:, None])
        near_enough = (ranges > 1.2 * water.blind[beams].max(axis=1)) & (
            ranges < PLAIN_VIEW * things["farthest"]
        )
        return inside & near_enough & ~behind.any(axis=1)

    def recall(self, viewpoint: BoatPose) -> Sectors:
        """The things nearby that the last update did not see whole, in the level frame."""
        things = self._unseen
        offsets = (_get_places(things) - viewpoint.place) * np.exp(-1j * viewpoint.yaw)
        ranges, radii = np.abs(offsets), things["width"] / 2
        slack = (
            SIGMAS * np.sqrt(things["covariance"][:, 0, 0] + things["covariance"][:, 1, 1])
        ).clip(max=MAX_SLACK)
        spans = np.angle(offsets)[:, None] + np.arctan2(radii, ranges)[:, None] * [-1, 1]
        best = ranges.clip(0.1)
        return Sectors(
            spans,
            np.maximum(best - slack, best / 2),
            best,
            np.ones(len(best)),
            *count_votes(things["votes"]),
        )

    def list_things(
        self, ids: Sequence[int] | None = None, around: complex = 0j, limit: int = MAX_THINGS
    ) -> list[MapThing]:
        """The confirmed things, or those with these ids; nearest to a place first."""
        things = self._things.compress(
            self._things["hits"] >= CONFIRMING_HITS
            if ids is None
            else (self._things["id"][:, None] == ids).any(axis=1)
        )
        things = things.take(np.argsort(np.abs(_get_places(things) - around))[:limit])
        first = things["id"], *count_votes(things["votes"]), *things["state"].T[:2]
        last = things["width"], _find_velocities(things), self._time - things["last_seen"]
        columns = (
            *(c.tolist() for c in first),
            things["covariance"][:, :2, :2],
            *(c.tolist() for c in last),
        )
        return list(map(MapThing._make, zip(*columns, strict=True)))
