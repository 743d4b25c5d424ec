"""Between pixels and rays, for the lens models of `sensor_msgs/CameraInfo`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.settings import OpticsSettings

ASPECT_TOLERANCE = 0.01
# Share of the picture by which the principal point may lie off its middle: along one axis, and
# along both to the same side, as when the calibration is from another size.
OFF_CENTRE = 0.2, 0.08
MODEL_NAMES = {
    "Brown Conrady": "plumb_bob",
    "Kannala Brandt4": "equidistant",
}  # the RealSense SDK's
ROUND_TRIP = 2.0  # pixels by which a point's ray may miss it
# Along the radius, against across it. No lens stretches more; a fit does, near a pole.
MAX_STRETCH, NUDGE = 2.0, 0.01
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 0.02)
# OpenCV 5 has merged the two.
_undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
_ANGLES = np.linspace(0, 2.2, 2048)  # off the axis of a fisheye


@dataclass(frozen=True)
class Lens:
    """Points count the borders between pixels: the picture runs from (0, 0) to (width, height)."""

    width: int
    height: int
    focal: np.ndarray  # x, y
    centre: np.ndarray
    distortion: np.ndarray = field(default_factory=lambda: np.zeros(5))
    fisheye: bool = False

    @classmethod
    def from_hfov(cls, width: int, height: int, degrees: float) -> Lens:
        focal = width / 2 / np.tan(np.radians(degrees) / 2)
        return cls(width, height, np.array([focal, focal]), np.array([width, height]) / 2)

    @classmethod
    def from_info(cls, info: Any, rectified: bool = False) -> Lens | None:
        """From a ROS 1 or ROS 2 message; None if it holds no calibration."""
        k, p, d = (
            np.array(getattr(info, n if hasattr(info, n) else n.upper()), float) for n in "kpd"
        )
        if k[0] == 0:
            return None
        matrix = p.reshape(3, 4) if rectified else k.reshape(3, 3)
        focal = matrix.diagonal()[:2]
        centre = matrix[:2, 2] + 0.5
        model = MODEL_NAMES.get(info.distortion_model, info.distortion_model)
        if not (
            np.isfinite([*focal, *centre, *d]).all()
            and focal.min() > 0
            and info.width
            and info.height
        ):
            raise InputError("camera_info has no size, or a focal length that is not positive")
        size, off = (info.width, info.height), centre / (info.width, info.height) - 0.5
        if np.abs(off).max() > OFF_CENTRE[0] or max(off.min(), -off.max()) > OFF_CENTRE[1]:
            raise InputError(
                f"camera_info's centre {centre.round().tolist()} is far from the middle of "
                f"{info.width}x{info.height}, so it seems to be calibrated at another size"
            )
        if info.roi.width and info.roi.height:
            size = (info.roi.width, info.roi.height)
            centre = centre - (info.roi.x_offset, info.roi.y_offset)
        if not rectified and model in ("equidistant", "fisheye") and not d[4:].any():
            return cls(*size, focal, centre, np.append(d, np.zeros(4))[:4], fisheye=True)
        if rectified or not d.any():
            return cls(*size, focal, centre)
        if model not in ("plumb_bob", "rational_polynomial") or len(d) not in (4, 5, 8, 12, 14):
            raise InputError(
                f"camera_info's model {model!r} with {len(d)} coefficients is not supported"
            )
        return cls(*size, focal, centre, d)

    def for_picture(self, width: int, height: int, binning: float = 1.0) -> Lens:
        """`binning` is that across over that down."""
        scale = np.array([width / self.width, height / self.height])
        if abs(binning * scale[0] / scale[1] - 1) > ASPECT_TOLERANCE:
            raise InputError(
                f"camera_info is for {self.width}x{self.height}, another shape than the "
                f"{width}x{height} frames; calibrate at this size, or set its roi"
            )
        focal, centre = self.focal * scale, self.centre * scale
        return replace(self, width=width, height=height, focal=focal, centre=centre)

    def rotate_180(self) -> Lens:
        """The lens of the picture turned upside down: all terms but the radial ones change sign."""
        signs = np.array([1, 1, -1, -1, 1, 1, 1, 1, *[-1] * 6])[: len(self.distortion)]
        distortion = self.distortion * (1 if self.fisheye else signs)
        return replace(self, centre=(self.width, self.height) - self.centre, distortion=distortion)

    def check(self) -> None:
        """Raise InputError if the distortion folds back or runs away inside the picture."""
        grid = np.stack(np.meshgrid(*(np.linspace(0, 1, 17),) * 2), axis=-1).reshape(-1, 2)
        points = grid * (self.width, self.height)
        if self.fisheye:  # the corners may lie outside its image circle
            points = points[np.hypot(*(points - self.centre).T) < min(self.width, self.height) / 2]
        with np.errstate(all="ignore"):
            rays = self.rays(points)
            exact = (np.abs(self.points(rays) - points) < ROUND_TRIP).all()
            if not exact or not (self.fisheye or self._is_steady(rays)):
                raise InputError(
                    "camera_info's distortion folds back or runs away inside the picture; "
                    "calibrate again, with the board in the corners too"
                )

    def _is_steady(self, rays: np.ndarray) -> bool:
        """OpenCV 4 finds no inverse where this fails; OpenCV 5 does, even beyond a fold."""
        far, near = (
            np.hypot(*(self.points(rays * (share, share, 1)) - self.centre).T)
            for share in (1, 1 - NUDGE)
        )
        stretch = (1 - near / far)[far > 1] / NUDGE
        return bool(((stretch > 0) & (stretch < MAX_STRETCH)).all())

    def _fisheye_radii(self) -> np.ndarray:
        radii = _ANGLES * np.polyval([*self.distortion[::-1], 1], _ANGLES**2)
        return np.maximum.accumulate(radii)

    def rays(self, points: np.ndarray) -> np.ndarray:
        """N x 2 points -> N x 3 unit rays in the optical frame."""
        rays = np.ones((3, len(points)))  # a row a coordinate, which NumPy is faster on
        rays[:2] = (points.T - self.centre[:, None]) / self.focal[:, None]
        if self.fisheye:
            radius = np.hypot(*rays[:2]).clip(1e-12)
            angle = np.interp(radius, self._fisheye_radii(), _ANGLES)
            rays[:2], rays[2] = rays[:2] * (np.sin(angle) / radius), np.cos(angle)
        elif self.distortion.any() and len(points):
            matrix = np.diag([*self.focal, 1])
            source = (points - self.centre)[:, None]
            xy = _undistort(source, matrix, self.distortion, R=None, P=None, criteria=_CRITERIA)
            rays[:2] = xy[:, 0].T
        return (rays / np.sqrt((rays * rays).sum(axis=0))).T

    def points(self, rays: np.ndarray) -> np.ndarray:
        """The inverse of `rays`."""
        xy, z = rays[:, :2], rays[:, 2:]
        if self.fisheye:
            radius = np.hypot(*xy.T).clip(1e-12)[:, None]
            xy = xy / radius * np.interp(np.arctan2(radius, z), _ANGLES, self._fisheye_radii())
        elif self.distortion.any() and len(xy):
            ahead, none = np.hstack([xy, z.clip(1e-3)]), np.zeros(3)
            xy = cv2.projectPoints(ahead, none, none, np.eye(3), self.distortion)[0][:, 0]
        else:
            xy = xy / z.clip(1e-3)
        return xy * self.focal + self.centre


class LensChooser:
    """The calibration where it can be used, and else `hfov`. `info` is the last camera_info."""

    def __init__(self) -> None:
        self.info: Any = None
        self._key: object = None

    def __call__(
        self, width: int, height: int, settings: OpticsSettings
    ) -> tuple[Lens | None, str]:
        """The lens for a frame of this size, if any, and what is wrong."""
        values = self.info and [
            np.array(getattr(self.info, n if hasattr(self.info, n) else n.upper())).tobytes()
            for n in "kpd"
        ]
        shape = self.info and (
            self.info.width,
            self.info.height,
            repr(self.info.roi),
            self._binning(),
        )
        if (key := (width, height, settings, values, shape)) != self._key:
            self._key, self._choice = key, self._choose(width, height, settings)
        return self._choice

    def _binning(self) -> float:
        return max(getattr(self.info, "binning_x", 1), 1) / max(
            getattr(self.info, "binning_y", 1), 1
        )

    def _choose(self, width: int, height: int, settings: OpticsSettings) -> tuple[Lens | None, str]:
        problem = ""
        try:
            if calibrated := self.info and Lens.from_info(self.info, settings.rectified):
                (lens := calibrated.for_picture(width, height, self._binning())).check()
                return lens, ""
        except InputError as error:
            problem = str(error)
        if settings.hfov:
            return Lens.from_hfov(
                width, height, settings.hfov
            ), problem and f"{problem}; hfov stands in"
        absence = "camera_info holds no calibration" if self.info else "no camera_info has come"
        return None, f"{problem or absence}, and hfov is not set"
