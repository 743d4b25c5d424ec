"""How the camera is tilted: by the IMU, else by the horizon, else as it is mounted."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from usv_obstacle_detection.core.scene import EdgeEnd, SeaEdge
from usv_obstacle_detection.geometry.frames import BODY_FROM_OPTICAL, rotation
from usv_obstacle_detection.geometry.lens import Lens
from usv_obstacle_detection.settings import AttitudeSettings

IMU_MEMORY = 4000  # samples
IMU_GAP = 0.25  # seconds; an IMU that is farther from the frame is not used
RATE_SPAN = 0.03  # seconds each way over which turning rates are taken
USUAL_RATE = np.radians(12)  # a second; what `range_max` allows for
HORIZON_ERROR = np.radians(0.7)  # haze and a shore too low to see both lower the horizon
HORIZON_SHARE = 0.3  # of the columns that must show it
HORIZON_STRAIGHT = 0.006  # how far they may stray from one plane, in picture widths
HORIZON_TILT = np.radians(45)  # from the mounting, at most


@dataclass(frozen=True)
class Attitude:
    """Errors are bounds, in radians."""

    source: str  # "imu", "horizon" or "mounting"
    level_from_optical: np.ndarray
    error: float  # in every direction
    roll_error: float = 0.0  # besides that
    pitch_error: float = 0.0
    usual_error: float = 0.0  # straight ahead, steady from frame to frame
    heading: float | None = None  # of the level frame in the world, where an IMU gives it


class ImuHistory:
    """Recent orientations, interpolated to any stamp among them."""

    def __init__(self) -> None:
        self._stamps: list[float] = []
        self._quaternions: list[Sequence[float]] = []

    def add(self, stamp: float, xyzw: Sequence[float]) -> None:
        if not 0.25 < sum(part * part for part in xyzw) < 4:  # zeros or NaN: no orientation
            return
        if self._stamps and stamp <= self._stamps[-1]:
            if stamp > self._stamps[-1] - 1:
                return  # repeated, or out of order
            del self._stamps[:], self._quaternions[:]  # time has jumped back
        self._stamps.append(stamp)
        self._quaternions.append(xyzw)
        if len(self._stamps) > 2 * IMU_MEMORY:
            del self._stamps[:IMU_MEMORY], self._quaternions[:IMU_MEMORY]

    def gap(self, stamp: float) -> float:
        """Seconds to the nearest sample."""
        index = bisect.bisect(self._stamps, stamp)
        return min(
            (abs(s - stamp) for s in self._stamps[max(0, index - 1) : index + 1]), default=np.inf
        )

    def span(self, stamp: float) -> tuple[float, float]:
        """Two stamps near this one, inside the samples, to take rates between."""
        last = max(min(stamp + RATE_SPAN, self._stamps[-1]), self._stamps[0])
        return max(last - 2 * RATE_SPAN, self._stamps[0]), last

    def overrun(self, stamp: float) -> float:
        """Seconds by which the stamp lies outside the samples."""
        return max(0.0, stamp - self._stamps[-1], self._stamps[0] - stamp)

    def at(self, stamp: float) -> Rotation:
        after = min(bisect.bisect(self._stamps, stamp), len(self._stamps) - 1)
        before = max(0, after - 1)
        first, second = np.array(self._quaternions[before]), np.array(self._quaternions[after])
        share = np.interp(stamp, [self._stamps[before], self._stamps[after]], [0, 1])
        return Rotation.from_quat(first + share * (np.copysign(1, first @ second) * second - first))


def mounting(settings: AttitudeSettings) -> np.ndarray:
    """The boat's frame from the optical one."""
    degrees = [settings.camera_roll, settings.camera_pitch, settings.camera_yaw]
    return rotation(*np.radians(degrees)) @ BODY_FROM_OPTICAL


def as_mounted(settings: AttitudeSettings) -> Attitude:
    roll, pitch = np.radians([settings.wave_roll, settings.wave_pitch])
    error = np.radians(settings.imu_error)
    return Attitude("mounting", mounting(settings), error, roll, pitch, error + pitch)


def boat_angles(imu: ImuHistory, stamp: float, settings: AttitudeSettings) -> np.ndarray:
    """The boat's roll, pitch and yaw."""
    degrees = [settings.imu_roll, settings.imu_pitch, settings.imu_yaw]
    return (imu.at(stamp) * Rotation.from_euler("xyz", degrees, degrees=True).inv()).as_euler("xyz")


def from_imu(imu: ImuHistory, stamp: float, settings: AttitudeSettings) -> Attitude | None:
    if imu.gap(stamp) > IMU_GAP:
        return None
    first, last = imu.span(stamp)
    now, before, after = (boat_angles(imu, time, settings) for time in (stamp, first, last))
    rates = np.abs(after - before)[:2] / (last - first) if last > first else np.full(2, USUAL_RATE)
    # Past its last sample, the IMU cannot show a roll that has only just begun.
    late = rates * settings.stamp_error + (rates + USUAL_RATE) * imu.overrun(stamp)
    error = np.radians(settings.imu_error)
    usual = error + USUAL_RATE * settings.stamp_error
    matrix = rotation(now[0], now[1]) @ mounting(settings)
    return Attitude("imu", matrix, error, late[0], late[1], usual, now[2])


def fit_horizon(edge: SeaEdge, lens: Lens) -> np.ndarray | None:
    """The optical frame's unit vector to the zenith, where enough true horizon shows."""
    columns = np.linspace(0, edge.width - 1, 128).astype(int)
    columns = columns[edge.ends[columns] == EdgeEnd.HORIZON]
    if len(columns) < HORIZON_SHARE * 128:
        return None
    rays = lens.rays(np.column_stack([columns + 0.5, edge.rows[columns]]))
    # Rays to the horizon lie in one plane, whatever the lens: on z = 1 they make a straight line.
    ahead = rays[rays[:, 2] > 0.2]
    if len(ahead) < 2:
        return None
    dx, dy, x, y = cv2.fitLine(
        (ahead[:, :2] / ahead[:, 2:]).astype(np.float32), cv2.DIST_L1, 0, 1e-4, 1e-4
    ).ravel()
    up = np.cross([x, y, 1], [dx, dy, 0]).astype(float)
    up /= np.copysign(np.linalg.norm(up), -up[1])
    straight = np.abs(rays @ up) < HORIZON_STRAIGHT * edge.width / lens.focal[0]
    if straight.sum() < max(HORIZON_SHARE * 128, 0.8 * len(rays)):
        return None
    up_fitted = np.linalg.svd(rays[straight], full_matrices=False)[2][2]
    return up_fitted * np.sign(up_fitted @ up)


def to_tilt(up: np.ndarray) -> tuple[float, float]:
    """The roll and pitch of a body that sees the zenith in this direction of its own."""
    return float(np.arctan2(up[1], up[2])), float(-np.arcsin(np.clip(up[0], -1, 1)))


def from_horizon(edge: SeaEdge, lens: Lens, settings: AttitudeSettings) -> Attitude | None:
    up = fit_horizon(edge, lens)
    boat_from_optical = mounting(settings)
    if up is None or (boat_from_optical @ up)[2] < np.cos(HORIZON_TILT):
        return None
    matrix = rotation(*to_tilt(boat_from_optical @ up)) @ boat_from_optical
    return Attitude("horizon", matrix, HORIZON_ERROR, usual_error=HORIZON_ERROR)
