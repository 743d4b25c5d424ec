"""The body of both launch files. Its arguments neither leak out, nor are taken from a neighbour."""

from __future__ import annotations

import inspect
import os
from pathlib import Path
from typing import Any

import rclpy
from ament_index_python import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    Shutdown,
)
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node

from usv_obstacle_detection.ros.dds import choose_dds_environment, read_buffer_limit
from usv_obstacle_detection.ros.launching import (
    ARGUMENTS,
    PACKAGE,
    REPLAY_ARGUMENTS,
    Plan,
    choose_arguments,
)


def _find_passed(context: LaunchContext) -> set[str] | None:
    """The arguments that were given to our own inclusion, which `ros2 launch` makes too.

    `launch` keeps all files' arguments in one table, and only its call stack tells whose is whose.
    """
    frame = inspect.currentframe()
    while frame:
        if isinstance(include := frame.f_locals.get("entity"), IncludeLaunchDescription):
            names = (
                normalize_to_list_of_substitutions(name) for name, _ in include.launch_arguments
            )
            return {perform_substitutions(context, name) for name in names}
        frame = frame.f_back
    return None


def describe_launch(replay: bool) -> LaunchDescription:
    arguments = ARGUMENTS | (REPLAY_ARGUMENTS if replay else {})

    def start(context: LaunchContext) -> list[Any]:
        given, foreign = choose_arguments(
            arguments, context.launch_configurations, _find_passed(context)
        )
        actions: list[Any] = [
            LogInfo(msg=f"{PACKAGE} ignores {name}:={value}, which was not passed to it")
            for name, value in foreign.items()
        ]
        profiles = Path(get_package_share_directory(PACKAGE), "config", "dds")
        plan = Plan(
            given,
            choose_dds_environment(
                profiles, os.environ, rclpy.get_rmw_implementation_identifier(), read_buffer_limit()
            ),
        )
        actions += [
            Node(package=PACKAGE, respawn=True, respawn_delay=1.0, output="screen", **node)
            for node in plan.list_nodes()
        ]
        return actions + (
            [Node(package=PACKAGE, output="screen", on_exit=Shutdown(), **plan.make_player())]
            if replay
            else []
        )

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=about)
        for name, (default, about) in arguments.items()
    ]
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=start)])])
