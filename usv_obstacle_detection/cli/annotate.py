"""`usv-detect scribble` and `usv-detect adapt`."""

from __future__ import annotations

import contextlib
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from usv_obstacle_detection.cli import options
from usv_obstacle_detection.errors import InputError

ADAPTING_STEPS = 300


def scribble(
    source: Annotated[
        Path | None,
        typer.Argument(metavar="[INPUT]", help="Pick frames from this bag, video or folder."),
    ] = None,
    out: Annotated[
        Path, typer.Option(help="Keep frames and strokes in this folder; earlier ones stay.")
    ] = Path("scribbles"),
    count: Annotated[int, typer.Option(min=1, max=200, help="Pick this many frames.")] = 10,
    topic: options.Topic = None,
    params: options.Params = None,
    weights: options.WeightsFile = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="Serve the page on this port; 0 takes a free one.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Pick the frames where the detector is least sure, and draw on them in a local page."""
    from usv_obstacle_detection.annotation.scribbles import Scribbles, pick_least_sure
    from usv_obstacle_detection.annotation.server import ScribbleServer
    from usv_obstacle_detection.detection import ObstacleDetector

    settings, scribbles = options.load_settings(params, weights=weights), Scribbles(out)
    detector = ObstacleDetector.from_settings(options.upright(settings).obstacle_detector)
    if source and (name := f"{source.resolve()} {topic or ''}".strip()) not in scribbles.sources:
        pictures = (bgr for _, bgr in options.read_upright(source, settings, topic))
        for bgr in pick_least_sure(pictures, detector, count):
            scribbles.add(bgr)
        if scribbles.frames:
            scribbles.sources.append(name)
            scribbles.save()
    if not scribbles.frames:
        raise InputError(f"{out} has no frames to draw on; give an INPUT that shows something")
    with ScribbleServer(scribbles, detector, port) as server:
        typer.echo(f"Draw at {server.url} Every stroke is saved in {out}; Ctrl-C ends.")
        if browser:
            webbrowser.open(server.url)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


def adapt(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="SCRIBBLES", help="Learn from this folder, which usv-detect scribble made."
        ),
    ],
    out: Annotated[Path, typer.Option(help="Write the weights to this file.")] = Path(
        "adapted.safetensors"
    ),
    weights: options.WeightsFile = None,
    steps: Annotated[
        int, typer.Option(min=1, help="Fine-tune for this many steps.")
    ] = ADAPTING_STEPS,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Fine-tune the network from strokes. Weights are written only if they are better."""
    import torch

    from usv_obstacle_detection.annotation.scribbles import Scribbles
    from usv_obstacle_detection.detection.weights import Weights
    from usv_obstacle_detection.training import adaptation

    options.check_new(out, overwrite)
    torch.set_num_threads(max(1, torch.get_num_threads() - 1))  # one core makes the crops
    outcome = adaptation.adapt(Scribbles(folder), Weights.load(weights), steps, seed, workers=1)
    rows = {
        f"strokes of {outcome.held_back} frames held back": outcome.stroke_error,
        "rendered water": outcome.rendered_error,
    }
    columns = {
        when: {name: f"{pair[i]:.2%}" for name, pair in rows.items()}
        for i, when in enumerate(("before", "after"))
    }
    options.show(f"wrong pixels, having learnt from {outcome.trained_on} frames", columns)
    if not outcome.better:
        raise InputError(
            "the adapted network is no better, so nothing was written; draw on more of its mistakes"
        )
    outcome.weights.save(out)
    typer.echo(f"Better. Use it with weights:={out.resolve()}")
