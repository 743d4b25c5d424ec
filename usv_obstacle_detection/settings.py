"""Every setting, once: the nodes' parameters, and what `usv-detect --params` reads."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, TypeVar

import yaml

from usv_obstacle_detection.errors import InputError

T = TypeVar("T")
S = TypeVar("S", bound="Settings")


def setting(default: T, about: str, low: float | None = None, high: float | None = None) -> T:
    return field(default=default, metadata={"about": about, "low": low, "high": high})


def _check(entry: Field[Any], value: Any) -> Any:
    """The value in its setting's type. A whole number does for a float, and the reverse."""
    kind: type = type(entry.default)
    low, high = entry.metadata["low"], entry.metadata["high"]
    if kind is tuple:
        numbers = value.replace(",", " ").split() if isinstance(value, str) else value
        try:
            return tuple(float(number) for number in numbers or ())
        except (TypeError, ValueError):
            raise InputError(f"{entry.name} must be a list of numbers, not {value!r}") from None
    if low is None:
        if not isinstance(value, kind):
            wanted = "true or false" if kind is bool else "text"
            raise InputError(f"{entry.name} must be {wanted}, not {value!r}")
        return value
    if type(value) not in (int, float) or not low <= value <= high or kind(value) != value:
        wanted = "a whole number" if kind is int else "a number"
        raise InputError(f"{entry.name} must be {wanted} from {low:g} to {high:g}, not {value!r}")
    return kind(value)


@dataclass(frozen=True)
class Settings:
    """Checks its values when made."""

    def __post_init__(self) -> None:
        for entry in fields(self):
            object.__setattr__(self, entry.name, _check(entry, getattr(self, entry.name)))

    @classmethod
    def names(cls) -> list[str]:
        return [entry.name for entry in fields(cls)]

    @classmethod
    def describe_misspelt(cls, name: str) -> str:
        nearest = difflib.get_close_matches(name.lower(), cls.names(), 1)
        return f"there is no parameter {name!r}" + (
            f"; did you mean {nearest[0]!r}?" if nearest else ""
        )

    def select(self, part: type[S]) -> S:
        """Only the settings of one part."""
        return part(**{name: getattr(self, name) for name in part.names()})

    def update(self: S, values: Mapping[str, Any]) -> S:
        for name in values:
            if name not in self.names():
                raise InputError(self.describe_misspelt(str(name)))
        return replace(self, **values)


@dataclass(frozen=True)
class NodeSettings(Settings):
    autostart: bool = setting(True, "Configure and activate at start, with no lifecycle manager.")


@dataclass(frozen=True)
class CameraSettings(NodeSettings):
    upside_down: bool = setting(False, "The camera is mounted upside down.")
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
        0.0, "Metres from the water to the lens; 0: not known, so no metres.", 0, 100
    )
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
class FinderSettings(
    CorridorSettings, BoatSettings, AttitudeSettings, OpticsSettings, NodeSettings
):
    camera_timeout: float = setting(
        0.4, "Seconds without a sea edge until the status is unknown.", 0.01, 60
    )
    scan_frame: str = setting("", "Name of the level frame; empty: NAMESPACE/camera_level.")
    mavros_scan: bool = setting(False, "Also publish mavros_scan, for ArduPilot.")


@dataclass(frozen=True)
class AllSettings:
    """A parameter file: one field for each node."""

    obstacle_detector: DetectorSettings = DetectorSettings()
    person_detector: PersonSettings = PersonSettings()
    corridor_finder: FinderSettings = FinderSettings()

    def update(self, values: Mapping[str, Any]) -> AllSettings:
        """Give each value to every node that has a setting of its name."""
        nodes = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        return AllSettings(
            **{
                name: node.update({key: values[key] for key in node.names() if key in values})
                for name, node in nodes.items()
            }
        )

    @classmethod
    def load(cls, path: Path, namespace: str | None = None) -> AllSettings:
        """Read a ROS 2 parameter file, passing over other nodes and, if given, other namespaces."""
        settings = cls()
        try:
            for full_name, values in _sections(yaml.safe_load(path.read_bytes()) or {}):
                space, _, name = full_name.strip("/").rpartition("/")
                if space and namespace is not None and not fnmatch(namespace.strip("/"), space):
                    continue
                own = {key: value for key, value in values.items() if key != "use_sim_time"}
                if name in ("*", "**"):
                    # Other packages' parameters may stand here too, so only a near miss is wrong.
                    for key in own.keys() - ALL_SETTINGS.keys():
                        if nearest := difflib.get_close_matches(
                            str(key).lower(), ALL_SETTINGS, 1, 0.85
                        ):
                            raise InputError(
                                f"there is no parameter {key!r}; did you mean {nearest[0]!r}?"
                            )
                    settings = settings.update(own)
                elif name in cls.__dataclass_fields__:
                    settings = replace(settings, **{name: getattr(settings, name).update(own)})
        except (OSError, yaml.YAMLError, InputError, RecursionError) as error:
            raise InputError(f"{path}: {error}") from error
        return settings


ALL_SETTINGS = {
    entry.name: entry
    for node in fields(AllSettings)
    for entry in fields(getattr(AllSettings, node.name))
}


def _sections(tree: object, name: str = "") -> list[tuple[str, dict[str, Any]]]:
    """Each node's full name, and its parameters."""
    if not isinstance(tree, dict):
        raise InputError(f"expected a node's name, then `ros__parameters:`, above {name or tree!r}")
    if "ros__parameters" not in tree:
        return [
            section
            for key, child in tree.items()
            for section in _sections(child, f"{name}/{str(key).strip('/')}")
        ]
    if not isinstance(values := tree["ros__parameters"] or {}, dict):
        raise InputError(f"expected `name: value` lines under {name}'s ros__parameters")
    return [(name, values)]
