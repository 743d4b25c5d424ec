"""Everything that is sent for one frame: for each topic, a function that makes its message.

What is unknown is left out, since an empty message would mean "all clear".
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from usv_obstacle_detection.core.detections import BOAT, Detections
from usv_obstacle_detection.core.scene import Scene
from usv_obstacle_detection.corridors import Passage, Status
from usv_obstacle_detection.corridors.scan import RANGE_MIN
from usv_obstacle_detection.geometry.observation import BEAM
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.build import Message, message, vector
from usv_obstacle_detection.pipeline.markers import make_markers
from usv_obstacle_detection.pipeline.overlay import draw_scene
from usv_obstacle_detection.settings import FinderSettings

Makers = dict[str, Callable[[], Message]]


def scene_messages(head: Message, scene: Scene, bgr: np.ndarray | None) -> Makers:
    makers: Makers = (
        {}
        if scene.blind
        else {"obstacles": lambda: build.detections(head, scene.obstacles, as_obstacles=True)}
    )
    makers["sea_edge"] = lambda: build.sea_edge(head, scene.edge)
    if bgr is not None:
        makers["water_mask"] = lambda: build.water_mask(head, scene)
        makers["overlay"] = lambda: build.image(head, draw_scene(bgr, scene))
    return makers


def passage_messages(
    passage: Passage, stamp: int, camera_frame: str, level_frame: str, settings: FinderSettings
) -> Makers:
    image, level = build.header(stamp, camera_frame), build.header(stamp, level_frame)
    scan, ranger, boats = passage.scan, passage.ranger, passage.hidden_boats
    makers = {"corridors": lambda: build.corridors(level, passage)}
    if passage.status != Status.UNKNOWN:
        keep_out = Detections.of(boats.keep_out_xyxy, settings.confidence, BOAT)
        makers["hidden_boats"] = lambda: build.detections(image, keep_out)
    if scan and ranger:
        limits = (RANGE_MIN, scan.range_max)
        makers["/tf"] = lambda: _level_frame(
            stamp, camera_frame, level_frame, ranger.attitude.level_from_optical
        )
        makers["obstacle_scan"] = lambda: build.laser_scan(
            level, scan.bearings[0], BEAM, scan.ranges, limits
        )
        makers["tracks"] = lambda: build.tracks(level, passage.tracks)
        if settings.mavros_scan:
            makers["mavros_scan"] = lambda: build.laser_scan(level, *scan.for_mavros(), limits)
    makers["markers"] = lambda: make_markers(level, passage)
    return makers


def _level_frame(stamp: int, parent: str, child: str, level_from_optical: np.ndarray) -> Message:
    turn = vector("Quaternion", Rotation.from_matrix(level_from_optical.T).as_quat())
    stamped = message(
        "geometry_msgs/TransformStamped",
        header=build.header(stamp, parent or "camera"),
        child_frame_id=child,
        transform=message("geometry_msgs/Transform", rotation=turn),
    )
    return message("tf2_msgs/TFMessage", transforms=[stamped])
