"""What the corridor finder answers for one frame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from usv_obstacle_detection.boats.boat_model import HiddenBoats
from usv_obstacle_detection.core.boxes import rotate_180
from usv_obstacle_detection.corridors.scan import Scan
from usv_obstacle_detection.geometry.odometry import BoatPose
from usv_obstacle_detection.geometry.ranging import Ranger
from usv_obstacle_detection.tracking.obstacle_map import MapThing
from usv_obstacle_detection.tracking.track import Track


class Status(IntEnum):
    UNKNOWN = 0
    IMAGE_ONLY = 1
    METRIC = 2


@dataclass(frozen=True)
class Corridor:
    """In metric corridors, any heading between the two bearings keeps the whole boat clear."""

    left_column: float
    right_column: float
    clear_row: float
    left_bearing: float = math.nan  # radians, positive to port
    right_bearing: float = math.nan
    width: float = math.nan  # metres, at the look-ahead distance
    clear_range: float = math.nan
    blind_range: float = math.nan  # metres at which the water comes into view


class LevelFrame(NamedTuple):
    """Where the frame of scan and tracks hangs in TF."""

    parent: str
    xyz: Sequence[float]
    parent_from_level: np.ndarray


class MapView(NamedTuple):
    frame_id: str
    things: list[MapThing]  # the nearest


@dataclass(frozen=True)
class Passage:
    status: Status
    reason: str = ""  # why the status is no better, or what the user should know
    sources: dict[str, float] = field(
        default_factory=dict
    )  # what it rests on, and its age in seconds
    corridors: list[Corridor] = field(default_factory=list)  # left to right in the upright picture
    hidden_boats: HiddenBoats = field(default_factory=HiddenBoats.none)
    scan: Scan | None = None
    tracks: list[Track] = field(default_factory=list)
    ranger: Ranger | None = None  # where the status is metric, with one camera
    level_frame: LevelFrame | None = None  # where the status is metric
    pose: BoatPose | None = None  # by the odometry
    map: MapView | None = None  # now and then, with odometry

    def rotate_180(self, width: int, height: int) -> Passage:
        """With its pixels in the same picture turned upside down."""
        corridors = [
            replace(
                c,
                left_column=width - c.right_column,
                right_column=width - c.left_column,
                clear_row=height - c.clear_row,
            )
            for c in self.corridors
        ]
        boats = self.hidden_boats
        keep_out, rows = width - boats.keep_out[:, ::-1], height - boats.keep_out_rows
        hidden = HiddenBoats(rotate_180(boats.xyxy, width, height), keep_out, rows)
        ranger = self.ranger and self.ranger.rotate_180()
        return replace(self, corridors=corridors, hidden_boats=hidden, ranger=ranger)
