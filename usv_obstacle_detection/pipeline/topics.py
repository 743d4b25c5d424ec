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
from usv_obstacle_detection.corridors.passage import LevelFrame
from usv_obstacle_detection.corridors.scan import RANGE_MIN, Scan
from usv_obstacle_detection.geometry.observation import BEAM
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.build import Message, message
from usv_obstacle_detection.pipeline.markers import make_markers
from usv_obstacle_detection.pipeline.overlay import draw_scene
from usv_obstacle_detection.settings import FinderSettings

Makers = dict[str, Callable[[], Message]]
LEVEL_FRAME = "camera_level"
# Nav2 holds a scan back until TF reaches 50 ms past its stamp. The odd nanoseconds keep that second
# transform from repeating the stamp of a later frame.
TF_AHEAD = 50_000_321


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


def hidden_boat_messages(head: Message, passage: Passage, settings: FinderSettings) -> Makers:
    keep_out = Detections.of(passage.hidden_boats.keep_out_xyxy, settings.confidence, BOAT)
    return (
        {}
        if passage.status == Status.UNKNOWN
        else {"hidden_boats": lambda: build.detections(head, keep_out)}
    )


def passage_messages(
    passage: Passage, stamp: int, level_frame: str, settings: FinderSettings
) -> Makers:
    level = build.header(stamp, level_frame)
    scan = passage.scan
    frame = passage.level_frame
    view = passage.map
    makers = {"corridors": lambda: build.corridors(level, passage)}
    if scan and frame:
        makers["/tf"] = lambda: _hang_level_frame(stamp, level_frame, frame)
        makers["obstacle_scan"] = lambda: build.laser_scan(
            level, scan.bearings[0], BEAM, scan.ranges, (RANGE_MIN, scan.range_max)
        )
        makers["tracks"] = lambda: build.tracks(level, passage.tracks)
    if settings.mavros_scan:  # never withheld: ArduPilot takes silence for free water
        sent = scan or Scan.unknown()
        makers["mavros_scan"] = lambda: build.laser_scan(
            level, *sent.for_mavros(), (RANGE_MIN, sent.range_max)
        )
    if view:
        makers["obstacle_map"] = lambda: build.obstacle_map(
            build.header(stamp, view.frame_id), view.things
        )
    makers["markers"] = lambda: make_markers(level, passage)
    return makers


def _hang_level_frame(stamp: int, child: str, frame: LevelFrame) -> Message:
    xyzw = Rotation.from_matrix(frame.parent_from_level).as_quat()
    both = [
        build.transform(stamp + ahead, frame.parent, child, frame.xyz, xyzw)
        for ahead in (0, TF_AHEAD)
    ]
    return message("tf2_msgs/TFMessage", transforms=both)
