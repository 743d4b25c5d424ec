"""The folder that `usv-detect run` writes. docs/formats.md describes it."""

from __future__ import annotations

import json
import shutil
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from usv_obstacle_detection.core.box_files import to_rows
from usv_obstacle_detection.core.images import write_image
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.offline.runner import Result
from usv_obstacle_detection.pipeline import overlay
from usv_obstacle_detection.pipeline.topics import passage_messages, scene_messages
from usv_obstacle_detection.recordings.bag_writer import BagWriter
from usv_obstacle_detection.settings import FinderSettings

VERSION = 1
OVERLAY_WIDTH = 960
PARTS = ("masks", "overlays", "bag")
DEMO_MARK = ".demo"  # results that the next demo may replace
QUEUED = 4  # frames that may wait for the disk


def _to_json(value: Any) -> Any:
    """For JSON, which has neither NaN nor infinity: both become null."""
    if isinstance(value, dict):
        return {key: _to_json(item) for key, item in value.items()}
    if isinstance(value, list | np.ndarray):
        return [_to_json(item) for item in (value if isinstance(value, list) else value.tolist())]
    if isinstance(value, float):
        return round(value, 4) if np.isfinite(value) else None
    return value


def _boxes(xyxy: np.ndarray, **columns: np.ndarray) -> list[dict[str, Any]]:
    named = dict(zip(("x1", "y1", "x2", "y2"), xyxy.T, strict=True)) | columns
    return [
        dict(zip(named, row, strict=True))
        for row in zip(*map(_to_json, named.values()), strict=True)
    ]


def _name_class(items: list[tuple[str, Any]]) -> dict[str, Any]:
    return {"class" if key == "class_id" else key: value for key, value in items}


def to_record(result: Result) -> dict[str, Any]:
    scene, passage, found = result.scene, result.passage, result.detections
    rows, boats, scan = scene.edge.rows, passage.hidden_boats, passage.scan
    corners = np.flatnonzero((np.diff(rows, prepend=-1) != 0) | (np.diff(rows, append=-1) != 0))
    return {
        "version": VERSION,
        "image": result.frame.name,
        "stamp_ns": result.frame.stamp,
        "width": scene.edge.width,
        "height": scene.edge.height,
        "blind": scene.blind,
        "status": passage.status.name.lower(),
        "reason": passage.reason,
        "sources": _to_json(passage.sources),
        "sea_edge": scene.sea_edge[corners].astype(int).tolist(),
        "obstacles": None if scene.blind else to_rows(scene.obstacles),
        "boxes": [] if found is None else to_rows(found),
        "hidden_boats": _boxes(boats.xyxy, keep_out=boats.keep_out),
        "corridors": [_to_json(asdict(corridor)) for corridor in passage.corridors],
        "scan": scan
        and _to_json({"bearings": scan.bearings, "hits": scan.ranges, "clear": scan.clear}),
        "tracks": [_to_json(asdict(track, dict_factory=_name_class)) for track in passage.tracks],
    }


def draw_result(result: Result, settings: FinderSettings) -> np.ndarray:
    """The overlay and, where the camera's height is set, the chart beside it."""
    assert result.bgr is not None
    picture = overlay.draw_scene(result.bgr, result.scene, OVERLAY_WIDTH)
    overlay.draw_passage(picture, result.scene, result.passage)
    if not settings.camera_height:
        return picture
    return np.hstack(
        [picture, overlay.draw_from_above(result.passage, len(picture), 2 * settings.look_ahead)]
    )


class ResultWriter:
    """A context manager. It writes on a second thread, a frame's line after its files."""

    def __init__(
        self, folder: Path, settings: FinderSettings, overwrite: bool, overlays: bool, bag: bool
    ) -> None:
        self._folder, self._settings, self._overlays = folder, settings, overlays
        log = folder / "frames.jsonl"
        taken = [name for name in PARTS if (folder / name).exists()]
        if taken and not log.exists():
            raise InputError(
                f"{folder / taken[0]} exists and is not from a run; choose another --out"
            )
        if log.exists() and not overwrite:
            raise InputError(
                f"{folder} holds results already; choose another --out, or add --overwrite"
            )
        (folder / DEMO_MARK).unlink(missing_ok=True)
        for name in taken:
            shutil.rmtree(folder / name)
        folder.mkdir(parents=True, exist_ok=True)
        self._log = log.open("wb", buffering=0)
        for name in PARTS[: 1 + overlays]:
            (folder / name).mkdir()
        self._bag = BagWriter(folder / "bag") if bag else None
        self._worker = ThreadPoolExecutor(1)
        self._waiting: deque[Future[None]] = deque()

    def __enter__(self) -> ResultWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.shutdown()
        self._log.close()
        if self._bag:
            self._bag.close()
        for job in self._waiting:
            job.result()

    def write(self, result: Result) -> None:
        self._waiting.append(self._worker.submit(self._write, result))
        if len(self._waiting) > QUEUED:
            self._waiting.popleft().result()

    def _write(self, result: Result) -> None:
        if result.bgr is not None:
            write_image(self._folder / "masks" / f"{result.frame.name}.png", result.scene.labels)
            if self._overlays:
                picture = draw_result(result, self._settings)
                write_image(self._folder / "overlays" / f"{result.frame.name}.jpg", picture)
        if self._bag:
            self._record(self._bag, result)
        self._log.write(json.dumps(to_record(result), separators=(",", ":")).encode() + b"\n")

    def _record(self, bag: BagWriter, result: Result) -> None:
        frame, found, level = (
            result.frame,
            result.detections,
            self._settings.scan_frame or "camera_level",
        )
        head = build.header(frame.stamp, frame.frame_id)
        makers = scene_messages(head, result.scene, result.bgr)
        makers |= passage_messages(
            result.passage, frame.stamp, frame.frame_id, level, self._settings
        )
        if found is not None:
            makers["detections"] = lambda: build.detections(head, found)
        for topic, make in makers.items():
            bag.write(topic, frame.recorded or frame.stamp, make())
