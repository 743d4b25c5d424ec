"""`usv-detect hull` and `usv-detect mounting`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from usv_obstacle_detection.cli import options
from usv_obstacle_detection.errors import InputError


def hull(
    source: options.Input,
    out: Annotated[Path, typer.Option(help="Write the mask to this PNG file.")] = Path("hull.png"),
    topic: options.Topic = None,
    params: options.Params = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Propose a mask of the own hull, from a recording made under way."""
    from usv_obstacle_detection.core.images import write_image
    from usv_obstacle_detection.detection import ObstacleDetector
    from usv_obstacle_detection.detection.series import detect_series
    from usv_obstacle_detection.offline.survey import survey_hull

    if out.suffix.lower() != ".png":
        raise InputError(f"{out}: the mask's name must end in .png")
    preview = out.with_name(f"{out.stem}_preview.jpg")
    for path in (out, preview):
        options.check_new(path, overwrite)
    settings = options.follow_tf(source, options.load_settings(params), topic)
    detector = ObstacleDetector.from_settings(options.upright(settings).obstacle_detector)
    frames = options.read_upright(source, settings, topic)
    _, first = next(frames)
    alike = ((frame, bgr) for frame, bgr in frames if bgr.shape == first.shape)
    mask = survey_hull((bgr, scene) for _, bgr, scene in detect_series(detector, alike))
    if not mask.any():
        typer.echo("No part of the boat seems to be in view, so no mask is needed.")
        return
    write_image(out, options.orient(mask.view(np.uint8) * np.uint8(255), settings))
    write_image(
        preview, np.where(mask[..., None], first // 2 + np.array([0, 0, 127], np.uint8), first)
    )
    typer.echo(
        f"The hull takes {mask.mean():.0%} of the picture. Check {preview},"
        f" then set hull_mask:={out}"
    )


def mounting(
    source: options.Input,
    topic: options.Topic = None,
    imu_topic: options.ImuTopic = None,
    hfov: options.Hfov = None,
    params: options.Params = None,
) -> None:
    """Estimate camera_roll and camera_pitch from a recording of a horizon or a far shore."""
    from usv_obstacle_detection.offline.survey import survey_mounting

    settings = options.follow_tf(source, options.load_settings(params, hfov=hfov), topic)
    angles = survey_mounting(
        options.open_frames(source, settings, topic, imu_topic, "none"), settings
    )
    weights = angles[:, 2] ** -2
    for name, values in zip(("camera_roll", "camera_pitch"), angles.T, strict=False):
        scatter = f"{len(values)} frames scatter by {values.std():.2f}"
        typer.echo(f"{name}: {np.average(values, weights=weights):.2f}  # degrees; {scatter}")
    typer.echo(
        f"# The shore's distance leaves the pitch in doubt by {weights.mean() ** -0.5:.1f} degrees"
    )
