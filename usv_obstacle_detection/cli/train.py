"""`usv-detect train`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from usv_obstacle_detection.cli import options

STEPS = 20000
PAPER_EPOCHS = 120


def train(
    data: Annotated[list[Path], typer.Argument(help="Train on these folders of images and masks.")],
    out: Annotated[
        Path, typer.Option(help="Write checkpoints and weights here; the same command resumes.")
    ],
    val: Annotated[
        list[Path] | None,
        typer.Option(help="Fit the boxes' scores on these other labelled frames."),
    ] = None,
    boxed: options.Boxed = None,
    unlabelled: Annotated[
        list[Path] | None, typer.Option(help="Have the teachers label this folder of images.")
    ] = None,
    hold_out: options.HoldOut = None,
    weights: Annotated[
        str | None, typer.Option(help="Start from this file, not from the shipped weights.")
    ] = None,
    from_imagenet: Annotated[
        bool, typer.Option("--from-imagenet", help="Start from an ImageNet encoder alone.")
    ] = False,
    steps: Annotated[
        int,
        typer.Option(
            min=1, help="Train the default network for this many steps, and a fifth more."
        ),
    ] = STEPS,
    paper: Annotated[
        bool, typer.Option("--paper", help="Train the paper's network, its way.")
    ] = False,
    epochs: Annotated[
        int, typer.Option(min=1, help="Train the paper's network for this many epochs.")
    ] = PAPER_EPOCHS,
    seed: options.Seed = 0,
    workers: Annotated[int, typer.Option(min=0, help="Make crops in this many processes.")] = 1,
    threads: Annotated[
        int | None, typer.Option(min=1, help="Let torch use this many CPU threads.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a prior estimation network (PEN), on the GPU where there is one."""
    import torch

    from usv_obstacle_detection.datasets.pictures import find_pictures
    from usv_obstacle_detection.datasets.sites import find_sites
    from usv_obstacle_detection.detection.paper_methods import SIDE
    from usv_obstacle_detection.detection.weights import Weights
    from usv_obstacle_detection.training import calibration, export, paper_training, recipe
    from usv_obstacle_detection.training.pseudo_labels import read_example
    from usv_obstacle_detection.training.uprightness import fit_uprightness

    torch.set_num_threads(threads or max(1, torch.get_num_threads() - workers * (not paper)))
    sites, others = (
        [site for root in roots for site in find_sites(root)] for roots in (data, val or [])
    )
    path = out / ("paper_pen.safetensors" if paper else "pen.safetensors")
    options.check_new(path, overwrite)
    if paper:
        checks = paper_training.make_weak_set(others, seed) if others else None
        pen = paper_training.train_paper_pen(sites, epochs, seed, out / "paper_checkpoint.pt")
        export.paper_weights(pen, SIDE).save(path)
        if checks:
            options.show("error of the priors", {"val": paper_training.prior_errors(pen, *checks)})
    else:
        pictures = find_pictures(options.box_sources(boxed), unlabelled or [])
        held = [picture for picture in pictures if picture.is_among(hold_out or [])]
        pictures = [picture for picture in pictures if not picture.is_among(hold_out or [])]
        start = None if from_imagenet else Weights.load(weights)
        folder = out / "pseudo_labels"
        if pictures:
            from usv_obstacle_detection.training.teachers.labelling import pseudo_label

            pseudo_label(sites, pictures + held * bool(others), folder, seed)
        trained = recipe.train_pen(sites, pictures, start, out, steps, seed, workers)
        frames = [image for site in sites for image in site.images] + [p.path for p in pictures]
        trained = fit_uprightness(trained, frames)
        trained.save(path)
        if others:
            calibration.calibrate(trained, others, [read_example(folder, p)[0] for p in held]).save(
                path
            )
    typer.echo(f"The weights are {path}")
