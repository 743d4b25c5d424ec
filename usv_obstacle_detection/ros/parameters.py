"""A node's ROS parameters, declared from and read into its `Settings`."""

from __future__ import annotations

from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from usv_obstacle_detection.settings import ALL_SETTINGS, Settings

_FRAMEWORK = ("use_sim_time", "start_type_description_service", "qos_overrides")


def declare(node: Node, kind: type[Settings]) -> list[str]:
    """Declare the settings on a node that has declared its overrides. Returns the misspelt ones."""
    given = list(node.get_parameters_by_prefix(""))
    for entry in kind.entries():
        if entry.name in given:
            node.undeclare_parameter(entry.name)
        limits = entry.metadata["low"], entry.metadata["high"]
        descriptor = ParameterDescriptor(
            description=entry.metadata["about"],
            additional_constraints="" if limits[0] is None else "from {:g} to {:g}".format(*limits),
            dynamic_typing=True,  # so that 2 does for 2.0; Settings checks the types
        )
        node.declare_parameter(entry.name, "" if entry.default == () else entry.default, descriptor)
    # A file may give one of our parameters to all of our nodes, under `/**`.
    return [
        kind.describe_misspelt(name)
        for name in given
        if name.rpartition(".")[2] not in ALL_SETTINGS and not name.startswith(_FRAMEWORK)
    ]


def values(node: Node, kind: type[Settings]) -> dict[str, Any]:
    given = node.get_parameters_by_prefix("")
    return {name: parameter.value for name, parameter in given.items() if kind.takes(name)}
