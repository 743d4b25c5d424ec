import os
import subprocess
import sys
import time

import cv2
import pytest
from harness import poll, wait
from support import LIMIT, rippled

from usv_obstacle_detection.messages import build

PLANNER = """
import rclpy
from usv_obstacle_detection.msg import CorridorArray
rclpy.init()
node, heard = rclpy.create_node("planner"), []
node.create_subscription(CorridorArray, "{space}/corridors", heard.append, 5)
while not any(message.corridors for message in heard):
    rclpy.spin_once(node)
"""


@pytest.mark.parametrize("reliable", [True, False], ids=["reliable", "best effort"])
def test_720p_frames_of_a_default_camera_arrive(ros, frame, reliable):
    """Each frame waits for its answer, so that a slow machine drops none by itself."""
    frames = [rippled(cv2.resize(frame, (1280, 720)), seed) for seed in range(3)]
    ros.listen("sea_edge")
    ros.launch("obstacle_detector")
    stop = ros.camera(frames[0], reliable=reliable)
    ros.next("sea_edge")
    stop()
    time.sleep(0.5)
    answers, start = ros.heard["sea_edge"], len(ros.heard["sea_edge"])
    for index in range(100):
        before = len(answers)
        ros.send("image", build.image(ros.head(), frames[index % 3]))
        poll(lambda b=before: len(answers) > b, 1)
        if index + 1 - (len(answers) - start) > 1:
            break
    assert len(answers) - start >= 99


@pytest.mark.skipif(
    "USV_PRIVATE_NETWORK" not in os.environ, reason="needs root, for network namespaces"
)
def test_a_planner_on_another_computer_hears_us(ros, frame, monkeypatch):
    """Two namespaces, joined to each other alone. Each has its own /dev/shm."""
    hosts = [f"usv{os.getpid()}{side}" for side in "ab"]

    def on(host):
        private = 'mount -t tmpfs shm /dev/shm && exec "$@"'
        return ["ip", "netns", "exec", host, "sh", "-c", private, "sh"]

    def ip(command):
        subprocess.run(["ip", *command.split()], check=True, timeout=LIMIT)

    try:
        for host in hosts:
            ip(f"netns add {host}")
        ip(f"link add cable netns {hosts[0]} type veth peer name cable netns {hosts[1]}")
        for number, host in enumerate(hosts, 1):
            ip(f"-n {host} address add 10.77.0.{number}/24 dev cable")
            for link in ("lo", "cable"):
                ip(f"-n {host} link set {link} up")
        for host in hosts:  # Fast DDS looks for running links only once, when it starts
            show = ["ip", "-n", host, "link", "show", "cable"]
            wait(
                lambda command=show: b"state UP" in subprocess.check_output(command, timeout=LIMIT)
            )
        cv2.imwrite(str(ros.folder / "1.png"), frame)
        cv2.imwrite(str(ros.folder / "2.png"), rippled(frame, 0))
        monkeypatch.setenv(
            "ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET"
        )  # for processes in the namespaces
        ros.launch(prefix=on(hosts[0]))
        ros.start("replay", {"input": str(ros.folder), "loop": True}, prefix=on(hosts[0]))
        planner = [*on(hosts[1]), sys.executable, "-c", PLANNER.format(space=ros.space)]
        assert subprocess.run(planner, timeout=60).returncode == 0
    finally:
        for host in hosts:
            subprocess.run(["ip", "netns", "delete", host], timeout=LIMIT)
