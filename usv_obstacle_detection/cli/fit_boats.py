"""`usv-detect fit-boats`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from usv_obstacle_detection.cli import options
from usv_obstacle_detection.errors import InputError


def fit_boats(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...", help="Fit on this footage, saved detections (.jsonl) or COCO JSON."
        ),
    ],
    out: Annotated[Path, typer.Option(help="Write the boat model to this file.")] = Path(
        "boats.json"
    ),
    yolo_model: options.YoloModel = None,
    yolo_classes: options.YoloClasses = None,
    test: Annotated[
        Path | None, typer.Option(help="Score on this input, not on the last fifth.")
    ] = None,
    topic: options.Topic = None,
    params: options.Params = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit the hidden-boat model, with no labels, where person and boat were both found."""
    from usv_obstacle_detection.datasets.box_files import BoxRecord, is_box_file, read_box_file
    from usv_obstacle_detection.people import PersonDetector
    from usv_obstacle_detection.training import boat_fitting

    if out.resolve() in {path.resolve() for path in (*sources, *filter(None, [test, params]))}:
        raise InputError(f"{out} is one of the inputs; choose another --out")
    options.check_new(out, overwrite)
    settings = options.load_settings(params, yolo_model=yolo_model, yolo_classes=yolo_classes)

    def boxed_frames(path: Path) -> list[BoxRecord]:
        if is_box_file(path):
            return read_box_file(path)
        if not settings.person_detector.yolo_model:
            raise InputError(
                f"{path}: footage needs --yolo-model; saved boxes end in .jsonl or .json"
            )
        detector = PersonDetector.from_settings(options.upright(settings).person_detector)
        return [
            BoxRecord(frame.name, (bgr.shape[1], len(bgr)), detector(bgr))
            for frame, bgr in options.read_upright(path, settings, topic)
        ]

    pairs = boat_fitting.pair_up([frame for path in sources for frame in boxed_frames(path)])
    model, cut = boat_fitting.fit(pairs), len(pairs) * 4 // 5
    if test:
        title = f"on {test.name}"
        figures = boat_fitting.score(model, boat_fitting.pair_up(boxed_frames(test)))
    elif sum(len(pair.boats) for pair in pairs[:cut]) >= boat_fitting.MIN_PAIRS:
        title = "on the last fifth, fitted on the rest"
        figures = boat_fitting.score(boat_fitting.fit(pairs[:cut]), pairs[cut:])
    else:
        title, figures = "on the few frames it was fitted on", boat_fitting.score(model, pairs)
    model.save(out)
    options.show(title, figures)
    typer.echo(
        f"Fitted on {sum(len(pair.boats) for pair in pairs)} pairs. "
        f"Use it with boat_model:={out.resolve()}"
    )
