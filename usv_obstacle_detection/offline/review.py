"""`index.html`: the page that plays a run. Each frame's facts are in scripts that it loads late."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from usv_obstacle_detection.core.files import write_whole
from usv_obstacle_detection.corridors import Status
from usv_obstacle_detection.offline.folder import PAGE, PAGE_DATA
from usv_obstacle_detection.offline.map_files import describe
from usv_obstacle_detection.offline.moments import Moments, Timeline, find_nearest, judge_step
from usv_obstacle_detection.offline.runner import Result
from usv_obstacle_detection.pages.templates import render_page
from usv_obstacle_detection.pipeline.overlay import LEGEND, PAINTS, to_css
from usv_obstacle_detection.settings import FinderSettings
from usv_obstacle_detection.tracking.obstacle_map import MapThing

CHUNK = 300  # steps in one script
MAX_ROUTE = 4000  # points
LONGEST_STEP = 10.0  # seconds that a jump in the stamps counts for


class Origin(NamedTuple):
    """What was run."""

    title: str = "a run"
    commands: Mapping[str, str] = {}  # for each camera's name, what opens its frames for scribbling


class Review:
    """A step is one answer, with the frames that went into it."""

    def __init__(self, folder: Path, settings: FinderSettings, origin: Origin) -> None:
        self._folder, self._settings, self._origin = folder, settings, origin
        self._moments, self._timeline = Moments(), Timeline(4)
        self._results: list[Result] = []
        self._frames: list[tuple[str, str, int, bool]] = []
        self._chunk: list[dict[str, Any]] = []
        self._route: list[list[float]] = []
        self._numbers: Counter[str] = Counter()
        self._steps, self._stamp, self._time, self._spacing, self._metric = 0, 0, 0.0, 1, False

    def add(self, result: Result, has_chart: bool) -> None:
        self._results.append(result)
        self._frames.append(
            (result.camera, result.frame.name, self._numbers[result.camera], has_chart)
        )
        self._numbers[result.camera] += 1
        if result.answered:
            self._add_step(result)
            self._results, self._frames = [], []

    def _add_step(self, last: Result) -> None:
        passage, stamp = last.passage, last.frame.recorded or last.frame.stamp
        self._time += min(max((stamp - self._stamp) / 1e9, 0), LONGEST_STEP) * bool(self._steps)
        metric, nearest = passage.status == Status.METRIC, find_nearest(passage)
        reach = max((c.clear_range for c in passage.corridors), default=0) if metric else 0
        status = (
            1 + int(passage.status) if passage.corridors else int(passage.status != Status.UNKNOWN)
        )
        self._timeline.add(status, nearest, reach, len(passage.corridors))
        for judged in judge_step(
            self._results, self._settings.boat_beam / 2 + self._settings.margin
        ):
            self._moments.add(self._steps, self._time, *judged)
        boat = passage.pose
        pose = boat and [round(value, 2) for value in (boat.place.real, boat.place.imag, boat.yaw)]
        if pose and (not self._route or self._steps >= self._route[-1][2] + self._spacing):
            self._route.append([*pose[:2], self._steps])
            if len(self._route) > MAX_ROUTE:
                self._route, self._spacing = self._route[::2], 2 * self._spacing
        metres = {
            "reach": round(reach, 1),
            "nearest": round(nearest, 1) if math.isfinite(nearest) else None,
        }
        self._chunk.append(
            {
                "time": round(self._time, 2),
                "status": status,
                "reason": passage.reason,
                "frames": self._frames,
                "pose": pose,
            }
            | metres
        )
        self._steps, self._stamp, self._metric = self._steps + 1, stamp, self._metric or metric
        if len(self._chunk) == CHUNK:
            self._write_chunk()

    def _write_chunk(self) -> None:
        number, steps = (self._steps - 1) // CHUNK, json.dumps(self._chunk, separators=(",", ":"))
        (self._folder / PAGE_DATA).mkdir(exist_ok=True)
        (self._folder / PAGE_DATA / f"frames-{number}.js").write_text(
            f"receiveFrames({number},{steps});\n"
        )
        self._chunk = []

    def finish(self, things: list[MapThing]) -> None:
        if self._chunk:
            self._write_chunk()
        statuses, nearest, reaches, counts = self._timeline.columns
        data = {
            "steps": self._steps,
            "chunk": CHUNK,
            "seconds": round(self._time, 2),
            "metric": self._metric,
            "far": 2 * self._settings.look_ahead,
            "timeline": {
                "statuses": statuses,
                "nearest": nearest,
                "corridors": reaches if self._metric else counts,
            },
            "moments": self._moments.finish(self._time / max(1, self._steps - 1)),
            "counts": self._moments.counts,
            "route": self._route,
            "things": list(map(describe, things)),
            "paints": {name: to_css(bgr) for name, bgr in PAINTS.items()},
            "commands": dict(self._origin.commands),
        }
        page = render_page(
            Path(__file__).with_suffix(".html"), title=self._origin.title, legend=LEGEND, data=data
        )
        write_whole(self._folder / PAGE, page)
