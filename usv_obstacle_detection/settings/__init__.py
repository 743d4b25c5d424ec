"""The nodes' parameters, and what `usv-detect --params` reads."""

from usv_obstacle_detection.settings.all_nodes import AllSettings
from usv_obstacle_detection.settings.base import Settings, split_list
from usv_obstacle_detection.settings.nodes import (
    ALL_SETTINGS,
    AttitudeSettings,
    BoatSettings,
    CameraPartSettings,
    CameraSettings,
    CorridorSettings,
    DetectorSettings,
    FinderSettings,
    NodeSettings,
    OpticsSettings,
    PersonSettings,
)

__all__ = [
    "ALL_SETTINGS",
    "AllSettings",
    "AttitudeSettings",
    "BoatSettings",
    "CameraPartSettings",
    "CameraSettings",
    "CorridorSettings",
    "DetectorSettings",
    "FinderSettings",
    "NodeSettings",
    "OpticsSettings",
    "PersonSettings",
    "Settings",
    "split_list",
]
