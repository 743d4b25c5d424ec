"""Following things from frame to frame, and weighing the evidence for each.

Each is filtered in bearing and inverse range: there a pixel's error is the same everywhere, and a
thing on the horizon is no special case.
"""

from __future__ import annotations

from statistics import median_high

import numpy as np

from usv_obstacle_detection.geometry.frames import wrap_angle
from usv_obstacle_detection.geometry.observation import Observation, Sectors
from usv_obstacle_detection.geometry.ranging import MAX_RANGE
from usv_obstacle_detection.tracking.kalman import Filters
from usv_obstacle_detection.tracking.pairing import compare_spans, pair_up
from usv_obstacle_detection.tracking.track import Track, time_to_collision, to_cartesian
from usv_obstacle_detection.tracking.votes import VOTE_NAMES, add_votes, count_votes, find_clashes

CONFIRMING_HITS = 3
SURE_SCORE = 0.8  # from which a thing is believed at first sight
BELIEF, MAX_EVIDENCE = 2.2, 8.0  # log-odds from which a doubtful one is, and the most that counts
SIGHTING, MISS = 0.8, 0.7  # log-odds that a look adds to the box's own, and that a miss takes
SCORE_RANGE = 0.2, 0.99  # beyond which one look tells no more
FRESH_LOOK = 0.1  # seconds after which a frame is new evidence; a whitecap outlasts shorter gaps
COAST, MIN_COAST = 1.5, 0.25  # seconds that a track outlives its last sighting: at most, at least
COASTING_SPEED = 2.0  # m/s at which an unseen thing may come nearer
COASTING_DRIFT = 1.0  # m/s at which it may move aside from the others, where no IMU tells
MAX_STRAY = 0.25  # radians from where an unseen thing should be, within which it is found again
# A box under this score, so many radians from its track, may be a ripple: belief starts anew.
FAINT, FAINT_JUMP = 0.2, 0.1
MAX_TRACKS = 64  # the nearest; farther things still block, untracked
WIDE = 0.08  # radians to each side; a box this wide may well be several things
GATE = 11.3  # squared Mahalanobis distance: 99% of bearing, range and span
SPEED, ACCELERATION = 2.5, 1.0  # usual relative motion, in m/s and m/s^2
MAX_SPEED = 25.0  # m/s; a velocity above it comes from a wrong match
SPEED_ERROR = 1.5, 0.5  # a velocity is given if it is known to so many m/s, or to this share
MAX_YAW_RATE = 1.5  # radians a second that are searched when no IMU tells
MIN_INVERSE_RANGE = 0.02  # 1/m; a thing beyond 50 m is given the process noise of one at 50 m
YAW_NOISE = {True: 0.02, False: 0.3}  # rad/s^2 left in a bearing, with an IMU's heading and without
YAW_ERROR = {True: 0.002, False: 0.01}  # radians, likewise
SAME_TURN = 0.012  # radians within which two tracks' shifts agree
TURN_COST = 50.0  # agreeing tracks that each radian of turn must be worth; clutter agrees by chance
SPAN_HITS = 3  # over which a track's span is averaged, so that one bad box does not steal it
NEWCOMER_COST = 6.0  # over its hits; being unsure, a new track fits anything, so old ones go first
OTHER_COLOUR_COST = 8.0
OTHER_SCORE, OTHER_SCORE_COST = 0.6, 4.0  # a faint speck beside a sure thing is seldom that thing
SCORE_HITS = 5  # over which a track's score is averaged
MAX_HANDICAP = 10.0  # for these, and for a vague bearing
WIDTH_MEMORY = 0.9  # share of a track's width that outlasts a sighting

# Picked by `take` and `compress`: indexing would copy such records field by field.
_TARGET = np.dtype(
    [
        *((name, int) for name in ("id", "hits", "map_id")),
        *(
            (name, float)
            for name in ("born", "last_seen", "evidence", "half_span", "near", "best", "score")
        ),
        ("filters", float, (5, 2)),  # of bearing in the world, and inverse range
        ("width", float, 2),  # metres times a weight, and that weight
        ("votes", float, len(VOTE_NAMES)),
    ]
)


def _get_filters(targets: np.ndarray) -> Filters:
    return Filters(*targets["filters"].transpose(1, 0, 2))


def _pack(filters: Filters) -> np.ndarray:
    return np.array(filters).transpose(1, 0, 2)


def _steady(missed: np.ndarray, rates: np.ndarray) -> None:
    """With no IMU, a bearing's rate is mostly noise: the unseen turn much as the seen do."""
    filters, usual = _get_filters(missed), median_high(rates.tolist())
    slack = COASTING_DRIFT * filters.value[:, 1].clip(MIN_INVERSE_RANGE)
    filters.rate[:, 0] = filters.rate[:, 0].clip(usual - slack, usual + slack)


class Tracker:
    def __init__(self) -> None:
        self._targets = np.zeros(0, _TARGET)
        self._last_id = 0
        self._epoch = 0
        self._time = self._heading = 0.0
        self._imu_heading: float | None = None

    def update(self, observation: Observation) -> np.ndarray:
        """Returns, for each of its things, whether it is believed."""
        time, heading, things = observation.time, observation.heading, observation.things
        previous, self._time = self._time, time
        seconds = time - previous
        targets = self._predict(seconds, observation)
        nearest = things.best.argsort()[:MAX_TRACKS]
        seen = things.pick(nearest)
        half_spans = seen.half_spans
        measured = np.array([seen.spans[:, 0] + half_spans, 1 / seen.best]).T
        costs = compare_spans(targets["half_span"], half_spans)
        costs += OTHER_COLOUR_COST * find_clashes(targets["votes"], seen)
        if heading is not None and self._imu_heading is not None:
            self._heading += float(wrap_angle(np.array(heading - self._imu_heading)))
        else:
            self._heading += self._estimate_turn(targets, measured[:, 0], costs, seconds)
        self._imu_heading = heading
        measured[:, 0] += self._heading

        errors = (
            observation.errors
        )  # a bound counts as two deviations; a wide box's middle is vague
        dip = (errors.angle + measured[:, 1] * errors.heave) / 2 + errors.tilt + half_spans / 20
        aside = errors.angle + half_spans / 4 + YAW_ERROR[heading is not None]
        noise = np.array([aside, dip / errors.height]).T ** 2
        lost = targets["last_seen"] < previous
        rows, matched = _assign(targets, lost, measured, noise, seen, costs)
        known = targets.take(rows)
        bearings = known["filters"][:, 0, 0]
        unwrapped = bearings + wrap_angle(measured[matched, 0] - bearings)
        jumped = np.abs(unwrapped - bearings) > FAINT_JUMP + half_spans[matched]
        known["evidence"][jumped & (seen.scores[matched] < FAINT)] = 0
        own = self._start(measured, noise)
        measured[matched, 0] = unwrapped
        own.put(matched, known)
        own["filters"][matched] = _pack(
            _get_filters(known).correct(measured[matched], noise[matched])
        )

        weight = min(1, seconds / FRESH_LOOK)
        scores = seen.scores.clip(*SCORE_RANGE)
        support = (np.log(scores / (1 - scores)) + SIGHTING) * np.where(own["hits"], weight, 1)
        own["evidence"] = np.minimum(own["evidence"] + support, MAX_EVIDENCE)
        own["hits"] += 1
        own["last_seen"] = time
        own["half_span"] += (half_spans - own["half_span"]) / np.minimum(own["hits"], SPAN_HITS)
        own["score"] += (seen.scores - own["score"]) / np.minimum(own["hits"], SCORE_HITS)
        own["near"] = seen.near
        own["best"] = seen.best
        own["votes"] = add_votes(own["votes"], seen)
        # A width counts as far as its range is sure.
        width = 2 * np.tan(half_spans.clip(max=1.3)) * seen.best.clip(max=MAX_RANGE)
        sureness = measured[:, 1] ** 2 / noise[:, 1] + 1e-9
        own["width"] = WIDTH_MEMORY * own["width"] + np.array([width * sureness, sureness]).T

        missed = targets.compress(np.bincount(rows, minlength=len(targets)) == 0)
        missed["evidence"] -= MISS * weight * (missed["hits"] < CONFIRMING_HITS)
        if heading is None and len(known) and len(missed):
            _steady(missed, own["filters"][matched, 1, 0])
        self._targets = np.concatenate(
            [own, missed.compress(~self._are_covered(missed, seen))[:MAX_TRACKS]], dtype=_TARGET
        )
        believed, self._nearest = things.scores >= SURE_SCORE, nearest
        believed[nearest] |= (own["evidence"] >= BELIEF) & (own["hits"] > 1)
        return believed

    def link(self, map_ids: np.ndarray) -> None:
        """Note what each of the last update's things is in the map; 0 for nothing."""
        own, ids = self._targets["map_id"][: len(self._nearest)], map_ids[self._nearest]
        own[ids > 0] = ids[ids > 0]

    def _predict(self, seconds: float, observation: Observation) -> np.ndarray:
        """The targets that are still remembered: the longer a thing was seen, the longer it is."""
        targets = self._targets if observation.epoch == self._epoch else self._targets[:0]
        allowed = max(MIN_COAST, 1.5 * seconds) + 2 * (targets["last_seen"] - targets["born"])
        targets = targets.compress(self._time - targets["last_seen"] <= allowed.clip(max=COAST))
        self._epoch = observation.epoch
        filters = _get_filters(targets)
        inverse_range = filters.value[:, 1].clip(MIN_INVERSE_RANGE, 1)
        sideways = (
            ACCELERATION * inverse_range
            + (SPEED * inverse_range) ** 2
            + YAW_NOISE[observation.heading is not None]
        )
        process_noise = np.array([sideways, sideways * inverse_range]).T ** 2
        targets["filters"] = _pack(filters.predict(seconds, process_noise))
        return targets

    def _start(self, measured: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """A new target for each measurement. Ids are given out when one is first reported."""
        targets = np.zeros(len(measured), _TARGET)
        inverse_range = measured[:, 1:].clip(MIN_INVERSE_RANGE)
        targets["born"] = self._time
        targets["filters"][:, 0] = measured
        targets["filters"][:, 2] = noise
        targets["filters"][:, 4] = (2 * SPEED * inverse_range ** [1, 2]) ** 2
        return targets

    def _estimate_turn(
        self, targets: np.ndarray, bearings: np.ndarray, costs: np.ndarray, seconds: float
    ) -> float:
        """Our own turn since the last frame: the shift that lines up most things with tracks."""
        shifts = wrap_angle(targets["filters"][:, 0, :1] - self._heading - bearings)
        shifts = shifts[(costs < 1) & (np.abs(shifts) < MAX_YAW_RATE * seconds)][: 4 * MAX_TRACKS]
        agree = np.abs(shifts[:, None] - shifts) < SAME_TURN
        if (support := agree.sum(axis=1)).max(initial=0) < 2:
            return 0.0
        best = (support - TURN_COST * np.abs(shifts)).argmax()
        return float(shifts @ agree[best] / support[best])

    def _are_covered(self, missed: np.ndarray, seen: Sectors) -> np.ndarray:
        """A wide track that other boxes now cover has not dropped out: it has merged, or split.

        Nor has one that was seen only once: that was a second box on one thing.
        """
        if not (loose := (missed["half_span"] > WIDE) | (missed["hits"] == 1)).any():
            return loose
        bearings = missed["filters"][:, 0, :1] - self._heading
        half_spans = missed["half_span"][:, None]
        overlap = (seen.spans[:, 0] < bearings + half_spans) & (
            seen.spans[:, 1] > bearings - half_spans
        )
        return loose & (overlap & (seen.best < 1.3 * missed["best"][:, None])).any(axis=1)

    def _locate(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Bearings and ranges. An unseen thing does not race off, whatever its filter says."""
        bearings, inverse_ranges = targets["filters"][:, 0].T
        ranges, unseen = 1 / inverse_ranges.clip(1 / MAX_RANGE), self._time - targets["last_seen"]
        nearest = np.maximum(targets["best"] - COASTING_SPEED * unseen, targets["best"] / 2).clip(
            max=MAX_RANGE
        )
        return wrap_angle(bearings - self._heading), np.where(
            unseen > 0, np.maximum(ranges, nearest), ranges
        )

    def _are_confirmed(self, targets: np.ndarray) -> np.ndarray:
        return (targets["hits"] >= CONFIRMING_HITS) & (targets["evidence"] >= BELIEF)

    def coast(self) -> Sectors | None:
        """Where the confirmed things that this frame missed should be."""
        unseen = self._targets["last_seen"] < self._time
        if not len(missed := self._targets.compress(unseen & self._are_confirmed(self._targets))):
            return None
        bearings, best = self._locate(missed)
        near = missed["near"] * (best / missed["best"].clip(max=MAX_RANGE)).clip(max=1)
        spans = bearings[:, None] + missed["half_span"][:, None] * [-1, 1]
        return Sectors(spans, near, best, np.ones(len(best)), *count_votes(missed["votes"]))

    def report(self, half_width: float) -> list[Track]:
        """Nearest first. `half_width` is half the own boat's beam, plus the margin."""
        new = self._targets["id"] == 0
        self._targets["id"][new] = self._last_id + 1 + np.arange(np.count_nonzero(new))
        self._last_id += int(np.count_nonzero(new))
        targets = self._targets.compress(
            (self._targets["last_seen"] == self._time) | self._are_confirmed(self._targets)
        )
        bearings, ranges = self._locate(targets)
        states, covariances = to_cartesian(_get_filters(targets), bearings, ranges)
        speed = np.hypot(*states[:, 2:].T)
        error = np.sqrt(covariances[:, 2, 2] + covariances[:, 3, 3])
        confirmed = self._are_confirmed(targets)
        states[
            ~confirmed
            | (speed > MAX_SPEED)
            | (error > np.maximum(SPEED_ERROR[0], SPEED_ERROR[1] * speed)),
            2:,
        ] = np.nan
        widths = targets["width"][:, 0] / targets["width"][:, 1]
        seconds = np.minimum(targets["near"] / targets["best"], 1) * time_to_collision(
            states, half_width + widths / 2
        )
        plain = (
            widths,
            seconds,
            confirmed,
            self._time - targets["last_seen"],
            *count_votes(targets["votes"]),
            targets["map_id"],
        )
        tracks = list(
            map(
                Track,
                targets["id"].tolist(),
                states[:, :2],
                states[:, 2:],
                covariances,
                *(column.tolist() for column in plain),
            )
        )
        return [tracks[index] for index in ranges.argsort().tolist()]


def _assign(
    targets: np.ndarray,
    lost: np.ndarray,
    measured: np.ndarray,
    noise: np.ndarray,
    seen: Sectors,
    costs: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the targets and of the measurements that belong together.

    `lost` is True for the targets that the frame before missed.
    """
    filters, half_spans = _get_filters(targets), seen.half_spans
    aside = np.abs(wrap_angle(measured[:, 0] - filters.value[:, :1]))
    resized = half_spans - targets["half_span"][:, None]  # a box that splits or merges
    spread = filters.variance[:, :1] + noise[:, 0] + resized**2
    costs = costs + aside**2 / spread
    costs += (measured[:, 1] - filters.value[:, 1:]) ** 2 / (filters.variance[:, 1:] + noise[:, 1])
    costs[lost[:, None] & (aside > MAX_STRAY + half_spans)] = np.inf
    handicaps = NEWCOMER_COST / targets["hits"][:, None] + np.log(spread / noise[:, 0])
    handicaps += OTHER_SCORE_COST * (np.abs(seen.scores - targets["score"][:, None]) > OTHER_SCORE)
    return pair_up(costs, GATE, handicaps, MAX_HANDICAP)
