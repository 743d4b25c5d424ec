"""`usv-detect run` and `usv-detect demo`."""

from __future__ import annotations

import itertools
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import track

from usv_obstacle_detection.cli import options
from usv_obstacle_detection.errors import InputError

DEMO_FRAMES = 170
SHOWN_PROBLEMS = 5


def run(
    source: options.Input,
    out: Annotated[
        Path, typer.Option(help="Write masks/, overlays/ and frames.jsonl to this folder.")
    ],
    topic: options.Topic = None,
    imu_topic: options.ImuTopic = None,
    params: options.Params = None,
    method: options.Method = None,
    weights: options.WeightsFile = None,
    device: options.Device = None,
    hull_mask: Annotated[
        str | None, typer.Option(help="Ignore what is white in this image: the own boat.")
    ] = None,
    yolo_model: options.YoloModel = None,
    yolo_classes: options.YoloClasses = None,
    camera_height: options.CameraHeight = None,
    hfov: options.Hfov = None,
    bit_depth: Annotated[
        int | None, typer.Option(help="The bag's 16-bit frames really use this many bits.")
    ] = None,
    overlays: Annotated[bool, typer.Option(help="Write a picture for each frame.")] = True,
    bag: Annotated[
        bool, typer.Option("--bag", help="Also write the nodes' topics to OUT/bag.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Run the detector and the corridor finder over a recording."""
    from usv_obstacle_detection.offline.results import PARTS, ResultWriter
    from usv_obstacle_detection.offline.runner import Pipeline

    settings = options.load_settings(
        params,
        method=method,
        weights=weights,
        device=device,
        hull_mask=hull_mask,
        yolo_model=yolo_model,
        yolo_classes=yolo_classes,
        camera_height=camera_height,
        hfov=hfov,
        bit_depth=bit_depth,
    )
    if any(source.resolve().is_relative_to(out.resolve() / part) for part in PARTS):
        raise InputError(f"{source} lies where the results would go; choose another --out")
    frames, pipeline = options.open_frames(source, settings, topic, imu_topic), Pipeline(settings)
    statuses: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    with ResultWriter(out, settings.corridor_finder, overwrite, overlays, bag) as writer:
        for frame in frames:
            result = pipeline(frame)
            writer.write(result)
            statuses[
                "unreadable" if result.bgr is None else result.passage.status.name.lower()
            ] += 1
            if result.passage.reason and (
                len(reasons) < SHOWN_PROBLEMS or result.passage.reason in reasons
            ):
                reasons[result.passage.reason] += 1
    for reason, count in reasons.items():
        options.warn(f"{reason} ({count} of {statuses.total()} frames)")
    if statuses["unreadable"] == statuses.total():
        raise InputError(f"{source}: no frame could be read")
    summary = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in statuses.items())
    typer.echo(f"{statuses.total()} frames ({summary}). Results are in {out}")


def demo(
    out: Annotated[Path, typer.Option(help="Write the results to this folder.")] = Path("usv-demo"),
    seed: options.Seed = 3,
    frames: Annotated[
        int, typer.Option(min=1, help="Stop after this many frames; there are 5 a second.")
    ] = DEMO_FRAMES,
    overwrite: options.Overwrite = False,
) -> None:
    """Steer a rendered boat past buoys and paddlers, by the real pipeline."""
    from usv_obstacle_detection.offline.results import DEMO_MARK, ResultWriter
    from usv_obstacle_detection.simulation import voyage

    marker = out / DEMO_MARK
    steps = itertools.islice(voyage.sail(voyage.course(seed, (768, 432)), seed), frames)
    with ResultWriter(
        out, voyage.SETTINGS.corridor_finder, overwrite or marker.exists(), True, False
    ) as writer:
        marker.touch()
        for step in track(steps, "Sailing", frames):
            assert step.result is not None
            writer.write(step.result)
    ending = (
        "arrived" if step.arrived else "collided" if step.clearance < 0 else "is still under way"
    )
    typer.echo(f"The boat {ending}. The pictures are in {(out / 'overlays').resolve()}")
