"""An example subscriber: it steers around whatever closes the corridors.

It goes straight on or, with the parameter `gates`, through the red and green gates of the map.
"""

from __future__ import annotations

import time

from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from vision_msgs.msg import Detection3DArray

from usv_obstacle_detection.corridors.gates import GatePilot
from usv_obstacle_detection.corridors.steering import Helm
from usv_obstacle_detection.geometry.odometry import OdometryHistory
from usv_obstacle_detection.messages.parse import parse_map, parse_odometry, parse_stamp
from usv_obstacle_detection.msg import CorridorArray

PATIENCE = 0.5  # seconds


class ExamplePlanner(Node):
    def __init__(self) -> None:
        super().__init__("example_planner")
        gates = bool(self.declare_parameter("gates", False).value)
        self._helm, self._heard = Helm(has_map=gates), 0.0
        self._commands = self.create_publisher(Twist, "cmd_vel", 1)
        self.create_subscription(CorridorArray, "corridors", self._steer, 1)
        self._pilot = GatePilot() if gates else None
        self._odometry = OdometryHistory()
        if self._pilot:
            self.create_subscription(Detection3DArray, "obstacle_map", self._on_map, 1)
            self.create_subscription(Odometry, "odom", self._on_odometry, qos_profile_sensor_data)
        self.create_timer(0.1, self._stop_if_deaf, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _on_map(self, message: Detection3DArray) -> None:
        assert self._pilot is not None
        self._pilot.things = parse_map(message)

    def _on_odometry(self, message: Odometry) -> None:
        self._odometry.add(*parse_odometry(message)[:4])

    def _steer(self, message: CorridorArray) -> None:
        now, command = time.monotonic(), Twist()
        seconds, self._heard = min(now - self._heard, PATIENCE), now
        goal: float | None = 0.0
        if self._pilot:
            boat = self._odometry.at(parse_stamp(message.header) / 1e9)
            goal = boat and self._pilot(boat)
        metric = message.status == CorridorArray.STATUS_METRIC and goal is not None
        command.linear.x, command.angular.z = map(
            float, self._helm(metric, message.corridors, goal or 0.0, seconds)
        )
        self._commands.publish(command)

    def _stop_if_deaf(self) -> None:
        """A corridor finder that has died cannot say "unknown"."""
        if time.monotonic() - self._heard > PATIENCE:
            self._commands.publish(Twist())
