"""One camera as a source: its lens, mounting and detectors, and its way in and out of pixels."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from usv_obstacle_detection.boats.feed import DetectionFeed
from usv_obstacle_detection.core.boxes import check_boxes
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.scene import SeaEdge
from usv_obstacle_detection.corridors import in_image
from usv_obstacle_detection.corridors.passage import LevelFrame, Passage, Status
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.geometry.bow import BowWatch
from usv_obstacle_detection.geometry.camera_stage import CameraStage, Look
from usv_obstacle_detection.geometry.lens import LensChooser
from usv_obstacle_detection.geometry.motion import Motion
from usv_obstacle_detection.geometry.observation import Observation
from usv_obstacle_detection.geometry.tf_tree import find_mountings
from usv_obstacle_detection.settings import (
    BoatSettings,
    CameraPartSettings,
)

NO_COLUMNS = "no run of columns is free up to clear_row"
NOT_TURNED = (
    "TF has the camera upside down, but the detector took it for upright; "
    "if this lasts, give it the same base_frame, or set upside_down"
)


class Sight(NamedTuple):
    """What one frame gave. `passage` is the whole answer where there is no observation."""

    observation: Observation | None
    passage: Passage


class CameraSource:
    def __init__(self, settings: CameraPartSettings, motion: Motion) -> None:
        self._motion = motion
        self.lenses = LensChooser()
        self._bow = BowWatch()
        self.feed = DetectionFeed(settings.select(BoatSettings))
        self._stage = CameraStage(motion, settings)
        self._typed = self._settings = settings
        self._from_tf: dict[str, float] = {}
        self.boat_from_level = np.eye(3)  # by the last frame with metres

    def configure(self, settings: CameraPartSettings) -> None:
        self._stage.configure(settings)
        self.feed.settings = settings.select(BoatSettings)
        self._typed, self._settings, self._from_tf = settings, settings, {}

    def __call__(
        self,
        stamp: float,
        now: float,
        edge: SeaEdge,
        obstacles: Detections | ArrayLike,
        frame_id: str,
        clear_row: float,
    ) -> Sight:
        if edge.blind or edge.reason:
            return Sight(None, Passage(Status.UNKNOWN, edge.reason))
        size, turn = (edge.width, edge.height), edge.upside_down
        if not turn and self._motion.tf.is_upside_down(self._typed.base_frame, frame_id):
            return Sight(None, Passage(Status.UNKNOWN, NOT_TURNED))
        try:
            self._mount(frame_id)
            lens, problem = self.lenses(*size, self._settings)
            reports = self.feed.take(stamp, now, size)
            obstacles = obstacles if isinstance(obstacles, Detections) else Detections.of(obstacles)
            check_boxes(obstacles.xyxy, "obstacles")
            if turn:
                edge = edge.rotate_180()
                lens = lens and lens.rotate_180()
                obstacles = obstacles.rotate_180(*size)
                reports = [
                    report._replace(boxes=report.boxes.rotate_180(*size)) for report in reports
                ]
            look = self._stage(stamp, now, edge, lens, obstacles, reports)
        except InputError as error:
            return Sight(None, Passage(Status.UNKNOWN, str(error)))
        passage = self._describe(look, edge, problem, clear_row)
        sources = {"sea_edge": 0.0, "obstacles": 0.0} | (
            {"detections": reports[-1].age} if reports else {}
        )
        if look.ranger:
            source = look.ranger.attitude.source
            sources[source] = self._motion.imu.gap(stamp) if source == "imu" else 0.0
        hint = self._bow.hint(self._stage.time, edge, obstacles.xyxy)
        passage = replace(
            passage, reason="; ".join(filter(None, [passage.reason, hint])), sources=sources
        )
        passage = passage.rotate_180(*size) if turn else passage
        if (
            passage.ranger
            and passage.level_frame
            and not self._motion.tf.look_up_camera(self._typed.base_frame, frame_id)
        ):
            matrix = passage.ranger.attitude.level_from_optical.T
            passage = replace(
                passage, level_frame=LevelFrame(frame_id or "camera", (0, 0, 0), matrix)
            )
        return Sight(look.observation, passage)

    def _mount(self, frame_id: str) -> None:
        found = find_mountings(self._motion.tf, frame_id, self._motion.imu_frame, self._typed)
        if found != self._from_tf:
            try:
                settings = self._typed.update(found)
            except InputError as error:
                raise InputError(f"by TF, {error}") from error
            self._stage.configure(settings)
            self._settings, self._from_tf = settings, found

    def _describe(self, look: Look, edge: SeaEdge, problem: str, clear_row: float) -> Passage:
        settings, ranger, hidden = self._settings, look.ranger, look.hidden_boats
        if look.observation and ranger:
            self.boat_from_level = (
                self._stage.estimator.boat_from_optical @ ranger.attitude.level_from_optical.T
            )
            xyz = (
                settings.camera_x,
                settings.camera_y,
                settings.camera_height - settings.base_height,
            )
            reason = "; ".join(filter(None, [problem, ranger.attitude.note]))
            return Passage(
                Status.METRIC,
                reason,
                hidden_boats=hidden,
                ranger=ranger,
                level_frame=LevelFrame(settings.base_frame, xyz, self.boat_from_level),
            )
        corridors = in_image.find_image_corridors(edge, look.blocked_xyxy, clear_row)
        corridors = [in_image.add_bearings(c, ranger) for c in corridors] if ranger else corridors
        no_height = (
            "TF puts the lens at or below the water; set base_height"
            if self._from_tf.get("camera_height") == 0
            else "camera_height is not set"
        )
        missing = "; ".join(filter(None, ["" if settings.camera_height else no_height, problem]))
        reason = f"{NO_COLUMNS}; " * (not corridors) + f"no metres: {missing}"
        return Passage(Status.IMAGE_ONLY, reason, corridors=corridors, hidden_boats=hidden)
