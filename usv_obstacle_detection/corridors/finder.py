"""The facade over the camera's stage and the fusion stage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from usv_obstacle_detection.boats.feed import DetectionFeed
from usv_obstacle_detection.core.boxes import check_boxes
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.scene import SeaEdge
from usv_obstacle_detection.corridors import in_image
from usv_obstacle_detection.corridors.fusion import Fusion
from usv_obstacle_detection.corridors.passage import Passage, Status
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.geometry.attitude import ImuHistory
from usv_obstacle_detection.geometry.bow import BowWatch
from usv_obstacle_detection.geometry.camera_stage import CameraStage, View
from usv_obstacle_detection.geometry.lens import Lens, choose_lens
from usv_obstacle_detection.settings import (
    AttitudeSettings,
    BoatSettings,
    CorridorSettings,
    FinderSettings,
    OpticsSettings,
)

CAMERA_PARTS = OpticsSettings, AttitudeSettings, BoatSettings


class CorridorFinder:
    """Feed it camera_info, IMU and detections as they come, and call it for each frame.

    Stamps are in seconds. `now` is any steady clock; it defaults to the stamp.
    """

    def __init__(self, settings: FinderSettings | None = None) -> None:
        self.settings = settings = settings or FinderSettings()
        self.imu, self._bow = ImuHistory(), BowWatch()
        self._camera = CameraStage(self.imu, *map(settings.select, CAMERA_PARTS))
        self._feed = DetectionFeed(settings.select(BoatSettings))
        self._fusion = Fusion(settings.select(CorridorSettings))
        self._info: Any = None

    def configure(self, settings: FinderSettings) -> None:
        """Change the settings. Tracks, the IMU's history and the detections all stay."""
        self._camera.configure(*map(settings.select, CAMERA_PARTS))
        self._feed.settings = settings.select(BoatSettings)
        self.settings, self._fusion.settings = settings, settings.select(CorridorSettings)

    def set_camera_info(self, info: Any) -> None:
        self._info = info

    def add_imu(self, stamp: float, xyzw: Sequence[float]) -> None:
        self.imu.add(stamp, xyzw)

    def add_detections(self, stamp: float, found: Detections, now: float | None = None) -> None:
        self._feed.add(stamp, found, stamp if now is None else now)

    def __call__(
        self,
        stamp: float,
        edge: SeaEdge,
        obstacles: Detections | ArrayLike,
        now: float | None = None,
    ) -> Passage:
        """The answer for the frame with this sea edge and these obstacles, or their bare xyxy."""
        if edge.blind:
            return Passage(Status.UNKNOWN, edge.reason)
        now, size = stamp if now is None else now, (edge.width, edge.height)
        try:
            view = self._camera.add_view(stamp, now, *self.turn_upright(edge))
        except InputError as error:
            view = self._camera.add_view(
                stamp, now, edge.rotate_180() if edge.upside_down else edge, str(error)
            )
        try:
            people, age = self._feed.take(stamp, now, size)
            obstacles = obstacles if isinstance(obstacles, Detections) else Detections.of(obstacles)
            check_boxes(obstacles.xyxy, "obstacles")
        except InputError as error:
            return Passage(Status.UNKNOWN, str(error))
        if not edge.upside_down:
            return self._find(view, obstacles, people, age)
        return self._find(
            view, obstacles.rotate_180(*size), people.rotate_180(*size), age
        ).rotate_180(*size)

    def turn_upright(self, edge: SeaEdge) -> tuple[SeaEdge, Lens]:
        """The edge and the lens of the upright picture. Raises InputError if there is no lens."""
        lens = choose_lens(self._info, edge.width, edge.height, self.settings)
        return (edge.rotate_180(), lens.rotate_180()) if edge.upside_down else (edge, lens)

    def _find(self, view: View, obstacles: Detections, people: Detections, age: float) -> Passage:
        look, ranger = self._camera.look(obstacles, people, self._feed.stamp, age), view.ranger
        sources = {"sea_edge": 0.0, "obstacles": 0.0} | (
            {"detections": age} if self._feed.heard else {}
        )
        if ranger:
            source = ranger.attitude.source
            sources[source] = self.imu.gap(view.stamp) if source == "imu" else 0.0
        if look.observation and ranger:
            passage, reach = (
                self._fusion(look.observation),
                min(self.settings.look_ahead, ranger.range_max),
            )
            corridors = [in_image.add_columns(c, ranger, reach) for c in passage.corridors]
            passage, reason = replace(passage, corridors=corridors, ranger=ranger), ""
            if reach < self.settings.look_ahead:
                reason = f"with attitude from the {source}, ranges hold to {reach:.1f} m only"
                reason += ", short of look_ahead"
        else:
            corridors = in_image.find_image_corridors(
                view.edge, look.blocked_xyxy, self.settings.clear_row
            )
            corridors = (
                [in_image.add_bearings(c, ranger) for c in corridors] if ranger else corridors
            )
            passage, reason = (
                Passage(Status.IMAGE_ONLY, corridors=corridors),
                f"no metres: {view.missing}",
            )
        notes = filter(None, [reason, self._bow.hint(self._camera.time, view.edge, obstacles.xyxy)])
        return replace(
            passage, reason="; ".join(notes), sources=sources, hidden_boats=look.hidden_boats
        )
