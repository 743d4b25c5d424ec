"""How the camera is tilted: the IMU, the picture and the mounting, checked against each other."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from usv_obstacle_detection.core.scene import SeaEdge
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.geometry.frames import BODY_FROM_OPTICAL, rotation
from usv_obstacle_detection.geometry.horizon import STRAIGHT, Shoreline
from usv_obstacle_detection.geometry.imu import USUAL_RATE, ImuReading, read_imu
from usv_obstacle_detection.geometry.lens import Lens
from usv_obstacle_detection.geometry.motion import Motion
from usv_obstacle_detection.geometry.sea_state import MOUNTING_DEVIATION, TILT_SLACK, TiltRecord
from usv_obstacle_detection.settings import AttitudeSettings

HORIZON_ERROR = np.radians(0.7)  # haze and a shore too low to see both lower the horizon
OPEN_SEA = np.tan(np.radians(1.0))  # land lower than this counts as a horizon
# How far below the expected horizon sky may end. Lower down it is taken for a pale wall or fog.
SKY_DROP = np.tan(np.radians(14.0))
SKY_SLACK = np.tan(np.radians(4.0))  # likewise, beyond the swing, once the sea state is known
IMU_SLACK = np.tan(np.radians(0.8))  # of water above an IMU's horizon, beyond its error
MAX_TILT = np.radians(60)  # an IMU that gives more is mounted otherwise than its settings say
DISTRUST = 0.3, 3.0  # seconds of contradiction from which an IMU is set aside, and the most counted
FORGIVING = 0.1  # of those seconds, for each second of agreement
UNTURNED = Rotation.identity()
ROLLS = np.linspace(0, 1, 21)
CORNERS = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])

IMU_CONTRADICTED = (
    "the picture contradicts the IMU or the odometry, whose tilt is set aside: check the "
    "mountings, and that the orientation follows REP 103"
)
SKY_TOO_LOW = (
    "sky shows far below the expected horizon: a pale wall or fog, or else check camera_pitch"
)
LOOKS_DOWN = (
    "water shows above the expected horizon, and no sky tells where that is: "
    "set camera_pitch, or the camera faces a wet wall"
)


@dataclass(frozen=True)
class Attitude:
    """Errors are bounds, in radians."""

    source: str  # "imu", "odometry", "horizon", "shore" or "mounting"
    level_from_optical: np.ndarray
    error: float  # in every direction
    rises: (
        np.ndarray
    )  # N x 2: besides that, the worst cases of the horizon's rise ahead and to port
    usual_error: float  # along the view, steady from frame to frame
    deviation: float  # of the tilt, from frame to frame
    heading: float | None = None  # of the level frame in the world, where an IMU gives it
    note: str = ""


class AttitudeEstimator:
    def __init__(self, settings: AttitudeSettings) -> None:
        self._distrust, self._mounted = 0.0, np.zeros((3, 3))
        self._last: Shoreline | None = None
        self.configure(settings)

    def configure(self, settings: AttitudeSettings) -> None:
        self._settings, self._yaw = settings, rotation(yaw=np.radians(settings.camera_yaw))
        mounted = (
            rotation(*np.radians([settings.camera_roll, settings.camera_pitch])) @ BODY_FROM_OPTICAL
        )
        if not np.array_equal(mounted, self._mounted):
            self._mounted = mounted
            self._sea = TiltRecord()
            self._distrust = 0.0
            self._last = None
        self._waves = np.tan(np.radians([settings.wave_pitch, settings.wave_roll]))
        degrees = [settings.imu_roll, settings.imu_pitch, settings.imu_yaw]
        self._boat_from_imu = Rotation.from_euler("xyz", degrees, degrees=True)

    @property
    def boat_from_optical(self) -> np.ndarray:
        return self._yaw @ self._mounted

    def read_imu(self, motion: Motion, stamp: float) -> ImuReading | None:
        """By the IMU, or else by the odometry."""
        error = self._settings.stamp_error
        if reading := read_imu(motion.imu, stamp, self._boat_from_imu, error):
            return reading
        reading = read_imu(motion.odometry_tilt, stamp, UNTURNED, error)
        return reading and reading._replace(source="odometry")

    def __call__(
        self, edge: SeaEdge, lens: Lens, height: float, reading: ImuReading | None, seconds: float
    ) -> Attitude:
        """`seconds` have passed since the last frame. Raises InputError if nothing can tell."""
        if reading is None:
            return self._from_picture(edge, lens, height, seconds)
        attitude = self._from_imu(reading, edge, lens)
        change = -FORGIVING * seconds if attitude else seconds
        self._distrust = min(max(self._distrust + change, 0), DISTRUST[1])
        if attitude and self._distrust <= DISTRUST[0]:
            return attitude
        try:
            return replace(self._from_picture(edge, lens, height, seconds), note=IMU_CONTRADICTED)
        except InputError as error:
            raise InputError(f"{error}; {IMU_CONTRADICTED}") from error

    def _from_imu(self, reading: ImuReading, edge: SeaEdge, lens: Lens) -> Attitude | None:
        """None if it cannot be right."""
        (roll, pitch, heading), error = reading.angles, np.radians(self._settings.imu_error)
        if max(abs(roll), abs(pitch)) > MAX_TILT:
            return None
        matrix = rotation(roll, pitch) @ self._yaw @ self._mounted
        shoreline, no_roll = Shoreline(edge, lens, self._yaw.T @ matrix), np.zeros(1)
        allowed = error + reading.timing_errors.sum()
        if (flooded := shoreline.bound_below(no_roll)[0]) > allowed + IMU_SLACK:
            return None
        note = SKY_TOO_LOW if shoreline.bound_above(no_roll)[0] < -allowed - SKY_SLACK else ""
        usual, deviation = error + USUAL_RATE * self._settings.stamp_error, allowed / 3
        rises = CORNERS * reading.timing_errors[::-1]
        return Attitude(
            reading.source,
            matrix,
            error + max(0, flooded - allowed),
            rises,
            usual,
            deviation,
            heading,
            note,
        )

    def _from_picture(self, edge: SeaEdge, lens: Lens, height: float, seconds: float) -> Attitude:
        shoreline = Shoreline(edge, lens, self._mounted)
        sea = self._sea
        trust = self._sea.trust
        expected, swing = trust * sea.mounting, self._waves + trust * (sea.swing - self._waves)
        seen, note = shoreline.estimate(height), ""
        lowest_sky = expected[0] - (1 - trust) * SKY_DROP - trust * (1.5 * sea.swing[0] + SKY_SLACK)
        if (
            shoreline.bound_above(np.array([expected[1], seen.tilt[1] if seen else 0])).max()
            < lowest_sky
        ):
            shoreline.sky, seen, note = shoreline.sky[:0], None, SKY_TOO_LOW
            sea.forget(seconds)
        best, deviation = expected.copy(), swing / 2 + (1 - trust) * MOUNTING_DEVIATION
        if seen:
            gain = deviation**2 / (deviation**2 + seen.deviation**2)
            best, deviation = best + gain * (seen.tilt - best), deviation * np.sqrt(1 - gain)

        rolls = (
            min(expected[1] - swing[1], best[1] - TILT_SLACK),
            max(expected[1] + swing[1], best[1] + TILT_SLACK),
        )
        tried = np.concatenate([best[1:], rolls[0] + ROLLS * (rolls[1] - rolls[0])])
        below, above = shoreline.bound_below(tried), shoreline.bound_above(tried)
        least = below.min()
        # Water above the typed horizon proves the mounting wrong, and then by how much is open.
        typed = max(0, least) + self._waves[0] + 2 * max(0, least - self._waves[0])
        highest = typed + trust * (
            max(sea.highest_pitch + sea.swing[0], least + TILT_SLACK) - typed
        )
        if np.isinf(above[0]) and least > expected[0] + swing[0] + TILT_SLACK:
            raise InputError(LOOKS_DOWN)
        if seen and np.isfinite(above[0] - below[0]):
            sea.add(seconds, seen, shoreline.measure_turn(self._last or shoreline), least, above[0])
        self._last = shoreline
        best[0] = max(min(best[0], above[0]), below[0] - 2 * STRAIGHT)
        pitches = np.minimum(above, highest)
        possible = below <= pitches + STRAIGHT
        possible[0], pitches[0] = True, max(pitches[0], best[0], below[0] - STRAIGHT)
        rises = (np.array([pitches, tried]).T[possible] - best) / (1 + best**2)

        matrix = rotation(*to_tilt(self._yaw @ (-best[0], -best[1], 1))) @ self.boat_from_optical
        source = "mounting" if not seen else "horizon" if sea.gap < OPEN_SEA else "shore"
        usual = HORIZON_ERROR + rises[:, 0].max()
        return Attitude(
            source,
            matrix,
            HORIZON_ERROR,
            rises @ self._yaw[:2, :2].T,
            usual,
            deviation[0],
            note=note,
        )


def to_tilt(up: np.ndarray) -> tuple[float, float]:
    """The roll and pitch of a body that sees the zenith in this direction of its own."""
    return math.atan2(up[1], up[2]), -math.atan2(up[0], math.hypot(up[1], up[2]))
