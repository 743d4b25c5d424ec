"""What the launch files start. It needs no `launch`, so that tests can start the same."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.messages.build import OURS
from usv_obstacle_detection.messages.parse import find_info_topic
from usv_obstacle_detection.parameter_file import parse_scalar
from usv_obstacle_detection.settings import ALL_SETTINGS, AllSettings, Settings, split_list

PACKAGE = OURS
# Name: default and description. Every parameter is an argument too, and overrides the file.
ARGUMENTS = {
    "image_topic": ("image", "The camera's raw or compressed images; several with commas."),
    "camera_info_topic": ("", "Empty: camera_info beside the image topic."),
    "imu_topic": ("imu", "sensor_msgs/Imu with an orientation."),
    "odom_topic": ("odom", "nav_msgs/Odometry, for the map."),
    "detections_topic": ("", "Boxes from another detector, as Detection2DArray or yolo_ros's."),
    "namespace": ("", "Of all nodes."),
    "params_file": ("", "A parameter file like config/detect.yaml."),
    "use_sim_time": ("false", "Follow /clock."),
    **{name: ("", entry.metadata["about"]) for name, entry in ALL_SETTINGS.items()},
}
REPLAY_ARGUMENTS = {
    "input": ("", "A ROS 1 or ROS 2 bag, a video or a folder of images."),
    "topic": ("", "The camera's topic, in a bag with several; or several with commas."),
    "bag_imu_topic": ("", "The IMU's topic, in a bag with several; none turns it off."),
    "bag_odom_topic": ("", "The odometry's topic, likewise."),
    "rate": ("1.0", "Speed of play."),
    "loop": ("false", "Start again at the end."),
}
# Another launch file may well mean something else by these. The rest, such as `camera_height`,
# are handed down from an including file, as `launch` does.
SHARED_ARGUMENTS = {
    "autostart",
    "cameras",
    "confidence",
    "device",
    "input",
    "loop",
    "margin",
    "max_delay",
    "method",
    "min_score",
    "namespace",
    "params_file",
    "rate",
    "threads",
    "topic",
    "weights",
}


def choose_arguments(
    declared: Mapping[str, tuple[str, str]], values: Mapping[str, str], passed: set[str] | None
) -> tuple[dict[str, str], dict[str, str]]:
    """Of the `values` of all launch files, ours, and those of a neighbour that have our names.

    `passed` names those that were given to our own inclusion, if that is known.
    """
    foreign = {
        name: values[name]
        for name, (default, _) in declared.items()
        if name in SHARED_ARGUMENTS
        and passed is not None
        and name not in passed
        and values[name] != default
    }
    return {name: values[name] for name in declared if name not in foreign}, foreign


def _parse_value(name: str, text: str) -> Any:
    try:
        return (
            text
            if isinstance(ALL_SETTINGS[name].default, str | tuple)
            else parse_scalar(text.strip())
        )
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _resolve(topic: str, namespace: str) -> str:
    return topic if topic.startswith("/") else "/" + f"{namespace}/{topic}".strip("/")


class Plan:
    """The keyword arguments of each `launch_ros` Node. A bad value raises InputError."""

    def __init__(self, given: Mapping[str, str], environment: dict[str, str]) -> None:
        self._text = text = {
            name: given.get(name, default)
            for name, (default, _) in (ARGUMENTS | REPLAY_ARGUMENTS).items()
        }
        self._environment, self._space = environment, text["namespace"].strip("/")
        images = split_list(text["image_topic"])
        if text["input"] and len(images) == 1 < len(played := split_list(text["topic"])):
            images = played
        self._topics = len(images)
        self._settings = self._load("").name_cameras(len(images))
        self._settings.corridor_finder.check_cameras()
        infos = split_list(text["camera_info_topic"]) or list(map(find_info_topic, images))
        others = split_list(text["detections_topic"]) or [""] * len(images)
        if not len(images) == len(infos) == len(others) or not images:
            raise InputError(
                "give camera_info_topic and detections_topic for each image_topic, or for none"
            )
        self._cameras = {
            name: [topic and _resolve(topic, self._space) for topic in topics]
            for name, *topics in zip(
                self._settings.corridor_finder.camera_names, images, infos, others, strict=True
            )
        }

    def _load(self, camera: str) -> AllSettings:
        text = self._text
        file = Path(text["params_file"]).expanduser()
        settings = (
            AllSettings.load(file, self._space, camera, text["cameras"], self._topics)
            if text["params_file"]
            else AllSettings()
        )
        played = {"max_delay": 0} if text["input"] else {}
        return settings.update(
            played | {name: _parse_value(name, text[name]) for name in ALL_SETTINGS if text[name]}
        )

    def _make_node(
        self,
        executable: str,
        camera: str,
        values: dict[str, Any],
        remappings: list[tuple[str, str]],
    ) -> dict[str, Any]:
        return {
            "executable": executable,
            "namespace": f"{self._space}/{camera}".strip("/"),
            "parameters": [values | {"use_sim_time": self._text["use_sim_time"].lower() == "true"}],
            "remappings": remappings,
            "additional_env": self._environment,
        }

    def _remap_sensors(self) -> list[tuple[str, str]]:
        sensors = [
            (name, _resolve(self._text[f"{name}_topic"], self._space)) for name in ("imu", "odom")
        ]
        return sensors + [
            (f"{name}/camera_info".lstrip("/"), info)
            for name, (_, info, _) in self._cameras.items()
        ]

    def list_nodes(self) -> list[dict[str, Any]]:
        # The file is read here, so a section with no namespace holds under every one.
        def list_changes(settings: Settings) -> dict[str, Any]:
            return {
                e.name: getattr(settings, e.name)
                for e in settings.entries()
                if getattr(settings, e.name) != e.default
            }

        nodes = []
        finder = self._settings.corridor_finder
        remappings = self._remap_sensors()
        values = list_changes(finder) | dict(finder.own)
        for name, (image, _, other) in self._cameras.items():
            own = self._load(name) if name else self._settings
            yolo = bool(own.person_detector.yolo_model)
            if yolo and other:
                raise InputError("give yolo_model or detections_topic, not both")
            for executable in ["obstacle_detector", *["person_detector"] * yolo]:
                nodes.append(
                    self._make_node(
                        executable, name, list_changes(getattr(own, executable)), [("image", image)]
                    )
                )
            values |= {f"{name}.expect_detections".lstrip("."): True} if yolo or other else {}
            remappings += [(f"{name}/detections".lstrip("/"), other)] * bool(other)
        return [*nodes, self._make_node("corridor_finder", "", values, remappings)]

    def make_player(self) -> dict[str, Any]:
        text = self._text
        if not text["input"]:
            raise InputError("give input:=PATH, a bag, a video or a folder of images")
        values = {
            name: parse_scalar(text[name]) if name in ("rate", "loop") else text[name]
            for name in REPLAY_ARGUMENTS
        }
        values |= {
            "cameras": self._settings.corridor_finder.cameras,
            "bit_depth": self._settings.obstacle_detector.bit_depth,
        }
        images = [
            (f"{name}/image".lstrip("/"), image) for name, (image, *_) in self._cameras.items()
        ]
        return self._make_node("replay", "", values, images + self._remap_sensors())
