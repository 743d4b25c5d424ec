"""`usv-detect steering`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from usv_obstacle_detection.cli import options
from usv_obstacle_detection.errors import InputError


def steering(
    source: options.Input,
    boxes: Annotated[
        Path | None,
        typer.Option(help="Count these labelled things where they stand in a corridor."),
    ] = None,
    topic: options.Topic = None,
    imu_topic: options.ImuTopic = None,
    params: options.Params = None,
    weights: options.WeightsFile = None,
    camera_height: options.CameraHeight = None,
    hfov: options.Hfov = None,
) -> None:
    """Measure how open, how steady and how safe the corridors are on a clip."""
    from usv_obstacle_detection.corridors import Passage, Status
    from usv_obstacle_detection.datasets.box_files import read_box_file
    from usv_obstacle_detection.evaluation.steering import score_steering
    from usv_obstacle_detection.offline.runner import Pipeline

    settings = options.load_settings(
        params, weights=weights, camera_height=camera_height, hfov=hfov
    )

    labels, pipeline = read_box_file(boxes) if boxes else [], Pipeline(settings)

    def answer() -> Iterator[tuple[str, Passage]]:
        for result in pipeline.run(options.open_frames(source, settings, topic, imu_topic)):
            if result.passage.status == Status.IMAGE_ONLY:
                raise InputError(f"these figures are in metres; {result.passage.reason}")
            yield result.frame.name, result.passage

    options.show(source.name, {"": score_steering(answer(), labels)})
