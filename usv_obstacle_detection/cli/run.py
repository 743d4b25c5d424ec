"""`usv-detect run` and `usv-detect demo`."""

from __future__ import annotations

import itertools
import os
import shlex
import sys
import webbrowser
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.progress import track

from usv_obstacle_detection.cli import options
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.settings import split_list

DEMO_FRAMES = 190  # about
SHOWN_PROBLEMS = 5


def _make_scribble_command(source: Path, files: dict[str, Any], others: dict[str, Any]) -> str:
    """It works from any folder."""
    given = {
        name: os.path.abspath(os.path.expanduser(file)) for name, file in files.items() if file
    } | others
    pairs = ((name, str(value)) for name, value in given.items() if value)
    return shlex.join(["usv-detect", "scribble", str(source.resolve()), *itertools.chain(*pairs)])


def run(
    source: options.Input,
    out: Annotated[
        Path, typer.Option(help="Write the results, and index.html to review them, here.")
    ],
    topic: Annotated[
        str | None,
        typer.Option(help="Read the camera from this topic of the bag; give several with commas."),
    ] = None,
    imu_topic: options.ImuTopic = None,
    odom_topic: options.OdomTopic = None,
    params: options.Params = None,
    method: options.Method = None,
    weights: options.WeightsFile = None,
    device: options.Device = None,
    hull_mask: options.HullMask = None,
    yolo_model: options.YoloModel = None,
    yolo_classes: options.YoloClasses = None,
    camera_height: options.CameraHeight = None,
    hfov: options.Hfov = None,
    bit_depth: options.BitDepth = None,
    overlays: Annotated[bool, typer.Option(help="Write a picture for each frame.")] = True,
    bag: Annotated[
        bool, typer.Option("--bag", help="Also write the nodes' topics to OUT/bag.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Run the detector and the corridor finder over a recording."""
    from usv_obstacle_detection.core.scene import BLIND
    from usv_obstacle_detection.offline.folder import PAGE, PARTS
    from usv_obstacle_detection.offline.results import write_results
    from usv_obstacle_detection.offline.review import Origin
    from usv_obstacle_detection.offline.runner import Pipeline

    given: dict[str, Any] = {
        "method": method,
        "weights": weights,
        "device": device,
        "hull_mask": hull_mask,
        "yolo_model": yolo_model,
        "yolo_classes": yolo_classes,
        "camera_height": camera_height,
        "hfov": hfov,
        "bit_depth": bit_depth,
    }
    topics = len(split_list(topic or ""))
    settings = options.load_settings(params, "", topics, **given).name_cameras(topics)
    by_camera = {
        name: options.load_settings(params, name, topics, **given)
        for name in split_list(settings.corridor_finder.cameras)
    }
    if any(source.resolve().is_relative_to(out.resolve() / part) for part in PARTS):
        raise InputError(f"{source} lies where the results would go; choose another --out")
    frames = options.open_frames(source, settings, topic, imu_topic, odom_topic)
    pipeline = Pipeline(settings, by_camera)
    passed_on = {"--params": params, "--weights": weights, "--hull-mask": hull_mask}
    commands = {
        name: _make_scribble_command(source, passed_on, {"--topic": own, "--bit-depth": bit_depth})
        for name, own in zip(
            settings.corridor_finder.camera_names, split_list(topic or "") or [""], strict=True
        )
    }
    statuses: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    with write_results(
        out, pipeline.finder, overwrite, overlays, bag, Origin(source.resolve().name, commands)
    ) as write:
        for result in pipeline.run(frames):
            write(result)
            refused = result.scene.blind and result.scene.edge.reason != BLIND
            statuses["refused" if refused else result.passage.status.name.lower()] += 1
            if (reason := result.passage.reason) and (
                len(reasons) < SHOWN_PROBLEMS or reason in reasons
            ):
                reasons[reason] += 1
        for reason, count in reasons.items():
            options.warn(f"{reason} ({count} of {statuses.total()} frames)")
        if statuses["refused"] == statuses.total():
            raise InputError(f"{source}: no frame could be used")
    summary = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in statuses.items())
    typer.echo(f"{statuses.total()} frames ({summary}). Review them in {out / PAGE}")


def demo(
    out: Annotated[Path, typer.Option(help="Write the results to this folder.")] = Path("usv-demo"),
    seed: options.Seed = 0,
    frames: Annotated[
        int | None, typer.Option(min=1, help="Stop after this many frames; there are 5 a second.")
    ] = None,
    overwrite: options.Overwrite = False,
    browser: options.Browser = True,
) -> None:
    """Steer a rendered boat through a course of gates, by the real pipeline."""
    from usv_obstacle_detection.offline.folder import DEMO_MARK, PAGE
    from usv_obstacle_detection.offline.results import write_results
    from usv_obstacle_detection.offline.review import Origin
    from usv_obstacle_detection.simulation.voyage import GATES, ONE_CAMERA, Voyage, lay_gates

    voyage, marker = Voyage(lay_gates(seed, (960, 540)), seed, rig=ONE_CAMERA), out / DEMO_MARK
    with write_results(
        out, voyage.pipeline.finder, overwrite or marker.exists(), origin=Origin("the demo")
    ) as write:
        for step in track(itertools.islice(voyage, frames), "Sailing", frames or DEMO_FRAMES):
            write(step.results[0])
    marker.touch()
    page = (out / PAGE).resolve()
    if browser and sys.stdout.isatty():
        webbrowser.open(page.as_uri())
    ending = "arrived" if step.arrived else "collided" if step.clearance < 0 else "was stopped"
    typer.echo(f"The boat {ending} after {voyage.gates_run} of {GATES} gates. See {page}")
