"""Pictures to look at: results drawn over the frame, and the water from above."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from usv_obstacle_detection.core.boxes import box_intersections
from usv_obstacle_detection.core.detections import OBSTACLE_CLASS
from usv_obstacle_detection.core.images import resize
from usv_obstacle_detection.core.labels import OBSTACLE, SKY, UNKNOWN, WATER
from usv_obstacle_detection.detection import Scene

if TYPE_CHECKING:
    from usv_obstacle_detection.corridors import Passage

RED, AMBER, YELLOW, GREEN = (40, 40, 255), (0, 170, 255), (60, 255, 255), (90, 230, 70)
MAGENTA, WHITE, GREY = (255, 80, 255), (255, 255, 255), (110, 110, 110)
PAINTS = {
    "red": RED,
    "green": GREEN,
    "yellow": YELLOW,
    "black": (0, 0, 0),
    "white": WHITE,
    "blue": (255, 120, 0),
}
_TINTS = np.zeros((256, 3), np.uint8)
_TINTS[[OBSTACLE, WATER, SKY, UNKNOWN]] = (40, 90, 160), (255, 140, 0), (230, 230, 230), (0, 0, 0)


FONT = cv2.FONT_HERSHEY_SIMPLEX
LABELLED = 0.5  # score from which a box has a label, if no surer one is in the way
SEEN_FREE, CORRIDOR = (110, 70, 25), (70, 150, 55)


def to_css(bgr: Sequence[int]) -> str:
    return "#" + bytes(bgr[::-1]).hex()


# Name, colour, and whether it is an outline.
SCENE_LEGEND = [
    *(
        (name, to_css(_TINTS[label].tolist()), False)
        for name, label in (
            ("water", WATER),
            ("sky", SKY),
            ("solid", OBSTACLE),
            ("unknown or own hull", UNKNOWN),
        )
    ),
    ("sea edge", to_css(YELLOW), True),
    ("obstacle (a buoy in its own colour)", to_css(AMBER), True),
]
LEGEND = [
    *SCENE_LEGEND,
    ("corridor", to_css(CORRIDOR), False),
    ("hidden boat", to_css(MAGENTA), True),
    ("its keep-out", to_css(WHITE), True),
    ("from above: seen free", to_css(SEEN_FREE), False),
    ("nearest that a hit may be", to_css(RED), False),
]


def _choose_font_scale(picture: np.ndarray) -> float:
    return max(0.4, len(picture) / 1100)


def _text(
    picture: np.ndarray, text: str, x: float, y: float, colour: tuple[int, ...] = WHITE
) -> None:
    scale = _choose_font_scale(picture)
    for dx, ink in ((1, (0, 0, 0)), (0, colour)):
        cv2.putText(picture, text, (int(x) + dx, int(y) + dx), FONT, scale, ink, 1, cv2.LINE_AA)


def _lines(
    picture: np.ndarray, points: np.ndarray, colour: tuple[int, ...], closed: bool = False
) -> None:
    corners = points.clip(-1e5, 1e5).round().astype(np.int32)
    cv2.polylines(picture, [corners], closed, colour, 1 + len(picture) // 600)


def _box(picture: np.ndarray, xyxy: np.ndarray, colour: tuple[int, ...]) -> None:
    _lines(picture, xyxy[np.array([[0, 1], [2, 1], [2, 3], [0, 3]])], colour, closed=True)


def draw_scene(bgr: np.ndarray, scene: Scene, max_width: int | None = None) -> np.ndarray:
    """Water blue, the edge yellow, boxes amber or in their thing's colour."""
    scale = min(1, (max_width or bgr.shape[1]) / bgr.shape[1])
    size = (round(bgr.shape[1] * scale), max(1, round(len(bgr) * scale)))
    tints = cv2.resize(cv2.applyColorMap(scene.coarse_labels, _TINTS[:, None]), size)
    picture = cv2.addWeighted(resize(bgr, size), 0.78, tints, 0.22, 0)
    if scene.blind:
        _text(picture, "BLIND", 8, len(picture) / 2, RED)
        return picture
    _lines(picture, scene.sea_edge * scale, YELLOW)
    found, written = scene.obstacles, [np.zeros(4)]
    for index in np.argsort(-found.scores):
        box, name, colour = found.xyxy[index] * scale, found.classes[index], found.colours[index]
        _box(picture, box + [-1, -1, 1, 1], PAINTS.get(colour, AMBER))
        if found.scores[index] < LABELLED:
            continue
        text = colour or (f"{found.scores[index]:.1f}" if name == OBSTACLE_CLASS else name)
        width, height = cv2.getTextSize(text, FONT, _choose_font_scale(picture), 1)[0]
        room = np.array([box[0], box[1] - 4 - height, box[0] + width, box[1] - 4])
        if not box_intersections(room[None], np.array(written)).any():
            _text(picture, text, room[0], room[3])
            written.append(room)
    return picture


def draw_passage(picture: np.ndarray, scene: Scene, passage: Passage) -> None:
    """Add corridors (green), hidden boats (magenta) and their keep-out intervals."""
    scale, boats = picture.shape[1] / max(1, scene.edge.width), passage.hidden_boats
    shaded = picture.copy()
    for c in passage.corridors:
        foot = scene.edge.near_rows[min(int(c.left_column), scene.edge.width - 1)]
        outline = np.array([[c.left_column, foot], [c.left_column, c.clear_row]] * 2)
        outline[2:] = [c.right_column, c.clear_row], [c.right_column, foot]
        if passage.ranger:
            bearings = np.linspace(c.left_bearing, c.right_bearing, 12)
            outline[[0, 3], 0] = passage.ranger.points(
                bearings[[0, -1]], 2 * passage.ranger.height
            )[:, 0]
            outline = np.vstack(
                [outline[:1], passage.ranger.points(bearings, c.clear_range), outline[3:]]
            )
        cv2.fillPoly(shaded, [(outline * scale).clip(-1e5, 1e5).astype(np.int32)], GREEN)
    cv2.addWeighted(picture, 0.75, shaded, 0.25, 0, picture)
    for box, (left, right), row in zip(
        boats.xyxy, boats.keep_out, boats.keep_out_rows, strict=True
    ):
        _box(picture, box * scale, MAGENTA)
        _lines(
            picture,
            np.array([[left, box[1]], [left, row], [right, row], [right, box[1]]]) * scale,
            WHITE,
        )
    _text(picture, passage.status.name.lower().replace("_", " "), 6, 0.03 * len(picture) + 10)


def draw_from_above(passage: Passage, side: int, extent: float) -> np.ndarray:
    """A square chart with the bow up and `extent` metres from bottom to top, or more all round."""
    all_round = bool(passage.scan and np.cos(passage.scan.bearings).min() < 0)
    chart = np.full((side, side, 3), 32, np.uint8)
    origin = np.array([0.5, 0.64 if all_round else 0.96]) * side
    rings, extent = np.arange(1, 4) * extent / 4, extent * (1.5 if all_round else 1)

    def place(bearings: np.ndarray, ranges: np.ndarray | float) -> np.ndarray:
        return origin - (np.array([np.sin(bearings), np.cos(bearings)]) * ranges).T * side / extent

    if scan := passage.scan:
        cv2.fillPoly(
            chart,
            [np.vstack([origin, place(scan.bearings, scan.clear)]).astype(np.int32)],
            SEEN_FREE,
        )
        for c in passage.corridors:
            arc = place(np.linspace(c.left_bearing, c.right_bearing, 12), c.clear_range)
            cv2.fillPoly(chart, [np.vstack([origin, arc]).astype(np.int32)], CORRIDOR)
        hit = np.isfinite(scan.ranges)
        for x, y in place(scan.bearings[hit], scan.ranges[hit]).astype(int).tolist():
            cv2.circle(chart, (x, y), 1 + side // 400, RED, -1)
    for ring in rings:
        cv2.circle(
            chart, origin.astype(int).tolist(), int(ring * side / extent), GREY, 1, cv2.LINE_AA
        )
        _text(
            chart,
            f"{ring:g} m",
            origin[0] + 3,
            origin[1] - ring * side / extent - 3,
            (170, 170, 170),
        )
    for track in (track for track in passage.tracks if track.confirmed):
        x, y = origin - track.position[::-1] * side / extent
        colour = PAINTS.get(track.colour, AMBER) if track.colour != "black" else GREY
        cv2.circle(
            chart,
            (int(x), int(y)),
            int(np.clip(track.width / 2 * side / extent, 4, 9)),
            colour,
            -1,
            cv2.LINE_AA,
        )
        danger = f": {track.time_to_collision:.0f} s" * bool(np.isfinite(track.time_to_collision))
        _text(chart, f"{track.id}{danger}", x + 6, y - 4, RED if danger else WHITE)
    cv2.fillPoly(chart, [(origin + np.array([[0, -9], [5, 6], [-5, 6]])).astype(np.int32)], WHITE)
    return chart
