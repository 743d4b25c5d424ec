"""From Observations to tracks, the scan and metric corridors."""

from __future__ import annotations

import numpy as np

from usv_obstacle_detection.core.boxes import find_runs
from usv_obstacle_detection.corridors.passage import Corridor, Passage, Status
from usv_obstacle_detection.corridors.scan import Scan, make_scan
from usv_obstacle_detection.geometry.observation import BEAM, Observation, Sectors
from usv_obstacle_detection.settings import CorridorSettings
from usv_obstacle_detection.tracking.tracker import Tracker


class Fusion:
    def __init__(self, settings: CorridorSettings) -> None:
        self.settings, self._tracker = settings, Tracker()

    def __call__(self, observation: Observation) -> Passage:
        half_width = self.settings.boat_beam / 2 + self.settings.margin
        self._tracker.update(observation)
        things = Sectors.join(observation.blocked, self._tracker.coast())
        scan = make_scan(observation.water, things, observation.range_max)
        corridors = find_metric_corridors(scan, things, half_width, self.settings.look_ahead)
        tracks = self._tracker.report(half_width)
        return Passage(Status.METRIC, corridors=corridors, scan=scan, tracks=tracks)


def find_metric_corridors(
    scan: Scan, things: Sectors, half_width: float, look_ahead: float
) -> list[Corridor]:
    """Headings on which `half_width` to each side is clear to the look-ahead distance."""
    reach = min(look_ahead, scan.range_max)
    # What is out of view counts as an obstacle at the look-ahead distance, so that a corridor's
    # far end is seen whole. The near end lies in the blind zone in any case.
    unseen = np.minimum(scan.hits, np.where(scan.seen > 0, scan.seen, reach - 1e-6))
    beams = np.append(scan.bearings, scan.bearings[[0, -1]] + [-BEAM, BEAM])[:, None] + [
        -BEAM / 2,
        BEAM / 2,
    ]
    spans = np.vstack([beams, things.spans])
    ranges = np.concatenate([unseen, [reach - 1e-6] * 2, things.near])
    headings = scan.bearings[:, None]
    aside = (np.maximum(spans[:, 0] - headings, headings - spans[:, 1]) - BEAM / 2).clip(
        0, np.pi / 2
    )
    in_the_way = ranges * np.sin(aside) < half_width
    clear = np.where(in_the_way, ranges * np.cos(aside), scan.range_max).min(axis=1)
    corridors = []
    for start, stop in find_runs((clear >= reach) & (scan.seen > 0))[::-1]:
        left, right = scan.bearings[stop - 1] + BEAM / 2, scan.bearings[start] - BEAM / 2
        width = 2 * reach * np.sin(min(left - right, np.pi) / 2) + 2 * half_width
        clear_range = min(scan.range_max, clear[start:stop].min())
        corridors.append(
            Corridor(np.nan, np.nan, np.nan, *map(float, (left, right, width, clear_range)))
        )
    return corridors
