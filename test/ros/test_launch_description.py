"""`launch` has no wheel, so this records what the launch files ask of it."""

import importlib
import sys
from unittest import mock

import pytest


@pytest.mark.parametrize("replay", [False, True])
def test_every_argument_is_declared_in_a_scope_so_that_none_leaks(replay):
    launch = mock.Mock()
    modules = {"launch": launch, "launch.actions": launch.actions, "launch.utilities": mock.Mock()}
    with mock.patch.dict(sys.modules, modules | {"launch_ros.actions": mock.Mock()}):
        module = importlib.import_module("usv_obstacle_detection.ros.launch_description")
        module.describe_launch(replay)
    actions = launch.actions
    launch.LaunchDescription.assert_called_once_with([actions.GroupAction.return_value])
    (members,), options = actions.GroupAction.call_args
    assert options.get("scoped", True)
    declared = [call.args[0] for call in actions.DeclareLaunchArgument.call_args_list]
    assert {"params_file", "autostart"} < set(declared) and ("input" in declared) == replay
    assert members.count(actions.DeclareLaunchArgument.return_value) == len(declared)
