"""What a short recording tells of the installation: the own hull, and the camera's mounting."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from usv_obstacle_detection.core.labels import WATER
from usv_obstacle_detection.detection import ObstacleDetector, Scene
from usv_obstacle_detection.detection.series import detect_series
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.geometry.attitude import AttitudeEstimator, to_tilt
from usv_obstacle_detection.geometry.frames import BODY_FROM_OPTICAL, rotation
from usv_obstacle_detection.geometry.horizon import Shoreline
from usv_obstacle_detection.geometry.lens import LensChooser
from usv_obstacle_detection.geometry.motion import Motion
from usv_obstacle_detection.messages.parse import parse_orientation, parse_stamp
from usv_obstacle_detection.pipeline.sensors import IMU_TYPE
from usv_obstacle_detection.recordings.frames import Frame
from usv_obstacle_detection.recordings.sources import read_frames
from usv_obstacle_detection.settings import AllSettings

MIN_FRAMES = 10
USUAL_HEIGHT = 1.0  # metres, where camera_height is not set
MAX_DEVIATION = np.tan(np.radians(5))  # of a frame's pitch; beyond it the shore is too near
RARELY_WATER = 0.4
STEADY = 0.45  # length of a pixel's mean gradient over the mean of its lengths
MARGIN = 0.012  # of the width, added around the hull


def survey_hull(views: Iterable[tuple[np.ndarray, Scene]]) -> np.ndarray:
    """What hangs on the frame's foot, is rarely water, and stands still while the boat moves.

    True for hull, in the pixels of the first frame. A bank that stays in view is not water
    either, but its texture slides by.
    """
    sums, count = None, 0
    for bgr, scene in views:
        if scene.blind:
            continue
        if sums is None:
            size, grid = bgr.shape[1::-1], scene.coarse_labels.shape[::-1]
        grey = cv2.resize(bgr[..., 1], grid, interpolation=cv2.INTER_AREA)
        dx, dy = (cv2.Sobel(grey, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
        water = cv2.resize((scene.coarse_labels == WATER).astype(np.float32), grid)
        layers = np.array([water, dx, dy, np.hypot(dx, dy)])
        sums, count = layers if sums is None else sums + layers, count + 1
    if sums is None or count < MIN_FRAMES:
        raise InputError(
            f"{count} usable frames; finding the hull needs {MIN_FRAMES}, taken under way"
        )
    water, dx, dy, length = sums / count
    steadiness = cv2.blur(np.hypot(dx, dy), (9, 9)) / (cv2.blur(length, (9, 9)) + 1)
    candidates = ((water < RARELY_WATER) & (steadiness > STEADY)).view(np.uint8)
    candidates = cv2.morphologyEx(candidates, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    parts = cv2.connectedComponents(candidates)[1]
    hull = np.isin(parts, parts[-3:]) & (parts > 0)
    if hull[0].any() or hull.mean() > 0.6:
        raise InputError("the whole view stands still; record while the boat moves and turns")
    hull = np.maximum.accumulate(hull, axis=0)  # nothing below the hull is water
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (1 + 2 * round(MARGIN * grid[0]),) * 2)
    widened = cv2.dilate(hull.view(np.uint8), disc)
    return cv2.resize(widened, size, interpolation=cv2.INTER_NEAREST) > 0


def survey_mounting(frames: Iterable[Frame], settings: AllSettings) -> np.ndarray:
    """N x 3, in degrees: camera roll and pitch by each frame, and the doubt that its shore leaves.

    An IMU takes the waves out. Without one, they must average out.
    """
    aboard = settings.corridor_finder
    motion = Motion()
    lenses = LensChooser()
    rows = []
    estimator = AttitudeEstimator(aboard)
    detector = ObstacleDetector.from_settings(settings.obstacle_detector)
    for frame, _, scene in detect_series(detector, read_frames(frames)):
        lenses.info, edge = frame.camera_info, scene.edge
        for kind, sample in frame.sensors:
            if kind == IMU_TYPE:
                motion.imu.add(parse_stamp(sample.header) / 1e9, parse_orientation(sample))
        lens, problem = lenses(edge.width, edge.height, aboard)
        if lens is None:
            raise InputError(problem)
        if edge.blind:
            continue
        edge, lens = (edge.rotate_180(), lens.rotate_180()) if edge.upside_down else (edge, lens)
        seen = Shoreline(edge, lens, BODY_FROM_OPTICAL).estimate(
            aboard.camera_height or USUAL_HEIGHT
        )
        if seen and seen.deviation[0] < MAX_DEVIATION:
            tilt = rotation(*to_tilt(np.append(-seen.tilt, 1)), np.radians(aboard.camera_yaw))
            if reading := estimator.read_imu(motion, frame.stamp / 1e9):
                tilt = rotation(*reading.angles[:2]).T @ tilt
            rows.append([*to_tilt(tilt[2]), seen.deviation[0]])
    if len(rows) < MIN_FRAMES:
        raise InputError(
            f"{len(rows)} frames show sky over far water, and {MIN_FRAMES} are needed; record "
            "facing a shore 50 m off or more, or measure the mounting with a spirit level"
        )
    return np.degrees(rows)
