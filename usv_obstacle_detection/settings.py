"""Every setting, once: the nodes' parameters, and what `usv-detect --params` reads."""

from __future__ import annotations

import difflib
import logging
import re
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.parameter_file import Entry, read_entries

log = logging.getLogger(__name__)
T = TypeVar("T")
S = TypeVar("S", bound="Settings")


MAX_CAMERAS = 6


def split_list(text: str) -> list[str]:
    return re.findall(r"[^\s,;\[\]'\"]+", text)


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
        for entry in self.entries():
            object.__setattr__(self, entry.name, _check(entry, getattr(self, entry.name)))

    @classmethod
    def entries(cls) -> list[Field[Any]]:
        return [entry for entry in fields(cls) if entry.metadata]

    @classmethod
    def names(cls) -> list[str]:
        return [entry.name for entry in cls.entries()]

    @classmethod
    def describe_misspelt(cls, name: str) -> str:
        nearest = difflib.get_close_matches(name.lower(), cls.names(), 1)
        return f"there is no parameter {name!r}" + (
            f"; did you mean {nearest[0]!r}?" if nearest else ""
        )

    @classmethod
    def takes(cls, name: str) -> bool:
        return name in cls.names()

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
                name: node.update({key: value for key, value in values.items() if node.takes(key)})
                for name, node in nodes.items()
            }
        )

    def name_cameras(self, topics: int) -> AllSettings:
        """With a name for each of so many image topics, where there are several."""
        named = split_list(self.corridor_finder.cameras)
        if named and len(named) != topics:
            raise InputError(
                f"cameras names {len(named)} cameras, so give as many image topics, with commas"
            )
        return (
            self
            if named or topics < 2
            else self.update({"cameras": ",".join(f"camera{n + 1}" for n in range(topics))})
        )

    @classmethod
    def load(cls, path: Path, namespace: str | None = None, camera: str = "") -> AllSettings:
        """Read a ROS 2 parameter file for the nodes of one namespace; by default its only one.

        The detectors of one `camera` among several also take the sections of that name under it.
        """
        try:
            entries = [entry for entry in read_entries(path) if _is_for_us(entry)]
            space = _find_namespace(entries) if namespace is None else namespace.strip("/")
            nodes = {}
            for node in fields(cls):
                names = [node.name, f"{space}/{node.name}"]
                names += [f"{space}/{camera}/{node.name}", f"{camera}/{node.name}"] * bool(
                    camera and node.name != "corridor_finder"
                )
                own = [entry for entry in entries if any(map(entry.matches, names))]
                nodes[node.name] = _apply(getattr(cls, node.name), own)
            settings = cls(**nodes)
        except (OSError, InputError) as error:
            raise InputError(f"{path}: {error}") from error
        spaces = [
            "",
            space,
            *(f"{s}/{c}" for s in ("", space) for c in settings.corridor_finder.camera_names),
        ]
        for entry in [] if camera else entries:
            if not any(entry.matches(f"{s}/{node.name}") for s in spaces for node in fields(cls)):
                log.warning(
                    "%s: line %d: %s is not used: /%s is in another namespace",
                    path,
                    entry.line,
                    entry.name,
                    entry.node,
                )
        return settings


ALL_SETTINGS = {
    entry.name: entry
    for node in fields(AllSettings)
    for entry in getattr(AllSettings, node.name).entries()
}


NODES = [node.name for node in fields(AllSettings)]
# Names that other packages use too, so that they do not show a section or an argument to be ours.
COMMON_NAMES = {
    "autostart",
    "base_frame",
    "bit_depth",
    "camera_height",
    "camera_pitch",
    "camera_roll",
    "camera_yaw",
    "camera_x",
    "camera_y",
    "cameras",
    "confidence",
    "device",
    "hfov",
    "margin",
    "max_delay",
    "method",
    "min_score",
    "rectified",
    "scan_frame",
    "threads",
    "weights",
}


def _is_for_us(entry: Entry) -> bool:
    """Raises InputError for what is surely meant for us, and would reach none of our nodes."""
    node, name = entry.node.rpartition("/")[2], entry.name.rpartition(".")[2]
    if entry.name == "use_sim_time" or entry.name.startswith("qos_overrides"):
        return False
    if node in NODES:
        return True
    if node in ("*", "**"):  # other packages' parameters may stand here too
        if name not in ALL_SETTINGS and (
            nearest := difflib.get_close_matches(entry.name.lower(), ALL_SETTINGS, 1, 0.85)
        ):
            raise InputError(
                f"line {entry.line}: there is no parameter {entry.name!r}; "
                f"did you mean {nearest[0]!r}?"
            )
        return entry.name in ALL_SETTINGS
    nearest = difflib.get_close_matches(node.lower(), NODES, 1, 0.8)
    if entry.name in ALL_SETTINGS and (nearest or entry.name not in COMMON_NAMES):
        owner = nearest or [n for n in NODES if entry.name in getattr(AllSettings, n).names()]
        raise InputError(
            f"line {entry.line}: {entry.name} is given to {node!r}; did you mean {owner[0]!r}?"
        )
    return False


def _find_namespace(entries: list[Entry]) -> str:
    cameras = [
        name
        for entry in entries
        if entry.name == "cameras"
        for name in split_list(str(entry.value))
    ]
    paths = (
        [part for part in entry.node.split("/")[:-1] if "*" not in part and part not in cameras]
        for entry in entries
    )
    spaces = sorted({"/".join(parts) for parts in paths}, key=len) or [""]
    if others := [
        space for space in spaces if not f"{spaces[-1]}/".startswith(f"{space}/") and space
    ]:
        raise InputError(
            f"it is for several namespaces; choose one, as in --params FILE={others[0]}"
        )
    return spaces[-1]


def _apply(settings: S, entries: list[Entry]) -> S:
    """Later sections override earlier ones, but one section may not contradict itself."""
    values: dict[str, Any] = {}
    first: dict[tuple[str, str], Entry] = {}
    known = {entry.name: entry for entry in settings.entries()}
    for entry in entries:
        name = entry.name.rpartition(".")[2] if isinstance(settings, FinderSettings) else entry.name
        if name not in known and entry.node.endswith("*"):
            continue
        try:
            if name not in known:
                raise InputError(settings.describe_misspelt(entry.name))
            values[entry.name] = _check(known[name], entry.value)
            if (earlier := first.setdefault((entry.node, entry.name), entry)).value != entry.value:
                raise InputError(f"{entry.name} is given again, after line {earlier.line}")
        except InputError as error:
            raise InputError(f"line {entry.line}: {error}") from error
    return settings.update(values)
