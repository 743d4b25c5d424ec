"""Starts obstacle_detector and corridor_finder, and person_detector if given a YOLO model."""

from launch import LaunchDescription

from usv_obstacle_detection.ros.launch_description import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch(replay=False)
