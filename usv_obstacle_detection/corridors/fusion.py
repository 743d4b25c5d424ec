"""From Observations to tracks, the map, the scan and metric corridors."""

from __future__ import annotations

import cmath
import math
from dataclasses import replace

import numpy as np

from usv_obstacle_detection.corridors.gaps import find_metric_corridors
from usv_obstacle_detection.corridors.passage import MapView, Passage, Status
from usv_obstacle_detection.corridors.scan import make_scan
from usv_obstacle_detection.geometry.observation import BEAM, Observation, Sectors, Sweep
from usv_obstacle_detection.geometry.odometry import BoatPose, OdometryHistory
from usv_obstacle_detection.settings import CorridorSettings
from usv_obstacle_detection.tracking.obstacle_map import ObstacleMap
from usv_obstacle_detection.tracking.tracker import WIDE, Tracker

MAX_SENT = 200  # the nearest things of the map that a message holds
SECONDS_A_THING = 0.005  # between two such messages: a thing takes rclpy a tenth of that


def _drop_followed(things: Sectors, water: Sweep) -> Sectors:
    """A wide thing whose waterline the sea edge still follows needs no remembering."""
    if not (wide := things.half_spans > WIDE).any():
        return things
    inside = things.cover(water.bearings)
    whole = inside.sum(axis=1) * BEAM > 1.8 * things.half_spans
    return things.pick(
        ~(wide & whole & (inside & (water.best < 1.3 * things.best[:, None])).any(axis=1))
    )


class Fusion:
    def __init__(self, settings: CorridorSettings, odometry: OdometryHistory) -> None:
        self.settings, self._odometry = settings, odometry
        self._tracker, self.map = Tracker(), ObstacleMap()
        self._epoch, self._next_map = 0, -math.inf

    def __call__(self, observation: Observation) -> Passage:
        settings = self.settings
        water = observation.water
        boat = self._locate(observation)
        if boat and observation.heading is None:
            observation = replace(observation, heading=boat.yaw)
        believed = self._tracker.update(observation)
        remembered = [coasting] if (coasting := self._tracker.coast()) else []
        if boat:
            viewpoint = boat._replace(place=boat.place + observation.origin * np.exp(1j * boat.yaw))
            self._tracker.link(self.map.update(observation, believed, viewpoint))
            remembered.append(self.map.recall(viewpoint))
        things = Sectors.join(
            observation.things.pick(observation.afloat),
            *observation.keep_out,
            *(_drop_followed(part, water) for part in remembered),
        )
        sure = np.ones(len(things.best), bool)
        sure[: np.count_nonzero(observation.afloat)] = believed[observation.afloat]
        scan = make_scan(water.widen() if boat else water, things, sure, observation.range_max)
        corridors, reason = find_metric_corridors(water, things, sure, settings)
        tracks = self._tracker.report(settings.boat_beam / 2 + settings.margin)
        passage = Passage(Status.METRIC, reason, corridors=corridors, scan=scan, tracks=tracks)
        return self._add_map(passage, boat, observation.time) if boat else passage

    def _locate(self, observation: Observation) -> BoatPose | None:
        if self._odometry.epoch != self._epoch:  # a looped bag, or another frame
            self._epoch = self._odometry.epoch
            self.map.clear()
        if (jump := self._odometry.take_jump()) != (1, 0):
            self.map.move(*jump)
        return self._odometry.at(observation.stamp)

    def _add_map(self, passage: Passage, boat: BoatPose, time: float) -> Passage:
        view, to_level = None, cmath.rect(1, -boat.yaw)
        if time >= self._next_map:
            view = MapView(
                self._odometry.frame_id, self.map.list_things(None, boat.place, MAX_SENT)
            )
            self._next_map = time + SECONDS_A_THING * len(view.things)
        if view and len(view.things) < MAX_SENT:  # it holds them all
            things = view.things
        else:
            things = self.map.list_things([track.map_id for track in passage.tracks])
        by_id = {thing.id: thing for thing in things}
        for track in passage.tracks:
            if thing := by_id.get(track.map_id):
                velocity = thing.velocity * to_level
                track.ground_velocity = np.array([velocity.real, velocity.imag])
                track.time_to_closest, track.closest_distance = thing.approach(boat)
            else:
                track.map_id = 0
        return replace(passage, pose=boat, map=view)
