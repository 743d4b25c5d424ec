"""The `usv-detect` command. Each command imports what it needs when it runs, to start fast."""

from __future__ import annotations

import logging
import sys

import typer

from usv_obstacle_detection.cli import (
    annotate,
    bench,
    evaluate,
    fit_boats,
    run,
    steering,
    survey,
    train,
)
from usv_obstacle_detection.errors import InputError

TRAINING_LIBRARIES = ("torch", "transformers", "huggingface_hub")

app = typer.Typer(
    help="Detect obstacles and free corridors for a small unmanned boat, from one camera.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run.demo,
    run.run,
    survey.hull,
    survey.mounting,
    evaluate.evaluate,
    steering.steering,
    train.train,
    annotate.scribble,
    annotate.adapt,
    fit_boats.fit_boats,
    bench.bench,
):
    app.command()(command)


def main() -> None:
    log = logging.getLogger("usv_obstacle_detection")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    log.propagate = False
    try:
        app(prog_name="usv-detect")
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        if error.name not in TRAINING_LIBRARIES:
            raise
        sys.exit(f"error: this needs {error.name}; in the checkout, run: pip install '.[train]'")
