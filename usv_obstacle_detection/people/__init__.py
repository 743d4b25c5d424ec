"""From a frame to person and boat boxes, by the user's YOLO model."""

from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.people.detector import PersonDetector

__all__ = ["Detections", "PersonDetector"]
