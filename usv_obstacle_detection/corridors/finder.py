"""The facade over the camera's stage and the fusion stage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from usv_obstacle_detection.boats.feed import DetectionFeed, Report
from usv_obstacle_detection.core.boxes import check_boxes
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.scene import SeaEdge
from usv_obstacle_detection.corridors import in_image
from usv_obstacle_detection.corridors.fusion import Fusion
from usv_obstacle_detection.corridors.passage import Passage, Status
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.geometry.bow import BowWatch
from usv_obstacle_detection.geometry.camera_stage import CameraStage
from usv_obstacle_detection.geometry.imu import ImuHistory
from usv_obstacle_detection.geometry.lens import Lens, LensChooser
from usv_obstacle_detection.settings import (
    AttitudeSettings,
    BoatSettings,
    CorridorSettings,
    FinderSettings,
    OpticsSettings,
)

NO_COLUMNS = "no run of columns is free up to clear_row"


def _select_camera_parts(
    settings: FinderSettings,
) -> tuple[OpticsSettings, AttitudeSettings, BoatSettings]:
    return (
        settings.select(OpticsSettings),
        settings.select(AttitudeSettings),
        settings.select(BoatSettings),
    )


class CorridorFinder:
    """Feed it camera_info, IMU and detections as they come, and call it for each frame.

    Stamps are in seconds. `now` is any steady clock; it defaults to the stamp.
    """

    def __init__(self, settings: FinderSettings | None = None) -> None:
        self.settings = settings = settings or FinderSettings()
        self.imu, self._bow, self._lenses = ImuHistory(), BowWatch(), LensChooser()
        self._camera = CameraStage(self.imu, *_select_camera_parts(settings))
        self._feed = DetectionFeed(settings.select(BoatSettings))
        self._fusion = Fusion(settings.select(CorridorSettings))

    def configure(self, settings: FinderSettings) -> None:
        """Change the settings. Tracks, the IMU's history and the detections all stay."""
        self._camera.configure(*_select_camera_parts(settings))
        self._feed.settings = settings.select(BoatSettings)
        self.settings, self._fusion.settings = settings, settings.select(CorridorSettings)

    def set_camera_info(self, info: Any) -> None:
        self._lenses.info = info

    def add_imu(self, stamp: float, xyzw: Sequence[float]) -> None:
        self.imu.add(stamp, xyzw)

    def add_detections(
        self, stamp: float, found: Detections, now: float | None = None, several: bool = False
    ) -> None:
        """`several` says that more than one detector sends these."""
        self._feed.several |= several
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
        lens, problem = self._lenses(*size, self.settings)
        try:
            reports = self._feed.take(stamp, now, size)
            obstacles = obstacles if isinstance(obstacles, Detections) else Detections.of(obstacles)
            check_boxes(obstacles.xyxy, "obstacles")
            if not edge.upside_down:
                return self._find(stamp, now, edge, lens, problem, obstacles, reports)
            reports = [report._replace(boxes=report.boxes.rotate_180(*size)) for report in reports]
            upright = (
                edge.rotate_180(),
                lens and lens.rotate_180(),
                problem,
                obstacles.rotate_180(*size),
            )
            return self._find(stamp, now, *upright, reports).rotate_180(*size)
        except InputError as error:
            return Passage(Status.UNKNOWN, str(error))

    def _find(
        self,
        stamp: float,
        now: float,
        edge: SeaEdge,
        lens: Lens | None,
        problem: str,
        obstacles: Detections,
        reports: list[Report],
    ) -> Passage:
        settings = self.settings
        observation, ranger, hidden, blocked = self._camera(
            stamp, now, edge, lens, obstacles, reports
        )
        sources = {"sea_edge": 0.0, "obstacles": 0.0} | (
            {"detections": reports[-1].age} if reports else {}
        )
        if ranger:
            sources[ranger.attitude.source] = (
                self.imu.gap(stamp) if ranger.attitude.source == "imu" else 0.0
            )
        if observation and ranger:
            passage = self._fusion(observation)
            corridors, notes = (
                in_image.add_columns(passage.corridors, ranger, settings.look_ahead),
                [passage.reason, problem, ranger.attitude.note],
            )
        else:
            corridors = in_image.find_image_corridors(edge, blocked, settings.clear_row)
            corridors = (
                [in_image.add_bearings(c, ranger) for c in corridors] if ranger else corridors
            )
            missing = filter(
                None, ["" if settings.camera_height else "camera_height is not set", problem]
            )
            passage, ranger = Passage(Status.IMAGE_ONLY), None
            notes = ["" if corridors else NO_COLUMNS, "no metres: " + "; ".join(missing)]
        reason = "; ".join(
            filter(None, [*notes, self._bow.hint(self._camera.time, edge, obstacles.xyxy)])
        )
        return replace(
            passage,
            reason=reason,
            sources=sources,
            corridors=corridors,
            hidden_boats=hidden,
            ranger=ranger,
        )
