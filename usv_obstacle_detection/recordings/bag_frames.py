"""Finding the cameras and the boat's other sensors in a bag, and reading them as frames."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.messages.decoding import FrameDecoder, check_kind
from usv_obstacle_detection.messages.parse import find_info_topic, parse_orientation, parse_stamp
from usv_obstacle_detection.pipeline.sensors import IMU_TYPE, ODOMETRY_TYPE, STATIC_TF, TF_TYPE
from usv_obstacle_detection.recordings.bags import FIX_TYPE, IMAGE_TYPES, INFO_TYPE, Bag
from usv_obstacle_detection.recordings.frames import Frame, Recording
from usv_obstacle_detection.settings import split_list

OFF = "none"
log = logging.getLogger(__name__)


def _choose(topic: str | None, found: list[str], what: str, option: str) -> str | None:
    if topic is None and len(found) < 2:
        return next(iter(found), None)
    if same := [name for name in found if topic and name.strip("/") == topic.strip("/")]:
        return same[0]
    problem = f"has no {what} topic {topic}" if topic else f"has several {what} topics"
    raise InputError(
        f"the bag {problem}; choose with {option}:\n  " + "\n  ".join(found or ["(none)"])
    )


def _find_cameras(bag: Bag) -> list[str]:
    """Image topics, less depth images and the compressed copies of raw ones."""
    topics, cameras = bag.topics(*IMAGE_TYPES), []
    for topic in topics:
        message = bag.read_first(topic) if len(topics) > 1 else None
        try:
            check_kind(getattr(message, "encoding", None) or getattr(message, "format", ""))
        except InputError:
            continue
        is_copy = topic.endswith("/compressed") and topic.removesuffix("/compressed") in topics
        if not is_copy and "/Depth_" not in topic:  # the RealSense SDK stores depth as mono16
            cameras.append(topic)
    return cameras or topics


def _find_info(bag: Bag, camera: str) -> str | None:
    infos = bag.topics(INFO_TYPE)
    if len(infos) == 1 and len(bag.topics(*IMAGE_TYPES)) == 1:
        return infos[0]
    usual = find_info_topic(camera), camera.removesuffix("image/data") + "info/camera_info"
    return next((topic for topic in usual if topic in infos), None)


def _find_sensors(bag: Bag, imu_topic: str | None, odom_topic: str | None) -> set[str]:
    imus, odometries = bag.topics(IMU_TYPE), bag.topics(ODOMETRY_TYPE)
    chosen: list[str | None] = [*bag.topics(TF_TYPE), *bag.topics(FIX_TYPE)[:1]]
    if imu_topic != OFF:
        oriented = [
            t for t in imus if not t.endswith("_raw") and any(parse_orientation(bag.read_first(t)))
        ]
        plain = [topic for topic in imus if not topic.endswith("_raw")]
        chosen.append(
            _choose(imu_topic, imus if imu_topic else oriented or plain[:1], "IMU", "--imu-topic")
        )
    if odom_topic != OFF and (odom_topic or len(odometries) == 1):
        chosen.append(_choose(odom_topic, odometries, "odometry", "--odom-topic"))
    elif odom_topic is None and odometries:
        log.warning(
            "warning: no map is made; choose one of %s with --odom-topic", ", ".join(odometries)
        )
    return {topic for topic in chosen if topic}


def open_bag(
    path: Path,
    topic: str | None,
    imu_topic: str | None,
    odom_topic: str | None,
    decoder: FrameDecoder,
) -> Recording:
    """`topic` may name several cameras, with commas."""
    bag = Bag(path)
    found = bag.topics(*IMAGE_TYPES) if topic else _find_cameras(bag)
    wanted: list[Any] = split_list(topic or "") or [None]
    cameras = [name for one in wanted if (name := _choose(one, found, "camera", "--topic"))]
    if not cameras:
        raise InputError(
            f"{path}: the bag has no images, only: {', '.join(bag.types) or 'nothing'}"
        )
    if len(set(cameras)) < len(cameras):
        raise InputError(f"--topic names a camera twice: {topic}")
    infos = [_find_info(bag, camera) for camera in cameras]
    sensors = _find_sensors(bag, imu_topic, odom_topic)

    def read_frames() -> Iterator[Frame]:
        # The first frame may be recorded just before its calibration and its mounting.
        calibrations = {info: bag.read_first(info) for info in infos if info}
        samples = [
            (STATIC_TF, bag.read_first(t)) for t in bag.topics(TF_TYPE) if t.endswith("tf_static")
        ]
        counts = [0] * len(cameras)
        for name, time, message in bag.read({*cameras, *calibrations, *sensors}):
            if name in cameras:
                number = cameras.index(name)
                read = partial(decoder.decode_from, name, message)
                stamp, frame_id = parse_stamp(message.header), message.header.frame_id
                yield Frame(
                    f"{counts[number]:06d}",
                    stamp,
                    read,
                    frame_id,
                    time,
                    calibrations.get(infos[number] or ""),
                    samples,
                    number,
                )
                samples, counts[number] = [], counts[number] + 1
            elif name in calibrations:
                calibrations[name] = message
            else:
                samples.append(
                    (STATIC_TF if name.endswith("tf_static") else bag.types[name], message)
                )

    return Recording(read_frames(), sum(bag.counts[camera] for camera in cameras))
