"""`usv-detect train`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from usv_obstacle_detection.cli import options

STEPS = 25000
PAPER_EPOCHS = 120


def train(
    data: Annotated[list[Path], typer.Argument(help="Folders of images and masks.")],
    out: Annotated[
        Path, typer.Option(help="The folder for checkpoints and weights; the same command resumes.")
    ],
    val: Annotated[
        list[Path] | None,
        typer.Option(help="Other labelled frames, on which the boxes' scores are fitted."),
    ] = None,
    boxed: options.Boxed = None,
    unlabelled: Annotated[
        list[Path] | None, typer.Option(help="A folder of images for the teacher to label.")
    ] = None,
    hold_out: options.HoldOut = None,
    steps: Annotated[int, typer.Option(min=1, help="Of the default network.")] = STEPS,
    paper: Annotated[
        bool, typer.Option("--paper", help="Train the paper's network, its way.")
    ] = False,
    epochs: Annotated[int, typer.Option(min=1, help="Of the paper's network.")] = PAPER_EPOCHS,
    seed: options.Seed = 0,
    workers: Annotated[int, typer.Option(min=0, help="Processes that make crops.")] = 1,
    threads: Annotated[int | None, typer.Option(min=1, help="CPU threads for torch.")] = None,
) -> None:
    """Train a PEN, on the GPU where there is one."""
    import torch

    from usv_obstacle_detection.datasets.pictures import find_pictures
    from usv_obstacle_detection.datasets.sites import find_sites
    from usv_obstacle_detection.detection.paper_methods import SIDE
    from usv_obstacle_detection.training import calibration, export, paper_training, recipe

    torch.set_num_threads(threads or max(1, torch.get_num_threads() - workers * (not paper)))
    sites, others = (
        [site for root in roots for site in find_sites(root)] for roots in (data, val or [])
    )
    out.mkdir(parents=True, exist_ok=True)
    if paper:
        path = out / "paper_pen.safetensors"
        pen = paper_training.train_paper_pen(sites, epochs, seed, out / "paper_checkpoint.pt")
        export.paper_weights(pen, SIDE).save(path)
        if others:
            options.show(
                "error of the priors", {"val": paper_training.prior_errors(pen, others, seed)}
            )
    else:
        path = out / "pen.safetensors"
        pictures = find_pictures(options.box_sources(boxed), unlabelled or [], hold_out or [])
        weights = recipe.train_pen(sites, pictures, out, steps, seed, workers)
        weights.save(path)
        if others:
            calibration.calibrate(weights, others).save(path)
    typer.echo(f"The weights are {path}")
