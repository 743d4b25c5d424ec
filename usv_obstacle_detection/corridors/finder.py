"""The facade over the cameras' stages and the fusion stage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.scene import SeaEdge
from usv_obstacle_detection.corridors import in_image
from usv_obstacle_detection.corridors.camera_source import CameraSource, Sight
from usv_obstacle_detection.corridors.fusion import Fusion
from usv_obstacle_detection.corridors.merging import merge_observations
from usv_obstacle_detection.corridors.passage import LevelFrame, Passage, Status
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.geometry.motion import Motion
from usv_obstacle_detection.geometry.observation import ALL_ROUND, CIRCLE, Observation
from usv_obstacle_detection.settings import CorridorSettings, FinderSettings

AHEAD = np.radians(22.5)  # to each side; owed even by a camera that has never been heard
SAME_MOMENT = 0.01  # seconds within which two cameras' frames belong to one answer


class _Latest(NamedTuple):
    sight: Sight
    stamp: float
    now: float
    fused: bool = False


class CorridorFinder:
    """Feed it camera_info, IMU, odometry, TF and detections as they come; call it for each frame.

    Stamps are in seconds. `now` is any steady clock; it defaults to the stamp. With several
    `cameras`, `observe` each one's frames, and `answer` whenever that says so.
    """

    def __init__(self, settings: FinderSettings | None = None) -> None:
        settings = settings or FinderSettings()
        self.motion = Motion()
        self._sources = dict[str, CameraSource]()
        self._latest = dict[str, _Latest]()
        self._fusion = Fusion(settings.select(CorridorSettings), self.motion.odometry)
        self.map = self._fusion.map
        self._watched = np.zeros(CIRCLE, bool)
        self._stamp = self._now = self._time = 0.0
        self._epoch = 0
        self.configure(settings)

    def configure(self, settings: FinderSettings) -> None:
        """Change the settings. Tracks, the map, the IMU's history and the detections all stay."""
        settings.check_cameras()
        parts = {name: settings.select_camera(name) for name in settings.camera_names}
        # All are made anew first, so that a bad file raises before anything has changed.
        sources = {name: CameraSource(part, self.motion) for name, part in parts.items()}
        for name in parts.keys() & self._sources.keys():
            sources[name] = self._sources[name]
            sources[name].configure(parts[name])
        self._latest = {name: latest for name, latest in self._latest.items() if name in sources}
        self.settings = settings
        self._sources = sources
        self._fusion.settings = settings.select(CorridorSettings)

    def _get_source(self, camera: str) -> CameraSource:
        if camera not in self._sources:
            raise InputError(f"no camera {camera!r}; the cameras are {list(self._sources)}")
        return self._sources[camera]

    def set_camera_info(self, info: Any, camera: str = "") -> None:
        self._get_source(camera).lenses.info = info

    def add_imu(self, stamp: float, xyzw: Sequence[float], frame_id: str = "") -> None:
        self.motion.imu_frame = frame_id
        self.motion.imu.add(stamp, xyzw)

    def add_odometry(
        self,
        stamp: float,
        xyz: Sequence[float],
        xyzw: Sequence[float],
        frame_id: str = "odom",
        child_frame_id: str = "",
    ) -> None:
        base = self.settings.base_frame
        mounting = (
            self.motion.tf.look_up(base, child_frame_id)
            if child_frame_id not in ("", base)
            else None
        )
        self.motion.add_odometry(stamp, xyz, xyzw, frame_id, mounting)

    def add_transform(
        self, parent: str, child: str, xyz: Sequence[float], xyzw: Sequence[float]
    ) -> None:
        self.motion.tf.add(parent, child, xyz, xyzw)

    def add_detections(
        self,
        stamp: float,
        found: Detections,
        now: float | None = None,
        several: bool = False,
        camera: str = "",
    ) -> None:
        """`several` says that more than one detector sends these."""
        feed = self._get_source(camera).feed
        feed.several |= several
        feed.add(stamp, found, stamp if now is None else now)

    def __call__(
        self,
        stamp: float,
        edge: SeaEdge,
        obstacles: Detections | ArrayLike,
        now: float | None = None,
        frame_id: str = "",
        camera: str = "",
    ) -> Passage:
        """The answer for the frame with this sea edge and these obstacles, or their bare xyxy."""
        self.observe(stamp, edge, obstacles, now, frame_id, camera)
        return self.answer(stamp if now is None else now)

    def observe(
        self,
        stamp: float,
        edge: SeaEdge,
        obstacles: Detections | ArrayLike,
        now: float | None = None,
        frame_id: str = "",
        camera: str = "",
    ) -> bool:
        """Take a frame in. True if an answer is due: all live cameras have spoken, or one twice."""
        now = stamp if now is None else now
        again = camera in self._latest and not self._latest[camera].fused
        sight = self._get_source(camera)(
            stamp, now, edge, obstacles, frame_id, self.settings.clear_row
        )
        self._latest[camera] = _Latest(sight, stamp, now)
        waits = any(
            latest.fused and latest.stamp < stamp - SAME_MOMENT and self._is_live(latest, now)
            for latest in self._latest.values()
        )
        return again or not (waits or (not self._time and len(self._latest) < len(self._sources)))

    def get_view(self, camera: str) -> Passage:
        """What one camera alone made of its last frame: its hidden boats, sources and reason."""
        return self._latest[camera].sight.passage

    def _is_live(self, latest: _Latest, now: float) -> bool:
        return abs(now - latest.now) <= self.settings.camera_timeout

    def answer(self, now: float) -> Passage:
        latest = self._latest
        self._latest = {n: one._replace(fused=True) for n, one in self._latest.items()}
        if self.settings.cameras:
            return self._answer_for_all(latest, now)
        observation, own = latest[""].sight
        if observation is None or own.ranger is None:
            return own
        passage = self._fusion(observation)
        corridors = in_image.add_columns(passage.corridors, own.ranger, self.settings.look_ahead)
        reason = "; ".join(filter(None, [passage.reason, own.reason]))
        return replace(
            passage,
            reason=reason,
            corridors=corridors,
            sources=own.sources,
            hidden_boats=own.hidden_boats,
            ranger=own.ranger,
            level_frame=own.level_frame,
        )

    def _answer_for_all(self, latest: dict[str, _Latest], now: float) -> Passage:
        observations: dict[bool, list[Observation]] = {False: [], True: []}
        notes, tilts, sources = [], [], dict[str, float]()
        for name in self._sources:
            if name not in latest or not self._is_live(latest[name], now):
                notes.append(f"camera {name} is silent, so its sector is unknown")
                continue
            observation, own = latest[name].sight
            if own.reason:
                notes.append(
                    f"camera {name}: {own.reason}"
                    + ("" if observation else ", so its sector is unknown")
                )
            if observation:
                observations[latest[name].fused].append(observation)
                sources |= {
                    f"{name}/{key}": age + now - latest[name].now
                    for key, age in own.sources.items()
                }
                tilts.append((observation.stamp, self._sources[name].boat_from_level))
        if not tilts:
            return Passage(Status.UNKNOWN, "; ".join(notes))
        stamp, tilt = max(tilts, key=lambda pair: pair[0])
        self._epoch += stamp < self._stamp - self.settings.camera_timeout
        self._time += stamp - self._stamp if stamp > self._stamp else max(now - self._now, 1e-3)
        self._stamp, self._now = stamp, now
        merged = merge_observations(
            observations[False], observations[True], self._time, self._epoch, self.motion.odometry
        )
        passage = self._fusion(merged)
        assert passage.scan is not None
        # While a camera is down, the beams that it used to see are still owed.
        all_there = len(tilts) == len(self._sources)
        self._watched = (
            (merged.water.seen > 0)
            | (self._watched & (not all_there))
            | ((np.abs(ALL_ROUND) < AHEAD) & (not all_there))
        )
        return replace(
            passage,
            reason="; ".join(filter(None, [passage.reason, *notes])),
            sources=sources,
            scan=replace(passage.scan, watched=self._watched),
            level_frame=LevelFrame(self.settings.base_frame, (0, 0, 0), tilt),
        )
