"""`map.json`, and `map.geojson` where a bag has satellite fixes."""

from __future__ import annotations

import json
import logging
import math
from pathlib import Path
from typing import Any

import numpy as np

from usv_obstacle_detection.core.files import write_whole
from usv_obstacle_detection.corridors import CorridorFinder
from usv_obstacle_detection.messages.parse import parse_stamp
from usv_obstacle_detection.tracking.obstacle_map import MapThing

VERSION = 1
EQUATOR, FLATTENING = 6378137.0, 1 / 298.257223563  # WGS 84
LEG = 5.0  # metres between the fixes that tell how the odometry's frame is turned
LEG_MISMATCH = 0.3  # share by which the two may differ on a leg's length
ANCHOR_PERIOD = 1.0  # seconds between two fixes that the things in sight are tied to
log = logging.getLogger(__name__)


def _find_metres_a_degree(latitude: float) -> tuple[float, float]:
    """To the east and to the north."""
    squared, phi = FLATTENING * (2 - FLATTENING), math.radians(latitude)
    shrink = 1 - squared * math.sin(phi) ** 2
    across = math.radians(EQUATOR / math.sqrt(shrink))
    return across * math.cos(phi), across * (1 - squared) / shrink


class Georeference:
    """Ties each thing to the fix at which it was last seen, so that drift does not add up."""

    def __init__(self, finder: CorridorFinder) -> None:
        self._finder, self._turn, self._next = finder, 0j, 0.0
        self._leg: tuple[complex, float, float] | None = None
        self._anchors: dict[int, tuple[complex, float, float]] = {}
        self.has_fixes = False

    def add(self, fix: Any) -> None:
        stamp, finder = parse_stamp(fix.header) / 1e9, self._finder
        boat = finder.motion.odometry.at(stamp)
        if (
            boat is None
            or fix.status.status < 0
            or not (abs(fix.latitude) < 90 and abs(fix.longitude) <= 180)
        ):
            return
        antenna = finder.motion.tf.look_up(finder.settings.base_frame, fix.header.frame_id)
        place = boat.place + (complex(*antenna.xyz[:2]) * np.exp(1j * boat.yaw) if antenna else 0)
        here, self.has_fixes = (place, fix.longitude, fix.latitude), True
        start = self._leg = self._leg or here
        if abs(run := place - start[0]) > LEG:
            east, north = _find_metres_a_degree(fix.latitude)
            made = complex(
                math.remainder(fix.longitude - start[1], 360) * east,
                (fix.latitude - start[2]) * north,
            )
            self._turn += made * run.conjugate() * (abs(abs(made / run) - 1) < LEG_MISMATCH)
            self._leg = here
        if abs(stamp - self._next) >= ANCHOR_PERIOD:
            self._next, things = stamp, finder.map.list_things()
            self._anchors = {
                t.id: self._anchors[t.id]
                if t.unseen > 2 * ANCHOR_PERIOD and t.id in self._anchors
                else (complex(t.x, t.y) - place, *here[1:])
                for t in things
            }

    def locate(self, thing: MapThing) -> list[float] | None:
        """Longitude and latitude."""
        if not self._turn or self._leg is None:
            return None
        offset, longitude, latitude = self._anchors.get(thing.id) or (
            complex(thing.x, thing.y) - self._leg[0],
            *self._leg[1:],
        )
        offset = offset * self._turn / abs(self._turn)
        east, north = _find_metres_a_degree(latitude)
        return [
            round(math.remainder(longitude + offset.real / east, 360), 8),
            round(latitude + offset.imag / north, 8),
        ]


def describe(thing: MapThing) -> dict[str, Any]:
    numbers = {
        "x": thing.x,
        "y": thing.y,
        "uncertainty": math.sqrt(np.linalg.eigvalsh(thing.covariance).max()),
        "width": thing.width,
    }
    return {
        "id": thing.id,
        "class": thing.class_id,
        "colour": thing.colour,
        **{name: round(value, 3) for name, value in numbers.items()},
        "covariance": thing.covariance.round(5).tolist(),
        "velocity": [round(thing.velocity.real, 3), round(thing.velocity.imag, 3)],
    }


def write_map(folder: Path, finder: CorridorFinder, georeference: Georeference) -> None:
    if not (frame_id := finder.motion.odometry.frame_id):
        return
    things = sorted(finder.map.list_things())
    stored = {"version": VERSION, "frame_id": frame_id, "things": list(map(describe, things))}
    write_whole(folder / "map.json", json.dumps(stored, indent=1).encode())
    places = [georeference.locate(thing) for thing in things]
    if georeference.has_fixes and None in places:
        log.warning(
            "warning: no map.geojson: the boat ran under %g m, too little to tell north", LEG
        )
    elif georeference.has_fixes:
        features = [
            {
                "type": "Feature",
                "id": thing.id,
                "geometry": {"type": "Point", "coordinates": place},
                "properties": describe(thing),
            }
            for thing, place in zip(things, places, strict=True)
        ]
        collection = {"type": "FeatureCollection", "version": VERSION, "features": features}
        write_whole(folder / "map.geojson", json.dumps(collection, indent=1).encode())
