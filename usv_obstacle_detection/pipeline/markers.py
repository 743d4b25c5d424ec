"""Corridors and tracks, for RViz."""

from __future__ import annotations

from typing import Any

import numpy as np

from usv_obstacle_detection.corridors.passage import Passage, Status
from usv_obstacle_detection.messages.build import Message, message, pose, vector

_CYLINDER, _LINE_STRIP, _TEXT, _DELETE_ALL = 3, 4, 9, 3  # of visualization_msgs/Marker
_GREEN, _AMBER, _RED, _WHITE = (0.2, 0.9, 0.3), (1.0, 0.7, 0.0), (1.0, 0.1, 0.1), (1.0, 1.0, 1.0)


def make_markers(head: Message, passage: Passage) -> Message:
    markers = [message("visualization_msgs/Marker", header=head, action=_DELETE_ALL)]

    def add(
        space: str, kind: int, colour: tuple[float, ...], place: Any, scale: Any, **more: Any
    ) -> None:
        fields = {
            "pose": pose(place),
            "scale": vector("Vector3", scale),
            "color": message("std_msgs/ColorRGBA", **dict(zip("rgb", colour, strict=True)), a=0.9),
            "lifetime": message("builtin_interfaces/Duration", sec=1),
        }
        markers.append(
            message(
                "visualization_msgs/Marker",
                header=head,
                ns=space,
                id=len(markers),
                type=kind,
                **fields,
                **more,
            )
        )

    for corridor in passage.corridors if passage.status == Status.METRIC else []:
        arc = corridor.clear_range * np.exp(
            1j * np.linspace(corridor.right_bearing, corridor.left_bearing, 9)
        )
        points = [vector("Point", (point.real, point.imag)) for point in (0, *arc, 0)]
        add("corridors", _LINE_STRIP, _GREEN, (), (0.08,), points=points)
    for track in passage.tracks:
        colour = _RED if np.isfinite(track.time_to_collision) else _AMBER
        size = np.clip(track.width, 0.3, 5)
        add("tracks", _CYLINDER, colour, track.position, (size, size, 0.5))
        add("ids", _TEXT, _WHITE, (*track.position, 1), (0, 0, 0.6), text=str(track.id))
    return message("visualization_msgs/MarkerArray", markers=markers)
