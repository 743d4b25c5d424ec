"""Our ROS messages, described without ROS: nodes publish them, and bags store them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from usv_obstacle_detection.core.boxes import box_centres, box_sizes
from usv_obstacle_detection.core.detections import OBSTACLE_CLASS, Detections
from usv_obstacle_detection.tracking.obstacle_map import MapThing

if TYPE_CHECKING:
    from usv_obstacle_detection.corridors import Passage
    from usv_obstacle_detection.detection import Scene, SeaEdge
    from usv_obstacle_detection.tracking.track import Track

OURS = "usv_obstacle_detection"


class Message(NamedTuple):
    type: str  # "package/msg/Name"
    fields: dict[str, Any]  # those left out keep their defaults

    def built(self, make: Callable[[str, dict[str, Any]], Any]) -> Any:
        """The real message, where `make` builds one from its type and its fields."""

        def build(value: Any) -> Any:
            if isinstance(value, list):
                return [build(item) for item in value]
            return value.built(make) if isinstance(value, Message) else value

        return make(self.type, {name: build(value) for name, value in self.fields.items()})


def message(kind: str, /, **fields: Any) -> Message:
    return Message(kind.replace("/", "/msg/"), fields)


def time(stamp: int) -> Message:
    return message("builtin_interfaces/Time", sec=stamp // 10**9, nanosec=stamp % 10**9)


def header(stamp: int, frame_id: str) -> Message:
    return message("std_msgs/Header", stamp=time(stamp), frame_id=frame_id)


def vector(kind: str, values: Sequence[float] | np.ndarray) -> Message:
    """A Point, Vector3 or Quaternion."""
    return message(f"geometry_msgs/{kind}", **dict(zip("xyzw", map(float, values), strict=False)))


def pose(xyz: Sequence[float], xyzw: Sequence[float] | np.ndarray = (0, 0, 0, 1)) -> Message:
    return message(
        "geometry_msgs/Pose", position=vector("Point", xyz), orientation=vector("Quaternion", xyzw)
    )


def image(head: Message, pixels: np.ndarray) -> Message:
    height, width = pixels.shape[:2]
    encoding, step = ("mono8", width) if pixels.ndim == 2 else ("bgr8", 3 * width)
    shape = {"height": height, "width": width, "step": step}
    return message(
        "sensor_msgs/Image", header=head, encoding=encoding, data=pixels.ravel(), **shape
    )


def water_mask(head: Message, scene: Scene) -> Message:
    return image(head, scene.water_mask.view(np.uint8) * np.uint8(255))


def sea_edge(head: Message, edge: SeaEdge) -> Message:
    return message(
        f"{OURS}/SeaEdge",
        header=head,
        width=edge.width,
        height=edge.height,
        status=int(not edge.blind),
        reason=edge.reason,
        upside_down=edge.upside_down,
        x=np.arange(len(edge.rows), dtype=np.float32),
        y=edge.rows.astype(np.float32),
        ends=np.ascontiguousarray(edge.ends),
        near_y=edge.near_rows.astype(np.float32),
        sky_y=np.asarray(() if edge.sky_rows is None else edge.sky_rows, np.float32),
    )


def hypotheses(score: float, *names: str, **more: Message) -> list[Message]:
    each = (message("vision_msgs/ObjectHypothesis", class_id=name, score=score) for name in names)
    return [message("vision_msgs/ObjectHypothesisWithPose", hypothesis=one, **more) for one in each]


def name_obstacle(name: str, colour: str) -> list[str]:
    """From the general to the particular: obstacle, buoy, buoy_red."""
    return list(dict.fromkeys([OBSTACLE_CLASS, name, f"{name}_{colour}" if colour else name]))


def detections(head: Message, boxes: Detections, as_obstacles: bool = False) -> Message:
    found = []
    columns = (
        box_centres(boxes.xyxy),
        box_sizes(boxes.xyxy),
        boxes.scores,
        boxes.classes,
        boxes.colours,
    )
    for (x, y), (w, h), score, name, colour in zip(*(c.tolist() for c in columns), strict=True):
        results = hypotheses(score, *(name_obstacle(name, colour) if as_obstacles else [name]))
        centre = message("vision_msgs/Pose2D", position=message("vision_msgs/Point2D", x=x, y=y))
        box = message("vision_msgs/BoundingBox2D", center=centre, size_x=w, size_y=h)
        found.append(message("vision_msgs/Detection2D", header=head, results=results, bbox=box))
    return message("vision_msgs/Detection2DArray", header=head, detections=found)


def corridors(head: Message, passage: Passage) -> Message:
    each = [{name: float(value) for name, value in asdict(c).items()} for c in passage.corridors]
    return message(
        f"{OURS}/CorridorArray",
        header=head,
        status=int(passage.status),
        reason=passage.reason,
        sources=list(passage.sources),
        source_ages=np.array(list(passage.sources.values()), np.float32),
        corridors=[message(f"{OURS}/Corridor", **fields) for fields in each],
    )


def laser_scan(
    head: Message, first: float, step: float, ranges: np.ndarray, limits: tuple[float, float]
) -> Message:
    return message(
        "sensor_msgs/LaserScan",
        header=head,
        angle_min=float(first),
        angle_max=float(first + step * (len(ranges) - 1)),
        angle_increment=float(step),
        range_min=float(limits[0]),
        range_max=float(limits[1]),
        ranges=ranges.astype(np.float32),
    )


def tracks(head: Message, followed: list[Track]) -> Message:
    each = [
        message(
            f"{OURS}/Track",
            id=track.id,
            confirmed=track.confirmed,
            position=vector("Point", track.position),
            velocity=vector("Vector3", track.velocity),
            covariance=track.covariance.ravel(),
            width=float(track.width),
            time_to_collision=float(track.time_to_collision),
            unseen=float(track.unseen),
            class_id=track.class_id,
            colour=track.colour,
            map_id=track.map_id,
            ground_velocity=vector("Vector3", track.ground_velocity),
            time_to_closest=float(track.time_to_closest),
            closest_distance=float(track.closest_distance),
        )
        for track in followed
    ]
    return message(f"{OURS}/TrackArray", header=head, tracks=each)


def obstacle_map(head: Message, things: list[MapThing]) -> Message:
    found = []
    for thing in things:
        place = pose((thing.x, thing.y))
        covariance = np.zeros((6, 6))
        covariance[:2, :2] = thing.covariance
        placed = message(
            "geometry_msgs/PoseWithCovariance", pose=place, covariance=covariance.ravel()
        )
        results = hypotheses(1.0, *name_obstacle(thing.class_id, thing.colour), pose=placed)
        size = vector("Vector3", (thing.width, thing.width, min(thing.width, 1)))
        box = message("vision_msgs/BoundingBox3D", center=place, size=size)
        found.append(
            message(
                "vision_msgs/Detection3D", header=head, results=results, bbox=box, id=str(thing.id)
            )
        )
    return message("vision_msgs/Detection3DArray", header=head, detections=found)


def transform(
    stamp: int, parent: str, child: str, xyz: Sequence[float], xyzw: Sequence[float] | np.ndarray
) -> Message:
    shift = message(
        "geometry_msgs/Transform",
        translation=vector("Vector3", xyz),
        rotation=vector("Quaternion", xyzw),
    )
    return message(
        "geometry_msgs/TransformStamped",
        header=header(stamp, parent),
        child_frame_id=child,
        transform=shift,
    )


def imu(head: Message, xyzw: Sequence[float] | np.ndarray) -> Message:
    return message("sensor_msgs/Imu", header=head, orientation=vector("Quaternion", xyzw))


def odometry(
    head: Message, child: str, xyz: Sequence[float], xyzw: Sequence[float] | np.ndarray
) -> Message:
    placed = message("geometry_msgs/PoseWithCovariance", pose=pose(xyz, xyzw))
    return message("nav_msgs/Odometry", header=head, child_frame_id=child, pose=placed)
