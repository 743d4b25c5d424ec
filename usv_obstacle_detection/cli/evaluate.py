"""`usv-detect evaluate`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from usv_obstacle_detection.cli import options
from usv_obstacle_detection.errors import InputError

VERSION = 2


def evaluate(
    data: Annotated[
        list[Path] | None,
        typer.Argument(help="Score on these folders of images and masks, or on MODD or MODD2."),
    ] = None,
    out: Annotated[
        Path, typer.Option(help="Write scores.json and report.html to this folder.")
    ] = Path("evaluation"),
    method: options.Method = None,
    weights: options.WeightsFile = None,
    device: options.Device = None,
    masks: Annotated[
        Path | None, typer.Option(help="Score this folder of masks, not a method.")
    ] = None,
    robustness: Annotated[
        bool,
        typer.Option("--robustness", help="Score again mirrored, rolled, and in spoilt pictures."),
    ] = False,
    reliability: Annotated[
        bool, typer.Option("--reliability", help="Check the boxes' scores.")
    ] = False,
    boxed: options.Boxed = None,
    hold_out: options.HoldOut = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a method, or another tool's masks, on labelled frames."""
    from usv_obstacle_detection.core.files import write_whole
    from usv_obstacle_detection.datasets.pictures import find_pictures
    from usv_obstacle_detection.detection import ObstacleDetector
    from usv_obstacle_detection.detection.paper_methods import PEN_METHODS, SSM_METHODS
    from usv_obstacle_detection.detection.weights import (
        DEFAULT_PEN,
        PAPER_PEN,
        Weights,
        name_weights,
    )
    from usv_obstacle_detection.evaluation import box_checks, scoring
    from usv_obstacle_detection.evaluation.boxed import score_boxed, split_by_size
    from usv_obstacle_detection.evaluation.report import render_report
    from usv_obstacle_detection.evaluation.robustness import score_things, score_water

    if masks and (method or weights or robustness or reliability or boxed):
        raise InputError(
            "--masks scores finished masks, so it takes no option that needs a detector"
        )
    if not data and not boxed:
        raise InputError("give a folder of images and masks, or --boxed")
    for name in ("scores.json", "report.html"):
        options.check_new(out / name, overwrite)
    settings = options.load_settings(
        None, method=method, weights=weights, device=device
    ).obstacle_detector

    def sets() -> list[scoring.LabelledSet]:
        found = [labelled for root in data or [] for labelled in scoring.find_sets(root)]
        names = [labelled.name for labelled in found]
        return [
            s._replace(name=f"{s.name} ({i})") if names.count(s.name) > 1 else s
            for i, s in enumerate(found, 1)
        ]

    def detector() -> ObstacleDetector:  # a new one for each set, since `ssm` carries state
        return ObstacleDetector.from_settings(settings)

    named = None
    if not masks and settings.method not in SSM_METHODS:
        loaded = Weights.load(
            settings.weights, PAPER_PEN if settings.method in PEN_METHODS else DEFAULT_PEN
        )
        named = {"name": name_weights(settings.weights), "checksum": loaded.checksum}
    scores = [
        scoring.score_set(
            s, scoring.masks_method(masks, s.name) if masks else scoring.detector_method(detector())
        )
        for s in sets()
    ]
    title = str(masks or settings.method)
    figures = {s.name: s.figures for s in scores + scoring.pool_sequences(sets(), scores)}
    extras: dict[str, Any] = {}
    for labelled in sets() if robustness else []:
        extras[f"robustness of {labelled.name}"] = score_water(
            (frame[:2] for frame in labelled.frames), detector()
        )
    if reliability:
        frames = (frame[:2] for labelled in sets() for frame in labelled.frames)
        extras["boxes by score"] = box_checks.reliability(frames, detector())
    stems = [file.stem for file, _ in options.box_sources(boxed)] + list(figures)
    for file, folder in options.box_sources(boxed):
        pictures = [
            p for p in find_pictures([(file, folder)], []) if not hold_out or p.is_among(hold_out)
        ]
        scores.append(
            one := score_boxed(
                file.stem if stems.count(file.stem) == 1 else str(file), pictures, detector()
            )
        )
        extras.setdefault("boxes, classes and colours", {})[one.name] = one.figures
        extras[f"things of {one.name} by size"] = split_by_size(one.counts)
        if robustness:
            extras[f"robustness of {one.name}"] = score_things(pictures, detector())
    tables = {"water and sea edge": figures} if figures else {}
    for heading, columns in (tables := tables | extras).items():
        options.show(heading, columns)
    stored = {"version": VERSION, "scored": title, "weights": named, "sets": figures, **extras}
    stored["frames"] = {s.name: dict(s.frames) for s in scores}
    page = render_report(title, named, tables, scores)
    write_whole(out / "scores.json", json.dumps(stored, indent=1).encode())
    write_whole(out / "report.html", page)
    typer.echo(f"The report is {out / 'report.html'}")
