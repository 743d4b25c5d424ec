"""From a frame to a Scene: the PEN, the mixture model, the sea edge and the boxes."""

from usv_obstacle_detection.core.scene import EdgeEnd, Scene, SeaEdge
from usv_obstacle_detection.detection.detector import METHODS, ObstacleDetector

__all__ = ["METHODS", "EdgeEnd", "ObstacleDetector", "Scene", "SeaEdge"]
