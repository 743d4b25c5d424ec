"""What all our nodes share: life cycle, parameters, diagnostics, and surviving their input."""

from __future__ import annotations

import gc
import re
import signal
import time
import traceback
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import cv2
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.pipeline.topics import Makers
from usv_obstacle_detection.ros import parameters
from usv_obstacle_detection.ros.conversion import message_class, to_ros
from usv_obstacle_detection.ros.inputs import Input
from usv_obstacle_detection.settings import NodeSettings

S = TypeVar("S", bound=NodeSettings)
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
TICK = 0.05  # seconds
REPEAT_LOG = 30.0  # seconds after which a lasting problem is logged again
MAX_PROBLEMS = 10  # logged in that time
EXIT_LIMIT = 4  # seconds
STARTING = 3.0  # seconds in which sources may still be starting, and problems are not logged


class BaseNode(LifecycleNode, Generic[S]):
    """A subclass gives `load`, `listen`, `tick` and `health`."""

    def __init__(self, name: str, kind: type[S], outputs: dict[str, str]) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        self._kind, self.settings = kind, kind()
        self._misspelt = parameters.declare(self, kind)
        for complaint in self._misspelt:
            self.get_logger().warning(complaint)
        self.add_on_set_parameters_callback(self._on_parameters)
        self._outputs = {
            topic: self.create_publisher(message_class(type_name), topic, 5)
            for topic, type_name in outputs.items()
        }
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._inputs: list[Input] = []
        self._state, self._refusal, self._fault, self._fault_time = "unconfigured", "", "", 0.0
        self._reported: tuple[bytes, float] = (b"", 0.0)
        self._logged: dict[str, float] = {}
        self._ticks, self._activated = 0, 0.0
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = self._refuse_invalid(service.callback)
        # On the steady clock, so that a paused simulation still shows as a silent camera.
        self.create_timer(
            TICK, self.guard(self._tick), clock=Clock(clock_type=ClockType.STEADY_TIME)
        )
        self._may_start = self.get_parameter("autostart").value is not False

    def load(self, settings: S) -> None:
        """Build the ROS-free core. If that raises InputError, the old one must stand."""
        raise NotImplementedError

    def listen(self) -> list[Input]:
        raise NotImplementedError

    def tick(self) -> None:
        """Called every TICK while active."""

    def stop(self) -> None:
        """Called on ceasing to be active."""

    def health(self) -> tuple[bytes, str, dict[str, str]]:
        """Level, message and figures, while active."""
        raise NotImplementedError

    def is_wanted(self, *topics: str) -> bool:
        return any(
            self._outputs[topic].get_subscription_count() for topic in topics or self._outputs
        )

    def send(self, makers: Makers) -> None:
        """Make and publish the message of each topic that anyone listens to."""
        for topic, make in makers.items():
            if self.is_wanted(topic):
                self._outputs[topic].publish(to_ros(make()))

    def guard(self, callback: Callable[..., None]) -> Callable[..., None]:
        """A callback whose errors become diagnostics."""

        def call(message: Any = None) -> None:  # rclpy looks at the signature
            try:
                callback() if message is None else callback(message)
            except Exception as error:
                if not rclpy.ok():
                    return
                if not isinstance(error, InputError):
                    self.get_logger().error(
                        traceback.format_exc(), throttle_duration_sec=REPEAT_LOG
                    )
                self._fault = str(error) or repr(error)
                self._fault_time = time.monotonic()
                self._log(ERROR, self._fault)

        return call

    def on_configure(self, _state: Any) -> TransitionCallbackReturn:
        try:
            settings = self._kind().update(parameters.values(self, self._kind))
            self.load(settings)
        except Exception as error:  # rclpy would drop it without a word
            self._refusal = f"cannot start: {error}"
            self.get_logger().error(self._refusal)
            return TransitionCallbackReturn.FAILURE
        self.settings, self._refusal = settings, ""
        return self._enter("inactive")

    def on_activate(self, _state: Any) -> TransitionCallbackReturn:
        self._activated, self._inputs = time.monotonic(), self.listen()
        gc.freeze()  # or a full collection would now and then hold up a frame
        return self._enter("active")

    def on_deactivate(self, _state: Any) -> TransitionCallbackReturn:
        return self._enter("inactive")

    def on_cleanup(self, _state: Any) -> TransitionCallbackReturn:
        return self._enter("unconfigured")

    def on_shutdown(self, _state: Any) -> TransitionCallbackReturn:
        return self._enter("finalized")

    def _enter(self, state: str) -> TransitionCallbackReturn:
        if self._state == "active":
            for source in self._inputs:
                source.close()
            self._inputs = []
            self.stop()
        self._state = state
        return TransitionCallbackReturn.SUCCESS

    def _refuse_invalid(self, change_state: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        def call(request: Any, response: Any) -> Any:
            try:
                return change_state(request, response)
            except RuntimeError:  # rclpy raises where it should answer
                asked = request.transition.label or request.transition.id
                self.get_logger().warning(f"refused transition {asked} while {self._state}")
                response.success = False
                return response

        return call

    def _on_parameters(self, changes: list[Any]) -> SetParametersResult:
        """Take all of the changes or none."""
        if changed := {p.name: p.value for p in changes if self._kind.takes(p.name)}:
            try:
                settings = self._kind().update(parameters.values(self, self._kind) | changed)
                if self._state != "unconfigured":
                    self.load(settings)
            except Exception as error:
                return SetParametersResult(successful=False, reason=str(error))
            self.settings, self._may_start = settings, bool(self._refusal) and settings.autostart
        return SetParametersResult(successful=True)

    def _start(self) -> None:
        may, self._may_start = self._may_start and self._state == "unconfigured", False
        if may and self.trigger_configure() == TransitionCallbackReturn.SUCCESS:
            self.trigger_activate()

    def _tick(self) -> None:
        self._start()
        self._ticks += 1
        if self._state == "active":
            self.tick()
        if self._ticks % 4 == 0:
            for source in self._inputs:
                source.refresh()
            self._report()

    def _log(self, level: bytes, text: str) -> None:
        """Once in a while for each problem, whatever its numbers."""
        now, problem = time.monotonic(), re.sub(r"\d+", "", text)
        self._logged = {old: then for old, then in self._logged.items() if now - then < REPEAT_LOG}
        if problem not in self._logged and len(self._logged) < MAX_PROBLEMS:
            self._logged[problem] = now
            if level == ERROR:  # rclpy allows one severity for each line of code
                self.get_logger().error(text)
            else:
                self.get_logger().warning(text)

    def _report(self) -> None:
        now, figures = time.monotonic(), {"state": self._state}
        level, text = (ERROR, self._refusal) if self._refusal else (WARN, self._state)
        if self._state == "active":
            level, text, more = self.health()
            figures |= more
            if self._fault and now - self._fault_time < 1:
                level, text = ERROR, self._fault
            if level != OK and now - self._activated > STARTING:
                self._log(level, text)
        if self._misspelt:
            level, text = max(level, WARN), "; ".join([text, *self._misspelt])
        if level != self._reported[0] or now - self._reported[1] > 0.9:
            self._reported = (level, now)
            values = [KeyValue(key=key, value=value) for key, value in figures.items()]
            name = self.get_fully_qualified_name()
            report = DiagnosticArray(
                status=[DiagnosticStatus(level=level, name=name, message=text, values=values)]
            )
            report.header.stamp = self.get_clock().now().to_msg()
            self._diagnostics.publish(report)


def spin(make: Callable[[], Any]) -> None:
    cv2.setNumThreads(1)  # its threads cost more than they gain on pictures this small
    # Ctrl-C is left to rclpy's own thread; a KeyboardInterrupt would race with it to shut down.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    rclpy.init()
    try:
        rclpy.spin(make())
    except Exception:
        if rclpy.ok():  # else it is the shutdown, or a call that it cut short
            raise
    shut_down()


def shut_down() -> None:
    """End ROS, and within EXIT_LIMIT the process."""
    signal.alarm(EXIT_LIMIT)  # Fast DDS may lock up at exit, if a peer leaves at the same moment
    rclpy.try_shutdown()
