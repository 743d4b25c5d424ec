"""An example subscriber: it steers straight on, around whatever closes the corridors."""

from __future__ import annotations

import time

from geometry_msgs.msg import Twist
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from usv_obstacle_detection.corridors.steering import Helm
from usv_obstacle_detection.msg import CorridorArray

PATIENCE = 0.5  # seconds


class ExamplePlanner(Node):
    def __init__(self) -> None:
        super().__init__("example_planner")
        self._helm, self._heard = Helm(), 0.0
        self._commands = self.create_publisher(Twist, "cmd_vel", 1)
        self.create_subscription(CorridorArray, "corridors", self._steer, 1)
        self.create_timer(0.1, self._stop_if_deaf, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _steer(self, message: CorridorArray) -> None:
        now, command = time.monotonic(), Twist()
        seconds, self._heard = min(now - self._heard, PATIENCE), now
        metric = message.status == CorridorArray.STATUS_METRIC
        command.linear.x, command.angular.z = map(
            float, self._helm(metric, message.corridors, 0.0, seconds)
        )
        self._commands.publish(command)

    def _stop_if_deaf(self) -> None:
        """A corridor finder that has died cannot say "unknown"."""
        if time.monotonic() - self._heard > PATIENCE:
            self._commands.publish(Twist())
