"""Every setting, once."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.settings.base import Settings, setting, split_list

MAX_CAMERAS = 6


@dataclass(frozen=True)
class NodeSettings(Settings):
    autostart: bool = setting(True, "Configure and activate at start, with no lifecycle manager.")
    base_frame: str = setting("base_link", "The boat's frame in TF, x to the bow and z up.")


@dataclass(frozen=True)
class CameraSettings(NodeSettings):
    upside_down: bool = setting(False, "The camera is mounted upside down, whatever TF says.")
    bit_depth: int = setting(16, "Bits that 16-bit frames really use, often 10 or 12.", 8, 16)
    threads: int = setting(0, "CPU threads for the network; 0 chooses.", 0, 256)
    camera_timeout: float = setting(
        0.4, "Seconds without a frame until the camera is silent.", 0.01, 60
    )
    frozen_timeout: float = setting(
        1.0, "Seconds of an unchanging picture until it is frozen; 0: never.", 0, 3600
    )
    max_delay: float = setting(
        1.0, "Seconds by which a frame may come after its stamp; 0: any.", 0, 3600
    )


@dataclass(frozen=True)
class DetectorSettings(CameraSettings):
    method: str = setting(
        "pen-em", "pen-em, or for comparison pen, pen-ssm, pen-ssm-p, pen-ssm-u, ssm, ssm-s."
    )
    weights: str = setting("", "A file from usv-detect train or adapt; empty: the shipped weights.")
    device: str = setting("auto", "auto (the GPU where torch sees one), cpu or cuda.")
    check_upright: bool = setting(
        True, "Level a steeply rolled frame; call one blind that seems to be upside down."
    )
    hull_mask: str = setting(
        "", "An image that is white where the own boat is; see usv-detect hull."
    )
    hull_polygon: tuple[float, ...] = setting(
        (), "Or its outline: x1, y1, x2, y2, ... in pixels, or all from 0 to 1."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.hull_polygon) % 2:
            raise InputError("hull_polygon needs an x and a y for each point")
        if self.hull_polygon and self.hull_mask:
            raise InputError("give hull_mask or hull_polygon, not both")


@dataclass(frozen=True)
class PersonSettings(CameraSettings):
    yolo_model: str = setting("", "Your YOLOv7 or Ultralytics ONNX export.")
    yolo_classes: str = setting(
        "", "Its class names in order, with commas, if it does not hold them."
    )
    min_score: float = setting(0.25, "Detections that score less are dropped.", 0.001, 0.999)


@dataclass(frozen=True)
class OpticsSettings(Settings):
    camera_height: float = setting(
        0.0, "Metres from the water to the lens; 0: from TF, or else no metres.", 0, 100
    )
    camera_x: float = setting(0.0, "Metres by which the lens is ahead of base_frame.", -100, 100)
    camera_y: float = setting(0.0, "Metres by which the lens is to port of base_frame.", -100, 100)
    hfov: float = setting(
        0.0, "Degrees across the picture, used where camera_info cannot be.", 0, 170
    )
    rectified: bool = setting(
        False, "The frames are rectified (image_rect), so camera_info's P holds."
    )
    heave: float = setting(
        0.1, "Metres by which the camera may be lower than camera_height.", 0, 10
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.hfov < 5:
            raise InputError(f"hfov is in degrees, and {self.hfov} looks like radians")


@dataclass(frozen=True)
class AttitudeSettings(Settings):
    camera_roll: float = setting(
        0.0, "Mounting, in degrees; positive lifts the upright picture's left.", -60, 60
    )
    camera_pitch: float = setting(0.0, "Mounting, in degrees; positive looks down.", -60, 80)
    camera_yaw: float = setting(0.0, "Mounting, in degrees; positive looks to port.", -180, 180)
    imu_roll: float = setting(
        0.0, "The IMU's mounting in degrees, against x forward, y port, z up.", -180, 180
    )
    imu_pitch: float = setting(0.0, "The IMU's mounting, in degrees.", -180, 180)
    imu_yaw: float = setting(0.0, "The IMU's mounting, in degrees.", -180, 180)
    imu_error: float = setting(
        0.6, "Degrees by which IMU and mounting together may be wrong.", 0, 20
    )
    stamp_error: float = setting(0.035, "Seconds by which image and IMU stamps may disagree.", 0, 1)
    wave_roll: float = setting(
        10.0, "Degrees the boat may roll, until pictures have shown the sea state.", 0, 45
    )
    wave_pitch: float = setting(
        5.0, "Degrees the boat may pitch, until pictures have shown the sea state.", 0, 30
    )


@dataclass(frozen=True)
class BoatSettings(Settings):
    expect_detections: bool = setting(
        False, "A person detector is configured: without it, say unknown."
    )
    max_detection_age: float = setting(
        2.0, "Seconds that hidden boats stand; then the status is unknown.", 0.05, 10
    )
    detections_width: int = setting(
        0, "Width of the image that detections are in; 0: the camera's.", 0, 65536
    )
    detections_height: int = setting(
        0, "Height of the image that detections are in; 0: the camera's.", 0, 65536
    )
    boat_model: str = setting("", "A file from usv-detect fit-boats; empty: the shipped model.")
    confidence: float = setting(
        0.9, "Chance that a keep-out interval holds the whole boat.", 0.5, 0.99
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.detections_width) != bool(self.detections_height):
            raise InputError("give both detections_width and detections_height, or neither")


@dataclass(frozen=True)
class CorridorSettings(Settings):
    boat_beam: float = setting(1.0, "Width of the own boat, in metres.", 0.05, 50)
    margin: float = setting(0.5, "Metres to keep clear on each side.", 0, 50)
    look_ahead: float = setting(
        10.0, "Metres within which nothing may stand in a corridor.", 0.5, 600
    )
    clear_row: float = setting(
        0.6, "Without metres: the row (share of the height) water must reach.", 0, 1
    )


@dataclass(frozen=True)
class CameraPartSettings(BoatSettings, AttitudeSettings, OpticsSettings, NodeSettings):
    """What the corridor finder needs to know of one camera."""

    base_height: float = setting(0.0, "Metres by which base_frame lies above the water.", -20, 20)


@dataclass(frozen=True)
class FinderSettings(CorridorSettings, CameraPartSettings):
    """With several `cameras`, `port.camera_yaw` and the like hold for one alone."""

    cameras: str = setting("", "Names of several cameras, with commas; empty: one camera.")
    camera_timeout: float = setting(
        0.4, "Seconds without a sea edge until the status is unknown.", 0.01, 60
    )
    scan_frame: str = setting("", "Name of the level frame; empty: NAMESPACE/camera_level.")
    mavros_scan: bool = setting(False, "Also publish mavros_scan, for ArduPilot.")
    own: tuple[tuple[str, Any], ...] = ()  # the settings of single cameras, by dotted name

    def __post_init__(self) -> None:
        super().__post_init__()
        names = self.camera_names
        if len(set(names)) != len(names) or len(names) > MAX_CAMERAS:
            raise InputError(
                f"cameras must be up to {MAX_CAMERAS} different names, not {self.cameras!r}"
            )
        if bad := [
            name for name in names if name and not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)
        ]:
            raise InputError(
                f"a camera's name must be a letter, then letters, digits or _, not {bad[0]!r}"
            )
        for name in names:
            self.select_camera(name)

    @classmethod
    def takes(cls, name: str) -> bool:
        return name in cls.names() or name.partition(".")[2] in CameraPartSettings.names()

    @property
    def camera_names(self) -> list[str]:
        return split_list(self.cameras) or [""]

    def select_camera(self, name: str) -> CameraPartSettings:
        own = {
            key.partition(".")[2]: value for key, value in self.own if key.partition(".")[0] == name
        }
        return self.select(CameraPartSettings).update(own)

    def update(self, values: Mapping[str, Any]) -> FinderSettings:
        dotted = {name: value for name, value in values.items() if "." in str(name)}
        plain = super().update(
            {name: value for name, value in values.items() if name not in dotted}
        )
        return replace(plain, own=tuple((dict(self.own) | dotted).items()))

    def check_cameras(self) -> None:
        """Raise InputError if a camera has settings but is not among `cameras`."""
        if strays := [key for key, _ in self.own if key.partition(".")[0] not in self.camera_names]:
            raise InputError(
                f"{strays[0]} is for a camera that is not among cameras ({self.cameras!r})"
            )


NODES: dict[str, Settings] = {
    "obstacle_detector": DetectorSettings(),
    "person_detector": PersonSettings(),
    "corridor_finder": FinderSettings(),
}
ALL_SETTINGS = {entry.name: entry for node in NODES.values() for entry in node.entries()}
