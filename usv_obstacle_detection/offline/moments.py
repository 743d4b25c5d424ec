"""The moments of a run that are worth a look, and its timeline, in bounded memory."""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from usv_obstacle_detection.core.detections import PERSON
from usv_obstacle_detection.corridors import Passage, Status
from usv_obstacle_detection.offline.runner import Result

KINDS = BLIND, NO_WAY, NEAR_PASS, PERSON_SEEN, DOUBT = (
    "blind",
    "no way",
    "near pass",
    "person",
    "doubt",
)
LISTED = 40  # of each kind: the worst
PAUSE = 1.0  # seconds without it, after which a moment is over
NEAR = 2.0  # metres beyond the boat's half beam and margin
DOUBTFUL = 0.06  # share of the frame
MAX_BINS = 1500


@dataclass
class Moment:
    kind: str
    note: str
    camera: str
    severity: float
    time: float  # seconds into the run
    end: float
    first: int  # numbers of steps
    worst: int
    last: int


def find_nearest(passage: Passage) -> float:
    """The likeliest range of the nearest thing that the scan reports; inf if there is none."""
    scan = passage.scan
    return float(scan.best[np.isfinite(scan.ranges)].min(initial=math.inf)) if scan else math.inf


def judge_step(results: list[Result], half_width: float) -> Iterator[tuple[str, str, str, float]]:
    """Kind, note, camera and severity of what stands out in the frames of one answer."""
    passage = results[-1].passage
    if passage.status != Status.UNKNOWN and not passage.corridors:
        yield NO_WAY, passage.reason, "", 0
    if (nearest := find_nearest(passage)) < half_width + NEAR:
        yield NEAR_PASS, f"something at {nearest:.1f} m", "", 1 / nearest
    if passage.status == Status.UNKNOWN or "sector is unknown" in passage.reason:
        yield BLIND, passage.reason, "", 0
    followed = sum(track.confirmed and track.class_id == PERSON for track in passage.tracks)
    for result in results:
        if count := max(len(result.view.hidden_boats.xyxy), followed):
            yield PERSON_SEEN, f"{count} on the water", result.camera, count
        if (doubt := result.scene.doubt) > DOUBTFUL:
            yield DOUBT, f"{doubt:.0%} of the picture in doubt", result.camera, doubt


class Moments:
    def __init__(self) -> None:
        self.counts = Counter(dict.fromkeys(KINDS, 0))
        self._open: dict[str, Moment] = {}
        self._worst: dict[str, list[tuple[float, float, int, Moment]]] = {
            kind: [] for kind in KINDS
        }

    def add(
        self, step: int, time: float, kind: str, note: str, camera: str, severity: float
    ) -> None:
        if kind in self._open and time - self._open[kind].end > PAUSE:
            self._close(kind)
        moment = self._open.setdefault(
            kind, Moment(kind, note, camera, severity, time, time, step, step, step)
        )
        moment.last, moment.end = step, time
        if severity > moment.severity:
            moment.note, moment.camera, moment.severity, moment.worst = note, camera, severity, step

    def _close(self, kind: str) -> None:
        moment, heap = self._open.pop(kind), self._worst[kind]
        self.counts[kind] += 1
        entry = moment.severity, moment.end - moment.time, moment.first, moment
        (heapq.heappush if len(heap) < LISTED else heapq.heappushpop)(heap, entry)

    def finish(self, period: float) -> list[dict[str, Any]]:
        """In order of time."""
        for kind in list(self._open):
            self._close(kind)
        moments = sorted(
            (entry[-1] for heap in self._worst.values() for entry in heap), key=lambda m: m.first
        )
        return [vars(m) | {"seconds": round(m.end - m.time + period, 1)} for m in moments]


class Timeline:
    """The least of each figure over runs of steps. The runs double in length as it fills."""

    def __init__(self, figures: int) -> None:
        self._bins = np.full((MAX_BINS, figures), np.inf)
        self._steps = 0
        self._run = 1

    def add(self, *figures: float) -> None:
        if self._steps == MAX_BINS * self._run:
            halved = np.minimum(self._bins[::2], self._bins[1::2])
            self._bins, self._run = np.vstack([halved, np.full_like(halved, np.inf)]), 2 * self._run
        row = self._bins[self._steps // self._run]
        np.minimum(row, figures, out=row)
        self._steps += 1

    @property
    def columns(self) -> list[list[float | None]]:
        filled = self._bins[: -(-self._steps // self._run)].T.tolist()
        return [[round(value, 1) if math.isfinite(value) else None for value in c] for c in filled]
