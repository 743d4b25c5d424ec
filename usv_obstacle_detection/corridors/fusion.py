"""From Observations to tracks, the scan and metric corridors."""

from __future__ import annotations

import numpy as np

from usv_obstacle_detection.corridors.gaps import find_metric_corridors
from usv_obstacle_detection.corridors.passage import Passage, Status
from usv_obstacle_detection.corridors.scan import make_scan
from usv_obstacle_detection.geometry.observation import Observation, Sectors
from usv_obstacle_detection.settings import CorridorSettings
from usv_obstacle_detection.tracking.tracker import Tracker


class Fusion:
    def __init__(self, settings: CorridorSettings) -> None:
        self.settings, self._tracker = settings, Tracker()

    def __call__(self, observation: Observation) -> Passage:
        settings, water = self.settings, observation.water
        believed = self._tracker.update(observation)[observation.afloat]
        coasting = self._tracker.coast()
        things = Sectors.join(
            observation.things.pick(observation.afloat),
            *observation.keep_out,
            *([coasting] if coasting else []),
        )
        believed = np.concatenate([believed, np.ones(len(things.best) - len(believed), bool)])
        scan = make_scan(water, things, believed, observation.range_max)
        corridors, reason = find_metric_corridors(water, things, believed, settings)
        tracks = self._tracker.report(settings.boat_beam / 2 + settings.margin)
        return Passage(Status.METRIC, reason, corridors=corridors, scan=scan, tracks=tracks)
