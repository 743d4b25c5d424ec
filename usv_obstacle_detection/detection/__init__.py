"""From a frame to a Scene, by a prior estimation network (PEN) and a mixture model.

The mixture is fitted to each frame by expectation-maximisation (EM).
"""

from usv_obstacle_detection.core.scene import EdgeEnd, Scene, SeaEdge
from usv_obstacle_detection.detection.detector import METHODS, ObstacleDetector

__all__ = ["METHODS", "EdgeEnd", "ObstacleDetector", "Scene", "SeaEdge"]
