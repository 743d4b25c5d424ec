"""What the launch files start. It needs no `launch`, so that tests can start the same."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.messages.build import OURS
from usv_obstacle_detection.messages.parse import find_info_topic
from usv_obstacle_detection.settings import ALL_SETTINGS, AllSettings

PACKAGE = OURS
NODES = {entry.name: getattr(AllSettings, entry.name) for entry in fields(AllSettings)}
# Name: default and description. Every parameter is an argument too, and overrides the file.
ARGUMENTS = {
    "image_topic": ("image", "The camera's raw or compressed images."),
    "camera_info_topic": ("", "Empty: camera_info beside the image topic."),
    "imu_topic": ("imu", "sensor_msgs/Imu with an orientation."),
    "detections_topic": ("", "Persons from another detector, as Detection2DArray."),
    "namespace": ("", "Of all nodes; one for each camera."),
    "params_file": ("", "A parameter file like config/detect.yaml."),
    "use_sim_time": ("false", "Follow /clock."),
    **{name: ("", entry.metadata["about"]) for name, entry in ALL_SETTINGS.items()},
}
BUFFER_LIMIT, ROOMY_BUFFER = Path("/proc/sys/net/core/rmem_max"), 4 * 2**20
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def _parse_value(name: str, text: str) -> Any:
    if isinstance(ALL_SETTINGS[name].default, str):
        return text
    with contextlib.suppress(yaml.YAMLError):
        return yaml.safe_load(text)
    return text


def dds_environment(
    profiles: Path, environment: Mapping[str, str], buffer_limit: int
) -> dict[str, str]:
    """The Fast DDS settings under which the large frames of an untuned camera arrive."""
    if any(environment.get(name) for name in PROFILE_VARIABLES):
        return {}
    reach = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    if buffer_limit < ROOMY_BUFFER:  # UDP would lose frames too, so be ready for a tuned camera
        return {PROFILE_VARIABLES[0]: str(profiles / "shared_memory.xml")}
    if reach == "LOCALHOST" and not environment.get("ROS_STATIC_PEERS"):
        profile = str(profiles / "udp_localhost.xml")
        return {PROFILE_VARIABLES[0]: profile, "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT"}
    return {PROFILE_VARIABLES[0]: str(profiles / "udp.xml")}


def plan(given: Mapping[str, str], profiles: Path) -> list[dict[str, Any]]:
    """The keyword arguments of each `launch_ros` Node. A bad value raises InputError."""
    text = {name: given.get(name, default) for name, (default, _) in ARGUMENTS.items()}
    file = Path(text["params_file"]).expanduser()
    overrides = {name: _parse_value(name, text[name]) for name in ALL_SETTINGS if text[name]}
    settings = (
        AllSettings.load(file, text["namespace"]) if text["params_file"] else AllSettings()
    ).update(overrides)
    yolo = bool(settings.person_detector.yolo_model)
    if yolo and text["detections_topic"]:
        raise InputError("give yolo_model or detections_topic, not both")
    if yolo or text["detections_topic"]:
        settings = settings.update({"expect_detections": True})
    remappings = [
        ("image", text["image_topic"]),
        ("camera_info", text["camera_info_topic"] or find_info_topic(text["image_topic"])),
        ("imu", text["imu_topic"]),
        ("detections", text["detections_topic"] or "detections"),
    ]
    environment = dds_environment(
        profiles, os.environ, int(BUFFER_LIMIT.read_text()) if BUFFER_LIMIT.exists() else 0
    )
    planned = []
    for name, defaults in NODES.items():
        # The file is read here, so a section with no namespace holds under every one.
        values = {key: getattr(getattr(settings, name), key) for key in defaults.names()}
        changed = {key: value for key, value in values.items() if value != getattr(defaults, key)}
        if name != "person_detector" or yolo:
            planned.append(
                {
                    "executable": name,
                    "namespace": text["namespace"],
                    "parameters": [
                        changed | {"use_sim_time": text["use_sim_time"].lower() == "true"}
                    ],
                    "remappings": remappings,
                    "additional_env": environment,
                }
            )
    return planned
