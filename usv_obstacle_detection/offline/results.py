"""The folder that `usv-detect run` writes. docs/formats.md describes it."""

from __future__ import annotations

import itertools
import json
import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from usv_obstacle_detection.core.detections import CORNERS, to_rows
from usv_obstacle_detection.core.images import write_image
from usv_obstacle_detection.corridors import CorridorFinder
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.offline.folder import LOG, PICTURES, claim_folder
from usv_obstacle_detection.offline.map_files import Georeference, write_map
from usv_obstacle_detection.offline.review import Origin, Review
from usv_obstacle_detection.offline.runner import Result
from usv_obstacle_detection.pipeline import overlay
from usv_obstacle_detection.pipeline.topics import (
    LEVEL_FRAME,
    hidden_boat_messages,
    passage_messages,
    scene_messages,
)
from usv_obstacle_detection.recordings.bag_writer import BagWriter
from usv_obstacle_detection.recordings.bags import FIX_TYPE
from usv_obstacle_detection.settings import FinderSettings

VERSION = 1
OVERLAY_WIDTH = 960
QUEUED = 4  # frames that may wait for the disk


def _to_json(value: Any) -> Any:
    """For JSON, which has neither NaN nor infinity: both become null."""
    if isinstance(value, float):
        return round(float(value), 4) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _to_json(item) for key, item in value.items()}
    if isinstance(value, list | np.ndarray):
        return np.where(np.isfinite(value), np.round(value, 4), None).tolist()  # type: ignore[call-overload]
    return value


def to_record(result: Result) -> dict[str, Any]:
    scene, passage, found = result.scene, result.passage, result.detections
    rows, boats, scan = scene.edge.rows, result.view.hidden_boats, passage.scan
    corners = np.flatnonzero((np.diff(rows, prepend=-1) != 0) | (np.diff(rows, append=-1) != 0))
    return (
        {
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
            "hidden_boats": [
                dict(zip(CORNERS, xyxy, strict=True), keep_out=span)
                for xyxy, span in zip(_to_json(boats.xyxy), _to_json(boats.keep_out), strict=True)
            ],
            "corridors": [_to_json(vars(corridor)) for corridor in passage.corridors],
            "scan": scan
            and _to_json({"bearings": scan.bearings, "hits": scan.ranges, "clear": scan.clear}),
            "tracks": [
                _to_json({"class" if k == "class_id" else k: v for k, v in vars(t).items()})
                for t in passage.tracks
            ],
        }
        | ({"camera": result.camera} if result.camera else {})
        | (
            {"pose": _to_json([pose.place.real, pose.place.imag, pose.yaw])}
            if (pose := passage.pose)
            else {}
        )
    )


def has_chart(result: Result, settings: FinderSettings) -> bool:
    return bool(settings.camera_height or result.passage.scan)


def draw_result(result: Result, settings: FinderSettings) -> np.ndarray:
    """The overlay and, where the camera's height is set, the chart beside it."""
    assert result.bgr is not None
    picture = overlay.draw_scene(result.bgr, result.scene, OVERLAY_WIDTH)
    seen = result.passage
    if result.camera:  # the corridors of several cameras are in the chart alone
        seen = replace(
            seen,
            ranger=None,
            corridors=[],
            hidden_boats=result.view.hidden_boats,
            status=result.view.status,
        )
    overlay.draw_passage(picture, result.scene, seen)
    if not has_chart(result, settings):
        return picture
    return np.hstack(
        [picture, overlay.draw_from_above(result.passage, len(picture), 2 * settings.look_ahead)]
    )


class ResultWriter:
    """It writes on a second thread, a frame's line after its files. Close it."""

    def __init__(self, folder: Path, settings: FinderSettings, overlays: bool, bag: bool) -> None:
        self._folder, self._settings, self._overlays = folder, settings, overlays
        self._log = (folder / LOG).open("wb", buffering=0)
        for part, camera in itertools.product(
            list(PICTURES)[: 1 + overlays], settings.camera_names
        ):
            (folder / part / camera).mkdir(parents=True, exist_ok=True)
        if bag and (folder / "bag").is_dir():
            (folder / "bag").rmdir()
        self._worker = ThreadPoolExecutor(1)  # SQLite must stay on one thread
        self._bag = self._worker.submit(BagWriter, folder / "bag", True).result() if bag else None
        self._waiting: deque[Future[None]] = deque()

    def close(self) -> None:
        if self._bag:
            self._waiting.append(self._worker.submit(self._bag.close))
        self._worker.shutdown()
        self._log.close()
        for job in self._waiting:
            job.result()

    def write(self, result: Result) -> None:
        self._waiting.append(self._worker.submit(self._write, result))
        if len(self._waiting) > QUEUED:
            self._waiting.popleft().result()

    def _write(self, result: Result) -> None:
        if result.bgr is not None:
            write_image(self._locate("masks", result), result.scene.labels)
            if self._overlays:
                write_image(self._locate("overlays", result), draw_result(result, self._settings))
        if self._bag:
            self._record(self._bag, result)
        self._log.write(json.dumps(to_record(result), separators=(",", ":")).encode() + b"\n")

    def _locate(self, part: str, result: Result) -> Path:
        return self._folder / part / result.camera / (result.frame.name + PICTURES[part])

    def _record(self, bag: BagWriter, result: Result) -> None:
        frame, found, settings = result.frame, result.detections, self._settings
        head = build.header(frame.stamp, frame.frame_id)
        own = scene_messages(head, result.scene, result.bgr)
        if not self._overlays:
            own.pop("overlay", None)
        if found is not None:
            own["detections"] = lambda: build.detections(head, found)
        makers = {f"{result.camera}/{topic}": make for topic, make in own.items()}
        makers |= hidden_boat_messages(head, result.view, settings)
        if result.answered:
            makers |= passage_messages(
                result.passage, frame.stamp, settings.scan_frame or LEVEL_FRAME, settings
            )
        for topic, make in makers.items():
            bag.write(topic, frame.recorded or frame.stamp, make())


@contextmanager
def write_results(
    folder: Path,
    finder: CorridorFinder,
    overwrite: bool,
    overlays: bool = True,
    bag: bool = False,
    origin: Origin | None = None,
) -> Iterator[Callable[[Result], None]]:
    """Gives the function that writes a result. Map and page follow, however the run ends."""
    with claim_folder(folder, overwrite, bag) as target:
        writer = ResultWriter(target, finder.settings, overlays, bag)
        georeference = Georeference(finder)

        review = Review(target, finder.settings, origin or Origin())

        def write(result: Result) -> None:
            for kind, message in result.frame.sensors:
                if kind == FIX_TYPE:
                    georeference.add(message)
            writer.write(result)
            review.add(result, has_chart(result, finder.settings))

        try:
            yield write
        finally:
            writer.close()
            write_map(target, finder, georeference)
            review.finish(finder.map.list_things())
