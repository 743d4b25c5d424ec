"""From Observations to the scan and corridors; `CorridorFinder` is the facade."""

from usv_obstacle_detection.boats.boat_model import BoatModel, HiddenBoats
from usv_obstacle_detection.core.intervals import free_corridors
from usv_obstacle_detection.corridors.finder import CorridorFinder
from usv_obstacle_detection.corridors.passage import Corridor, Passage, Status

__all__ = [
    "BoatModel",
    "Corridor",
    "CorridorFinder",
    "HiddenBoats",
    "Passage",
    "Status",
    "free_corridors",
]
