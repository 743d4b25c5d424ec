"""The stage that each camera has: from its sea edge, boxes and persons to an Observation."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from usv_obstacle_detection.boats.boat_model import BoatModel, HiddenBoats
from usv_obstacle_detection.boats.feed import Report
from usv_obstacle_detection.boats.hidden import infer_hidden_boats
from usv_obstacle_detection.core.boxes import box_intersections, box_iou
from usv_obstacle_detection.core.detections import BOAT, OBSTACLE_CLASS, PERSON, Detections
from usv_obstacle_detection.core.scene import SeaEdge
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.geometry.attitude import AttitudeEstimator
from usv_obstacle_detection.geometry.frames import wrap_angle
from usv_obstacle_detection.geometry.lens import Lens
from usv_obstacle_detection.geometry.motion import Motion
from usv_obstacle_detection.geometry.observation import Errors, Observation, Sectors
from usv_obstacle_detection.geometry.projection import find_notches, project_boxes, project_edge
from usv_obstacle_detection.geometry.ranging import Ranger
from usv_obstacle_detection.settings import AttitudeSettings, CameraPartSettings, OpticsSettings

CLOSING_SPEED = 2.0  # m/s at which an aged detection is taken to come nearer
VIEWS = 90  # frames remembered, for detections that come late
SURE_PERSON, SURE_BOAT = 0.6, 0.8  # scores from which our own get a hidden boat, and replace one
SAME_THING = 0.3  # overlap at which another detector's box is one of ours
FIRST_STEP, LONGEST_STEP = 0.1, 0.5  # seconds that one frame stands for


class View(NamedTuple):
    """One upright frame, with its geometry as far as that is known."""

    stamp: float
    edge: SeaEdge
    ranger: Ranger | None

    @property
    def heading(self) -> float | None:
        return self.ranger.attitude.heading if self.ranger and self.ranger.height else None


class Look(NamedTuple):
    """An Observation, and what only the picture can tell."""

    observation: Observation | None  # None without metres
    ranger: Ranger | None
    hidden_boats: HiddenBoats
    blocked_xyxy: np.ndarray


class CameraStage:
    """All pixels are those of the upright picture."""

    def __init__(self, motion: Motion, settings: CameraPartSettings) -> None:
        self._motion, self._views = motion, deque[View](maxlen=VIEWS)
        self.estimator = AttitudeEstimator(settings.select(AttitudeSettings))
        self.time, self._epoch, self._now = 0.0, 0, 0.0
        self._model_path: str | None = None
        self.configure(settings)

    def configure(self, settings: CameraPartSettings) -> None:
        if settings.boat_model != self._model_path:
            self._model, self._model_path = BoatModel.load(settings.boat_model), settings.boat_model
        self._optics, self._confidence = settings.select(OpticsSettings), settings.confidence
        self.estimator.configure(settings.select(AttitudeSettings))

    def __call__(
        self,
        stamp: float,
        now: float,
        edge: SeaEdge,
        lens: Lens | None,
        obstacles: Detections,
        reports: list[Report],
    ) -> Look:
        """Raises InputError if the picture contradicts all that is known of the attitude."""
        view = self._add_view(stamp, now, edge, lens)
        ranger = view.ranger if self._optics.camera_height else None
        hidden, blocked, keep_out, extra = [], [obstacles.xyxy], [], []
        sure = obstacles.scores >= np.where(obstacles.classes == PERSON, SURE_PERSON, SURE_BOAT)
        own = obstacles[sure & ((obstacles.classes == PERSON) | (obstacles.classes == BOAT))]
        for report in [Report(stamp, own)] * bool(len(own.persons)) + reports:
            if not len(report.boxes):
                continue
            # Detections are judged in the view that they were made in.
            origin = min(
                reversed(self._views), key=lambda v: abs(v.stamp - (report.stamp or stamp))
            )
            turn = (
                None
                if origin.heading is None or view.heading is None
                else view.heading - origin.heading
            )
            boats, others = infer_hidden_boats(
                report, origin.edge, self._model, self._confidence, turn is None
            )
            others = others[:0] if report.boxes is own else others
            guessed = Detections.join(Detections.of(boats.keep_out_xyxy, 1, BOAT), others)
            hidden.append(boats)
            blocked.append(guessed.xyxy)
            if ranger:
                project = partial(
                    _project_aged, origin.edge, origin.ranger or ranger, report.age, turn or 0
                )
                obstacles, unboxed = _share_names(obstacles, others)
                # A hidden boat is tracked only where the segmentation has no box of its own for it.
                unseen = boats.xyxy[~box_intersections(boats.xyxy, obstacles.xyxy).any(axis=1)]
                # A carrier that is one of our own boxes is ranged as that, by its true waterline.
                ours = (box_iou(boats.xyxy, own.boats) > 0.99).any(axis=1)
                keep_out.append(project(guessed[np.append(~ours, np.ones(len(others), bool))]))
                extra.append(project(Detections.join(Detections.of(unseen, 1, BOAT), unboxed)))
        observation = None
        if ranger:
            things = Sectors.join(project_boxes(obstacles, ranger), *extra)
            tilt = ranger.attitude
            afloat = np.zeros(len(things.best), bool)
            afloat[: len(obstacles)] = ~find_notches(obstacles.xyxy, edge)
            errors = Errors(ranger.pixel_error, tilt.deviation, ranger.heave, ranger.height)
            when, water = (stamp, self.time, self._epoch, tilt.heading), project_edge(edge, ranger)
            observation = Observation(
                *when,
                water,
                things,
                afloat,
                keep_out,
                ranger.range_max,
                errors,
                complex(self._optics.camera_x, self._optics.camera_y),
            )
        return Look(observation, view.ranger, HiddenBoats.join(*hidden), np.concatenate(blocked))

    def _add_view(self, stamp: float, now: float, edge: SeaEdge, lens: Lens | None) -> View:
        step, optics = FIRST_STEP, self._optics
        if self._views:
            last = self._views[-1]
            step = stamp - last.stamp if stamp > last.stamp else max(now - self._now, 1e-3)
            if stamp < last.stamp or (edge.width, edge.height) != (
                last.edge.width,
                last.edge.height,
            ):
                self._views.clear()
                self._epoch += 1
        self.time, self._now = self.time + step, now
        self._views.append(View(stamp, edge, None))
        if lens:
            reading = self.estimator.read_imu(self._motion, stamp)
            try:
                tilt = self.estimator(
                    edge, lens, optics.camera_height or 1, reading, min(step, LONGEST_STEP)
                )
                self._views[-1] = View(
                    stamp, edge, Ranger(lens, tilt, optics.camera_height, optics.heave)
                )
            except InputError:
                if optics.camera_height:  # without metres, only the bearings are lost
                    raise
        return self._views[-1]


def _project_aged(
    edge: SeaEdge, ranger: Ranger, age: float, turn: float, boxes: Detections
) -> Sectors:
    inside = replace(boxes, xyxy=boxes.xyxy.clip(0, [edge.width, edge.height] * 2))
    then = project_boxes(inside, ranger)
    near, best = (
        np.maximum(ranges - CLOSING_SPEED * age, ranges / 2) for ranges in (then.near, then.best)
    )
    return then._replace(spans=then.spans - wrap_angle(np.array(turn)), near=near, best=best)


def _share_names(obstacles: Detections, others: Detections) -> tuple[Detections, Detections]:
    """Our boxes with another detector's names where they had none, and its boxes that we lack."""
    if not len(others) or not len(obstacles):
        return obstacles, others
    overlap = box_iou(obstacles.xyxy, others.xyxy)
    twins, same = others[overlap.argmax(axis=1)], overlap.max(axis=1) > SAME_THING
    classes = np.where(
        same & (obstacles.classes == OBSTACLE_CLASS), twins.classes, obstacles.classes
    )
    colours = np.where(same & (obstacles.colours == ""), twins.colours, obstacles.colours)
    return replace(obstacles, classes=classes, colours=colours), others[
        overlap.max(axis=0) <= SAME_THING
    ]
