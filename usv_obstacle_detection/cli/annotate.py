"""`usv-detect scribble` and `usv-detect adapt`."""

from __future__ import annotations

import contextlib
import itertools
import re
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
    frames: Annotated[
        str | None,
        typer.Option(metavar="FIRST-LAST", help="Pick only among these, counted from 0."),
    ] = None,
    topic: options.Topic = None,
    params: options.Params = None,
    weights: options.WeightsFile = None,
    after: Annotated[
        str | None,
        typer.Option(help="Also show these weights; the default is the last adapted in OUT."),
    ] = None,
    hull_mask: options.HullMask = None,
    bit_depth: options.BitDepth = None,
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, help="Serve the page on this port; 0 takes the folder's own."
        ),
    ] = 0,
    browser: options.Browser = True,
) -> None:
    """Pick the frames where the detector is least sure, and draw on them in a local page."""
    from usv_obstacle_detection.annotation.picking import pick_least_sure
    from usv_obstacle_detection.annotation.scribbles import Scribbles
    from usv_obstacle_detection.annotation.server import ScribbleServer
    from usv_obstacle_detection.detection import ObstacleDetector
    from usv_obstacle_detection.detection.weights import Weights
    from usv_obstacle_detection.recordings.sources import read_frames

    if frames and not re.fullmatch(r"\d{1,9}(-\d{1,9})?", frames):
        raise InputError(f"--frames takes FIRST-LAST, as in 120-160, not {frames!r}")
    settings = options.load_settings(
        params, weights=weights, hull_mask=hull_mask, bit_depth=bit_depth
    )
    scribbles = Scribbles(out)
    for file in (settings.obstacle_detector.weights, after):
        Weights.load(file)
    picked = []
    name = " ".join(filter(None, [str(source.resolve()) if source else "", topic, frames]))
    settings = options.follow_tf(source, settings, topic) if source else settings
    detector = ObstacleDetector.from_settings(settings.obstacle_detector)
    if source and name not in scribbles.sources:
        numbers = [int(number) for number in frames.split("-")] if frames else [0, 10**9]
        chosen = itertools.islice(
            options.open_frames(source, settings, topic, "none", "none"),
            numbers[0],
            numbers[-1] + 1,
        )
        picked = pick_least_sure((bgr for _, bgr in read_frames(chosen)), detector, count)
    if not scribbles.frames and not picked:
        raise InputError(f"{out} has no frames to draw on; give an INPUT that shows something")
    with scribbles.edit():
        scribbles.sources += [name] * bool(picked)
        for bgr, hull in picked:
            stored = scribbles.add(options.orient(bgr, settings))
            if hull is not None:
                scribbles.set_hull(stored, options.orient(hull, settings))
        if detector.hull and not source:
            for stored in scribbles.frames:
                size = scribbles.image(stored).shape[1::-1]
                scribbles.set_hull(
                    stored, options.orient(detector.hull.cells(size, size), settings)
                )
    with ScribbleServer(scribbles, port, settings.obstacle_detector.weights, after or "") as server:
        typer.echo(f"Draw at {server.url} Every stroke is saved in {out}; Ctrl-C ends.")
        if browser:
            webbrowser.open(server.url)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
        typer.echo(f"Next: {server.describe()['command']}")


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
    """Fine-tune the network from strokes and boxes. Weights are written only if they are better."""
    options.check_new(out, overwrite)
    import torch

    from usv_obstacle_detection.annotation.scribbles import Scribbles
    from usv_obstacle_detection.detection.weights import Weights
    from usv_obstacle_detection.training import adaptation

    torch.set_num_threads(max(1, torch.get_num_threads() - 1))  # one core makes the crops
    outcome = adaptation.adapt(Scribbles(folder), Weights.load(weights), steps, seed, workers=1)
    rows = {
        f"strokes of {outcome.held_back} frames held back": outcome.stroke_error,
        "rendered water": outcome.rendered_error,
    } | ({"boxed things missed or misnamed": outcome.box_error} if outcome.box_error else {})
    columns = {
        when: {name: f"{pair[i]:.2%}" for name, pair in rows.items()}
        for i, when in enumerate(("before", "after"))
    }
    options.show(f"wrong, having learnt from {outcome.trained_on} frames", columns)
    if not outcome.better:
        raise InputError(
            "the adapted network is no better, so nothing was written; draw on more of its mistakes"
        )
    outcome.weights.save(out)
    typer.echo(f"Better. Use it with weights:={out.resolve()}")
