"""Plays a bag, a video or a folder through the live nodes. detect.launch.py's arguments hold."""

from launch import LaunchDescription

from usv_obstacle_detection.ros.launch_description import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch(replay=True)
