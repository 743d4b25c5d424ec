"""Following things from frame to frame.

Each is filtered in bearing and inverse range: there a pixel's error is the same
everywhere, and a thing on the horizon is no special case.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from usv_obstacle_detection.core.detections import OBSTACLE_CLASS
from usv_obstacle_detection.geometry.frames import wrap_angle
from usv_obstacle_detection.geometry.observation import Observation, Sectors
from usv_obstacle_detection.geometry.ranging import MAX_RANGE

CONFIRMING_HITS = 3
COAST = 1.5  # seconds that a confirmed track outlives its last sighting, at most
MAX_TRACKS = 64  # the nearest; farther things still block, untracked
WIDE = 0.08  # radians to each side; a box this wide may well be several things
GATE = 14.0  # squared Mahalanobis distance
SPEED, ACCELERATION = 2.5, 1.0  # usual relative motion, in m/s and m/s^2
MAX_YAW_RATE = 1.0  # radians a second that are searched when no IMU tells
MIN_INVERSE_RANGE = 0.02  # 1/m; a thing beyond 50 m is given the process noise of one at 50 m
YAW_NOISE = {True: 0.02, False: 0.3}  # rad/s^2 left in a bearing, with an IMU's heading and without
YAW_ERROR = {True: 0.002, False: 0.006}  # radians, likewise
SAME_TURN = 0.008  # radians within which two tracks' shifts agree
SPAN_SCATTER = 0.6  # deviation of the log of a box's width from frame to frame
NEWCOMER_COST = 6.0  # over its hits; being unsure, a new track fits anything, so old ones go first
NO_MATCH = 1e3  # the cost of a pair outside the gate
MIN_COAST = 0.25  # seconds; a track gains twice its age on top
MIN_CLOSING = 0.05  # m/s, for a time to collision


@dataclass(frozen=True)
class Track:
    """In the level frame, relative to the boat. Velocity leaves our own turning out."""

    id: int
    position: np.ndarray
    velocity: np.ndarray
    covariance: np.ndarray  # of x, y, vx, vy
    width: float
    time_to_collision: float  # inf if it passes clear
    confirmed: bool
    unseen: float  # seconds since it was last seen
    class_id: str = OBSTACLE_CLASS
    colour: str = ""


@dataclass
class _Target:
    """The filter's state is bearing (in the world), inverse range, and their rates."""

    id: int
    filter: cv2.KalmanFilter
    half_span: float
    near_share: float  # the near bound over the best range, when last seen
    born: float
    last_seen: float
    hits: int = 1
    state: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.state = self.filter.statePost.ravel()

    @property
    def range(self) -> float:
        return 1 / max(self.state[1], 1 / MAX_RANGE)

    def predict(self, seconds: float, steady_heading: bool) -> None:
        inverse_range = max(self.state[1], MIN_INVERSE_RANGE)
        sideways = (
            ACCELERATION * inverse_range + (SPEED * inverse_range) ** 2 + YAW_NOISE[steady_heading]
        )
        process_noise = np.diag([sideways, sideways * inverse_range]) ** 2
        self.filter.transitionMatrix = np.eye(4) + seconds * np.eye(4, k=2)
        spread = np.array([[seconds**2 / 3, seconds / 2], [seconds / 2, 1]]) * seconds
        self.filter.processNoiseCov = (spread[:, None, :, None] * process_noise[:, None]).reshape(
            4, 4
        )
        self.state = self.filter.predict().ravel()


def _measurement_variances(
    half_spans: np.ndarray, inverse_range: np.ndarray, observation: Observation
) -> np.ndarray:
    """Of bearing and inverse range. A bound is two deviations; a wide box's middle is vague."""
    errors, yaw = observation.errors, YAW_ERROR[observation.heading is not None]
    dip = (errors.angle + errors.tilt + inverse_range * errors.heave) / 2 + half_spans / 20
    return np.column_stack([errors.angle + half_spans / 4 + yaw, dip / errors.height]) ** 2


class Tracker:
    def __init__(self) -> None:
        self._ids, self._epoch = itertools.count(1), 0
        self._targets: list[_Target] = []
        self._time = self._heading = 0.0
        self._imu_heading: float | None = None

    def update(self, observation: Observation) -> None:
        if observation.epoch != self._epoch:
            self._targets, self._epoch = [], observation.epoch
        time, seen = observation.time, observation.things
        seconds, self._time = time - self._time, time
        self._targets = [f for f in self._targets if self._is_alive(f, seconds)]
        seen = seen.pick(np.argsort(seen.best)[:MAX_TRACKS])
        heading, half_spans = observation.heading, np.diff(seen.spans)[:, 0] / 2
        for target in self._targets:
            target.predict(seconds, heading is not None)
        measured = np.column_stack([seen.spans.mean(axis=1), 1 / seen.best])
        if heading is not None and self._imu_heading is not None:
            self._heading += float(wrap_angle(np.array(heading - self._imu_heading)))
        else:
            self._heading += self._estimate_turn(measured[:, 0], half_spans, seconds)
        self._imu_heading = heading
        measured[:, 0] += self._heading

        noises = _measurement_variances(half_spans, measured[:, 1], observation)
        matches = self._assign(measured, noises, half_spans)
        near_shares = seen.near / np.minimum(seen.best, MAX_RANGE)
        for index, (value, noise) in enumerate(zip(measured, noises, strict=True)):
            if index not in matches:
                new = self._start_filter(value, noise)
                self._targets.append(
                    _Target(next(self._ids), new, half_spans[index], near_shares[index], time, time)
                )
                continue
            target = matches[index]
            target.filter.measurementNoiseCov = np.diag(noise)
            target.state = target.filter.correct(value[:, None].copy()).ravel()
            target.half_span, target.near_share = half_spans[index], near_shares[index]
            target.last_seen, target.hits = time, target.hits + 1
        # A track that another box now covers has not dropped out: it has merged, or split.
        self._targets = [
            f for f in self._targets if f.last_seen == time or not self._is_covered(f, seen)
        ]
        self._targets = sorted(self._targets, key=lambda f: f.range)[: 2 * MAX_TRACKS]

    def _is_covered(self, target: _Target, seen: Sectors) -> bool:
        bearing, (right, left) = target.state[0] - self._heading, seen.spans.T
        within = (right > bearing - target.half_span) & (left < bearing + target.half_span)
        overlap = within | ((right < bearing) & (bearing < left))
        return target.half_span > WIDE and bool((overlap & (seen.best < 1.3 * target.range)).any())

    def _is_alive(self, target: _Target, frame_gap: float) -> bool:
        """The longer a thing was seen, the longer it is remembered."""
        allowed = min(COAST, max(MIN_COAST, 1.5 * frame_gap) + 2 * (target.last_seen - target.born))
        return self._time - target.last_seen <= allowed

    @staticmethod
    def _start_filter(value: np.ndarray, noise: np.ndarray) -> cv2.KalmanFilter:
        kalman, inverse_range = (
            cv2.KalmanFilter(4, 2, 0, cv2.CV_64F),
            max(value[1], MIN_INVERSE_RANGE),
        )
        kalman.measurementMatrix = np.eye(2, 4)
        kalman.statePost = np.array([*value, 0, 0])[:, None].copy()
        kalman.errorCovPost = np.diag(
            [*noise, (SPEED * inverse_range) ** 2, (SPEED * inverse_range**2) ** 2]
        )
        return kalman

    def _estimate_turn(self, bearings: np.ndarray, half_spans: np.ndarray, seconds: float) -> float:
        """Our own turn since the last frame: the shift that lines up most things with tracks."""
        known = np.array([[f.state[0], f.half_span] for f in self._targets]).reshape(-1, 2)
        shifts = known[:, :1] - self._heading - bearings
        alike = np.abs(np.log((known[:, 1:] + 0.005) / (half_spans + 0.005))) < 0.5
        shifts = shifts[alike & (np.abs(shifts) < MAX_YAW_RATE * seconds)]
        votes = np.abs(shifts[:, None] - shifts) < SAME_TURN
        if not len(shifts) or votes.sum(axis=1).max() < 2:
            return 0.0
        return float(shifts[votes[(votes.sum(axis=1) - np.abs(shifts)).argmax()]].mean())

    def _assign(
        self, measured: np.ndarray, noises: np.ndarray, half_spans: np.ndarray
    ) -> dict[int, _Target]:
        costs = np.empty((len(self._targets), len(measured)))
        for row, target in enumerate(self._targets):
            variances = target.filter.errorCovPost.diagonal()[:2] + noises
            variances[:, 0] += (half_spans - target.half_span) ** 2  # a box that splits or merges
            growth = np.log((half_spans + 0.01) / (target.half_span + 0.01)) / SPAN_SCATTER
            distances = ((measured - target.state[:2]) ** 2 / variances).sum(axis=1) + growth**2
            costs[row] = np.where(
                distances < GATE, distances + NEWCOMER_COST / target.hits, NO_MATCH
            )
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        return {
            int(index): self._targets[row] for row, index in pairs if costs[row, index] < NO_MATCH
        }

    def coast(self) -> Sectors:
        """Where the confirmed things that this frame missed should be."""
        missed = [
            f for f in self._targets if f.last_seen < self._time and f.hits >= CONFIRMING_HITS
        ]
        rows = [
            [f.state[0] - self._heading, f.half_span, f.range * f.near_share, f.range]
            for f in missed
        ]
        bearings, half_spans, near, best = np.array(rows).reshape(-1, 4).T
        return Sectors(np.column_stack([bearings - half_spans, bearings + half_spans]), near, best)

    def report(self, half_width: float) -> list[Track]:
        """Nearest first. `half_width` is half the own boat's beam, plus the margin."""
        shown = (f for f in self._targets if f.last_seen == self._time or f.hits >= CONFIRMING_HITS)
        return [self._to_track(target, half_width) for target in shown]

    def _to_track(self, target: _Target, half_width: float) -> Track:
        r, bearing = target.range, target.state[0] - self._heading
        turning, closing = target.state[2], target.state[3] * r**2
        out, left = (
            np.array([np.cos(bearing), np.sin(bearing)]),
            np.array([-np.sin(bearing), np.cos(bearing)]),
        )
        velocity = r * turning * left - closing * out
        jacobian = np.zeros((4, 4))
        jacobian[:2, 0] = jacobian[2:, 2] = r * left
        jacobian[:2, 1] = jacobian[2:, 3] = -(r**2) * out
        jacobian[2:, 0] = -r * turning * out - closing * left
        jacobian[2:, 1] = 2 * r * closing * out - r**2 * turning * left
        spread, width = target.filter.errorCovPost, 2 * r * np.tan(min(target.half_span, 1.3))
        seconds = np.inf
        if closing > MIN_CLOSING:
            drift = abs(turning) * r  # on a collision course if it passes within our half width
            if r * drift / np.hypot(drift, closing) < half_width + width / 2:
                seconds = r * min(1.0, target.near_share) / closing
        confirmed, unseen = target.hits >= CONFIRMING_HITS, self._time - target.last_seen
        covariance = jacobian @ spread @ jacobian.T
        return Track(target.id, r * out, velocity, covariance, width, seconds, confirmed, unseen)
