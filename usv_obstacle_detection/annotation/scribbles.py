"""A scribble folder: the chosen frames, and `scribbles.json` with their strokes."""

from __future__ import annotations

import heapq
import json
import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from usv_obstacle_detection.annotation.strokes import STROKE_LABELS, Stroke
from usv_obstacle_detection.core.images import read_image, resize, write_image
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.errors import InputError

FORMAT, VERSION = "usv-scribbles", 1
MAX_POINTS = 100_000  # on one frame
STORED_WIDTH = 1280
CANDIDATES_A_PICK = 12
TWINS = 6  # mean difference in grey levels under which two thumbnails show the same view


def check_strokes(records: Any) -> list[Stroke]:
    try:
        strokes = [
            Stroke(r["label"], np.array(r["points"], float).tolist(), float(r["width"]))
            for r in records
        ]
        for stroke in strokes:
            points = np.array(stroke.points)
            if stroke.label not in STROKE_LABELS:
                raise ValueError(f"no label {stroke.label!r}")
            if points.ndim != 2 or points.shape[1] != 2 or not (np.abs(points - 0.5) <= 0.5).all():
                raise ValueError("points must be (x, y) from 0 to 1")
            if not 0 < stroke.width <= 0.5:
                raise ValueError("width must lie above 0 and up to 0.5")
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"bad stroke: {error}") from error
    if sum(len(stroke.points) for stroke in strokes) > MAX_POINTS:
        raise InputError(f"more than {MAX_POINTS} points on one frame")
    return strokes


class Scribbles:
    """`frames` maps each picture's file name in `frames/` to its strokes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.parent if folder.name == "scribbles.json" else folder
        self._path = self.folder / "scribbles.json"
        self.sources: list[str] = []
        self.frames: dict[str, list[Stroke]] = {}
        if not self._path.exists():
            return
        try:
            stored = json.loads(self._path.read_bytes())
            if stored["format"] != FORMAT or stored["version"] > VERSION:
                raise ValueError(f"{stored['format']} {stored['version']} needs another release")
            self.sources = stored["sources"]
            self.frames = {
                Path(f["image"]).name: check_strokes(f["strokes"]) for f in stored["frames"]
            }
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self._path}: not a readable scribble file ({error})") from error

    def image(self, name: str) -> np.ndarray:
        return read_image(self.folder / "frames" / name)

    def add(self, bgr: np.ndarray, strokes: Iterable[Stroke] = ()) -> None:
        (frames := self.folder / "frames").mkdir(parents=True, exist_ok=True)
        names = (f"{number:04d}.png" for number in range(len(self.frames), 10**6))
        name = next(name for name in names if not (frames / name).exists())
        write_image(frames / name, bgr)
        self.frames[name] = list(strokes)

    def save(self) -> None:
        frames = [
            {"image": name, "strokes": list(map(asdict, s))} for name, s in self.frames.items()
        ]
        partial = self._path.with_suffix(".partial")
        with partial.open("w") as file:
            json.dump(
                {"format": FORMAT, "version": VERSION, "sources": self.sources, "frames": frames},
                file,
            )
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self._path)


def pick_least_sure(
    pictures: Iterable[np.ndarray], detector: ObstacleDetector, count: int
) -> list[np.ndarray]:
    """The pictures with the most doubt, in their own order. Near twins come last."""
    heap: list[tuple[float, int, bytes, np.ndarray]] = []
    for index, bgr in enumerate(pictures):
        scene, full = detector(bgr), len(heap) >= CANDIDATES_A_PICK * count
        doubt, shows_nothing = scene.doubt, scene.blind and not scene.doubt
        if not shows_nothing and (not full or doubt > heap[0][0]):
            scale = min(1, STORED_WIDTH / max(bgr.shape))
            small = resize(bgr, (round(bgr.shape[1] * scale), round(len(bgr) * scale)))
            thumbnail = cv2.resize(small, (32, 24), interpolation=cv2.INTER_AREA).astype(float)
            packed = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 97])[1].tobytes()
            (heapq.heapreplace if full else heapq.heappush)(heap, (doubt, index, packed, thumbnail))
    distinct: list[tuple[float, int, bytes, np.ndarray]] = []
    twins: list[tuple[float, int, bytes, np.ndarray]] = []
    for entry in sorted(heap, reverse=True):
        is_twin = any(np.abs(entry[3] - other[3]).mean() < TWINS for other in distinct[:count])
        (twins if is_twin else distinct).append(entry)
    chosen = sorted((distinct + twins)[:count], key=lambda entry: entry[1])
    return [
        np.asarray(cv2.imdecode(np.frombuffer(entry[2], np.uint8), cv2.IMREAD_COLOR))
        for entry in chosen
    ]
