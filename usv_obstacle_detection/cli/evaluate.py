"""`usv-detect evaluate`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from usv_obstacle_detection.cli import options
from usv_obstacle_detection.errors import InputError

VERSION = 1


def evaluate(
    data: Annotated[
        list[Path],
        typer.Argument(help="Score on these folders of images and masks, or on MODD or MODD2."),
    ],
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
        typer.Option(
            "--robustness", help="Score again under roll, darkness, haze, blur, grey and JPEG."
        ),
    ] = False,
    reliability: Annotated[
        bool, typer.Option("--reliability", help="Check the boxes' scores.")
    ] = False,
    boxed: options.Boxed = None,
    hold_out: options.HoldOut = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a method, or another tool's masks, on labelled frames."""
    from usv_obstacle_detection.datasets.pictures import find_pictures
    from usv_obstacle_detection.detection import ObstacleDetector
    from usv_obstacle_detection.evaluation import box_checks, scoring
    from usv_obstacle_detection.evaluation.report import write_report
    from usv_obstacle_detection.evaluation.robustness import robustness as spoilt

    if masks and (method or weights or robustness or reliability or boxed):
        raise InputError(
            "--masks scores finished masks, so it takes no option that needs a detector"
        )
    for name in ("scores.json", "report.html"):
        options.check_new(out / name, overwrite)
    settings = options.load_settings(
        None, method=method, weights=weights, device=device
    ).obstacle_detector

    def sets() -> list[scoring.LabelledSet]:
        found = [labelled for root in data for labelled in scoring.find_sets(root)]
        names = [labelled.name for labelled in found]
        return [
            s._replace(name=f"{s.name} ({i})") if names.count(s.name) > 1 else s
            for i, s in enumerate(found, 1)
        ]

    def detector() -> ObstacleDetector:  # a new one for each set, since `ssm` carries state
        return ObstacleDetector.from_settings(settings)

    scores = [
        scoring.score_set(
            s, scoring.masks_method(masks, s.name) if masks else scoring.detector_method(detector())
        )
        for s in sets()
    ]
    title, figures = str(masks or settings.method), {s.name: s.figures for s in scores}
    options.show(title, figures)
    extras: dict[str, Any] = {}
    for labelled in sets() if robustness else []:
        extras[f"robustness of {labelled.name}"] = spoilt(
            (frame[:2] for frame in labelled.frames), detector()
        )
    if reliability:
        frames = (frame[:2] for labelled in sets() for frame in labelled.frames)
        extras["boxes by score: count, mean score, share real"] = box_checks.reliability(
            frames, detector()
        )
    if boxed:
        pictures = find_pictures(options.box_sources(boxed), [])
        pictures = [picture for picture in pictures if not hold_out or picture.is_among(hold_out)]
        extras["boxed things by size: count, marked, marked with water beside"] = (
            box_checks.recall_by_size(pictures, detector())
        )
    for heading, rows in extras.items():
        options.show(heading, {"": rows})
    stored = {"version": VERSION, "scored": title, "sets": figures, **extras}
    (out / "scores.json").write_text(
        json.dumps(stored | {"frames": {s.name: dict(s.frames) for s in scores}}, indent=1)
    )
    write_report(out / "report.html", title, scores, extras)
    typer.echo(f"The report is {out / 'report.html'}")
