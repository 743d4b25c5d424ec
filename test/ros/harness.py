"""Starts the installed nodes as the launch file does, and plays camera and planner to them."""

import itertools
import os
import signal
import subprocess
import threading
import time
from collections import defaultdict
from pathlib import Path

import rclpy
import yaml
from ament_index_python import get_package_prefix, get_package_share_directory
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from support import rippled

from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.parse import parse_stamp
from usv_obstacle_detection.pipeline.sensors import TF_TYPE
from usv_obstacle_detection.ros.conversion import message_class, to_ros
from usv_obstacle_detection.ros.corridor_finder import BOXES, OUTPUTS
from usv_obstacle_detection.ros.dds import choose_dds_environment, read_buffer_limit
from usv_obstacle_detection.ros.launching import PACKAGE, Plan

PROGRAMS = Path(get_package_prefix(PACKAGE), "lib", PACKAGE)
PROFILE = Path(get_package_share_directory(PACKAGE), "config", "dds")
TYPES = OUTPUTS | {
    "water_mask": "sensor_msgs/msg/Image",
    "overlay": "sensor_msgs/msg/Image",
    "sea_edge": f"{PACKAGE}/msg/SeaEdge",
    "obstacles": BOXES,
    "detections": BOXES,
    "cmd_vel": "geometry_msgs/msg/Twist",
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}
DEADLINE = 40.0
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_spaces = itertools.count()


def poll(condition, seconds):
    """The condition's value, as soon as it is true or the time is up."""
    end = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < end:
        time.sleep(0.01)
    return result


def wait(condition, what="it", seconds=DEADLINE):
    result = poll(condition, seconds)
    assert result, f"waited in vain for {what}"
    return result


def stamp_of(message):
    return parse_stamp(message.header)


def publish_mountings(ros, message):
    ros.node.create_publisher(message_class(TF_TYPE), "/tf_static", LATCHED).publish(
        to_ros(message)
    )


class Harness:
    def __init__(self, folder):
        self.folder, self.space = folder, f"/t{os.getpid()}_{next(_spaces)}"
        self.node = Node("test", namespace=self.space)
        self.heard = defaultdict(list)
        self.processes = {}
        self._publishers = {}
        self._executor = SingleThreadedExecutor()
        self._stopping = threading.Event()
        self._streams = []
        self._executor.add_node(self.node)
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()
        self.listen("/diagnostics")

    def _spin(self):
        while not self._stopping.is_set():
            self._executor.spin_once(timeout_sec=0.05)

    def start(self, executable, parameters=(), remappings=(), environment=(), prefix=(), file=None):
        name = executable + dict(remappings).get("__ns", "").removeprefix(self.space).replace(
            "/", "_"
        )
        if file is None:
            file = self.folder / f"{name}.yaml"
            values = {"use_sim_time": False, **dict(parameters)}
            file.write_text(yaml.dump({"/**": {"ros__parameters": values}}))
        rules = [
            word
            for old, new in ({"__ns": self.space} | dict(remappings)).items()
            for word in ("-r", f"{old}:={new}")
        ]
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                [*prefix, PROGRAMS / executable, "--ros-args", "--params-file", file, *rules],
                env=os.environ | dict(environment),
                stdout=log,
                stderr=log,
            )

    def launch(self, only=None, prefix=(), **arguments):
        environment = choose_dds_environment(
            PROFILE, os.environ, rclpy.get_rmw_implementation_identifier(), read_buffer_limit()
        )
        plan = Plan(
            {"namespace": self.space} | {name: str(value) for name, value in arguments.items()},
            environment,
        )
        for node in plan.list_nodes() + ([plan.make_player()] if "input" in arguments else []):
            if only in (None, node["executable"]):
                remappings = [("__ns", "/" + node["namespace"]), *node["remappings"]]
                self.start(
                    node["executable"],
                    node["parameters"][0],
                    remappings,
                    node["additional_env"],
                    prefix,
                )

    def log(self, executable):
        return (self.folder / f"{executable}.log").read_text()

    def listen(self, *topics):
        for topic in topics:
            inbox = self.heard[topic]
            self.node.create_subscription(
                message_class(TYPES[topic]), topic, lambda m, to=inbox: to.append(m), 200
            )

    def publisher(self, topic, kind, reliable=True):
        if topic not in self._publishers:
            qos = 50 if reliable else qos_profile_sensor_data
            self._publishers[topic] = self.node.create_publisher(message_class(kind), topic, qos)
        return self._publishers[topic]

    def send(self, topic, message, reliable=True):
        self.publisher(topic, message.type, reliable).publish(to_ros(message))

    def head(self, stamp=None):
        return build.header(time.time_ns() if stamp is None else stamp, "camera_optical")

    def stream(self, action, rate=15):
        """Call action(0), action(1)... on a thread. Returns a function that stops that."""
        stop = threading.Event()

        def loop():
            for index in itertools.count():
                action(index)
                if stop.wait(1 / rate):
                    return

        def end():
            stop.set()
            thread.join()

        (thread := threading.Thread(target=loop)).start()
        self._streams.append(end)
        return end

    def camera(self, bgr, topic="image", reliable=True, stamp=lambda index: None):
        frames = [rippled(bgr, seed) for seed in range(3)]
        return self.stream(
            lambda i: self.send(topic, build.image(self.head(stamp(i)), frames[i % 3]), reliable)
        )

    def next(self, topic, test=lambda message: True):
        """The first message from now on that passes the test."""
        inbox, start = self.heard[topic], len(self.heard[topic])
        return wait(lambda: next(filter(test, inbox[start:]), None), f"a fitting {topic}")

    def diagnosis(self, executable, words):
        def fits(report):
            return (
                report.status[0].name == f"{self.space}/{executable}"
                and words in report.status[0].message
            )

        return self.next("/diagnostics", fits).status[0]

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        wait(client.service_is_ready, name)
        for _ in range(5):  # the first reply is lost if the server has not yet found the client
            future = client.call_async(kind.Request(**fields))
            if poll(future.done, 5):
                return future.result()
        raise AssertionError(f"no reply from {name}")

    def alive(self):
        return all(process.poll() is None for process in self.processes.values())

    def close(self):
        for end in self._streams:
            end()
        for process in self.processes.values():
            process.send_signal(signal.SIGINT)
        for name, process in self.processes.items():
            try:
                process.wait(10)
            finally:
                process.kill()
                print(f"--- {name}\n{self.log(name)}")
        self._stopping.set()
        self._thread.join()
        self.node.destroy_node()
