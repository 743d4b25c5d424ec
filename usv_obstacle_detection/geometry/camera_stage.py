"""The stage that each camera has: from its sea edge, boxes and persons to an Observation."""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from usv_obstacle_detection.boats.boat_model import BoatModel, HiddenBoats
from usv_obstacle_detection.boats.hidden import infer_hidden_boats
from usv_obstacle_detection.core.boxes import box_intersections
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.scene import SeaEdge
from usv_obstacle_detection.geometry import attitude
from usv_obstacle_detection.geometry.attitude import ImuHistory
from usv_obstacle_detection.geometry.frames import wrap_angle
from usv_obstacle_detection.geometry.lens import Lens
from usv_obstacle_detection.geometry.observation import Errors, Observation, Sectors
from usv_obstacle_detection.geometry.projection import find_notches, project_boxes, project_edge
from usv_obstacle_detection.geometry.ranging import Ranger
from usv_obstacle_detection.settings import AttitudeSettings, BoatSettings, OpticsSettings

CLOSING_SPEED = 2.0  # m/s at which an aged detection is taken to come nearer
VIEWS = 90  # frames remembered, for detections that come late


class View(NamedTuple):
    """One upright frame, with its geometry as far as that is known."""

    stamp: float
    edge: SeaEdge
    ranger: Ranger | None
    missing: str  # what keeps it from having metres

    @property
    def heading(self) -> float | None:
        return self.ranger.attitude.heading if self.ranger and not self.missing else None


class Look(NamedTuple):
    """An Observation, and what only the picture can tell."""

    observation: Observation | None  # None without metres
    hidden_boats: HiddenBoats
    blocked_xyxy: np.ndarray


class CameraStage:
    """All pixels are those of the upright picture."""

    def __init__(self, imu: ImuHistory, *settings: Any) -> None:
        self._imu, self._views = imu, deque[View](maxlen=VIEWS)
        self.time, self.epoch, self._now = 0.0, 0, 0.0
        self.configure(*settings)

    def configure(
        self, optics: OpticsSettings, mounting: AttitudeSettings, boats: BoatSettings
    ) -> None:
        self._model, self._confidence = BoatModel.load(boats.boat_model), boats.confidence
        self._optics, self._mounting = optics, mounting

    def add_view(self, stamp: float, now: float, edge: SeaEdge, lens: Lens | str) -> View:
        """`lens` may be the reason why there is none."""
        if self._views:
            last = self._views[-1]
            self.time += stamp - last.stamp if stamp > last.stamp else max(now - self._now, 1e-3)
            if stamp < last.stamp or (edge.width, edge.height) != (
                last.edge.width,
                last.edge.height,
            ):
                self._views.clear()
                self.epoch += 1
        self._now, ranger = now, None
        missing = [] if self._optics.camera_height else ["camera_height is not set"]
        if isinstance(lens, str):
            missing.append(lens)
        else:
            tilt = (
                attitude.from_imu(self._imu, stamp, self._mounting)
                or attitude.from_horizon(edge, lens, self._mounting)
                or attitude.as_mounted(self._mounting)
            )
            ranger = Ranger(lens, tilt, self._optics.camera_height, self._optics.heave)
        self._views.append(View(stamp, edge, ranger, "; ".join(missing)))
        return self._views[-1]

    def look(
        self, obstacles: Detections, people: Detections, people_stamp: float, age: float
    ) -> Look:
        """At the last view. `people` are judged in the view that they were detected in."""
        view, xyxy = self._views[-1], obstacles.xyxy
        stamp = people_stamp or view.stamp
        origin = min(reversed(self._views), key=lambda earlier: abs(earlier.stamp - stamp))
        turn = (
            None
            if origin.heading is None or view.heading is None
            else view.heading - origin.heading
        )
        hidden, boats = infer_hidden_boats(
            people, origin.edge, self._model, self._confidence, age, turn is None
        )
        keep_out = np.vstack([hidden.keep_out_xyxy, boats])
        if (ranger := view.ranger) is None or view.missing:
            return Look(None, hidden, np.vstack([xyxy, keep_out]))

        def project_aged(boxes: np.ndarray) -> Sectors:
            inside = boxes.clip(0, [view.edge.width, view.edge.height] * 2)
            spans, near, best = project_boxes(inside, origin.edge, origin.ranger or ranger)
            nearer = np.maximum(near - CLOSING_SPEED * age, near / 2)
            return Sectors(spans - wrap_angle(np.array(turn or 0)), nearer, best)

        things = project_boxes(xyxy, view.edge, ranger)
        blocked = things.pick(~find_notches(xyxy, view.edge))
        if len(keep_out):
            # A hidden boat is tracked only where the segmentation has no box of its own for it.
            unboxed = hidden.xyxy[~box_intersections(hidden.xyxy, xyxy).any(axis=1)]
            things = Sectors.join(things, project_aged(unboxed))
            blocked = Sectors.join(blocked, project_aged(keep_out))
        tilt, water = ranger.attitude, project_edge(view.edge, ranger)
        tilt_error = tilt.error / 2 + tilt.pitch_error + tilt.roll_error / 3
        errors = Errors(ranger.pixel_error, tilt_error, ranger.heave, ranger.height)
        when = view.stamp, self.time, self.epoch, tilt.heading
        return Look(
            Observation(*when, water, things, blocked, ranger.range_max, errors), hidden, xyxy
        )
