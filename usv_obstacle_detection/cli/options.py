"""Options and output that several commands share."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer
from rich.console import Console
from rich.progress import track
from rich.table import Column, Table
from rich.text import Text

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.evaluation.figures import format_figure
from usv_obstacle_detection.settings import AllSettings

if TYPE_CHECKING:
    from usv_obstacle_detection.recordings.frames import Frame

Input = Annotated[
    Path,
    typer.Argument(
        metavar="INPUT", help="Read this image, folder of images, video, or ROS 1 or ROS 2 bag."
    ),
]
Topic = Annotated[str | None, typer.Option(help="Read the camera from this topic of the bag.")]
ImuTopic = Annotated[
    str | None, typer.Option(help="Read the IMU from this topic of the bag; none turns it off.")
]
OdomTopic = Annotated[
    str | None, typer.Option(help="Read odometry from this topic of the bag; none turns it off.")
]
Params = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE[=NAMESPACE]",
        help="Read the nodes' parameters from this file; options override it.",
    ),
]
Method = Annotated[
    str | None,
    typer.Option(
        help="Use pen-em (the default: a prior estimation network, then expectation-"
        "maximisation), pen, pen-ssm, pen-ssm-p, pen-ssm-u, ssm or ssm-s."
    ),
]
WeightsFile = Annotated[
    str | None, typer.Option(help="Use this file from train or adapt, not the shipped weights.")
]
Device = Annotated[
    str | None, typer.Option(help="Run the network on auto (the default), cpu or cuda.")
]
CameraHeight = Annotated[
    float | None, typer.Option(help="The lens is this many metres above the water.")
]
Hfov = Annotated[
    float | None,
    typer.Option(help="The picture spans this many degrees; camera_info overrides it."),
]
YoloModel = Annotated[
    str | None, typer.Option(help="Also run this YOLOv7 or Ultralytics ONNX export.")
]
YoloClasses = Annotated[
    str | None, typer.Option(help="Name its classes in order, as in buoy,boat,person.")
]
HullMask = Annotated[
    str | None, typer.Option(help="Ignore what is white in this image: the own boat.")
]
BitDepth = Annotated[
    int | None, typer.Option(help="The bag's 16-bit frames really use this many bits.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
Browser = Annotated[bool, typer.Option(help="Open the page.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed everything random with this.")]
Boxed = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FILE[=FOLDER]",
        help="Read boxes from this file, and their images from the folder of its name; "
        "or read this folder of YOLO labels.",
    ),
]
HoldOut = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATTERN", help="Keep boxed frames whose path matches this out of training."
    ),
]


def load_settings(
    params: Path | None, camera: str = "", topics: int = 1, **given: Any
) -> AllSettings:
    settings = AllSettings()
    if params:
        file, equals, namespace = (
            (str(params), "", "") if params.exists() else str(params).partition("=")
        )
        settings = AllSettings.load(
            Path(file), namespace if equals else None, camera, topics=topics
        )
    return settings.update({name: value for name, value in given.items() if value is not None})


def open_frames(
    path: Path,
    settings: AllSettings,
    topic: str | None,
    imu_topic: str | None = None,
    odom_topic: str | None = None,
) -> Iterable[Frame]:
    """A recording's frames, with a progress bar, and the decoder's advice at the end."""
    from usv_obstacle_detection.messages.decoding import FrameDecoder
    from usv_obstacle_detection.recordings.sources import open_recording

    decoder = FrameDecoder(settings.obstacle_detector.bit_depth)
    recording = open_recording(path, topic, imu_topic, decoder, odom_topic)

    def frames() -> Iterable[Frame]:
        yield from track(recording.frames, "Frames", recording.length, console=Console(stderr=True))
        if decoder.hint:
            warn(decoder.hint)

    return frames()


def box_sources(boxed: list[str] | None) -> list[tuple[Path, Path]]:
    parts = [text.partition("=") for text in boxed or []]
    return [
        (Path(file), Path(folder) if folder else Path(file).with_suffix(""))
        for file, _, folder in parts
    ]


def check_new(path: Path, overwrite: bool) -> None:
    """Before the work starts: the file may be written, and its folder is there."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; --out takes a file name")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; choose another --out, or add --overwrite")
    path.parent.mkdir(parents=True, exist_ok=True)


def warn(text: str) -> None:
    typer.echo(f"warning: {text}", err=True)


def show(title: str, columns: Mapping[str, Mapping[str, Any]]) -> None:
    """Print a table with a column for each outer key and a row for each inner one."""
    table = Table(*(Column(Text(name)) for name in (title, *columns)), box=None)
    for name in dict.fromkeys(name for column in columns.values() for name in column):
        table.add_row(
            Text(name), *(Text(format_figure(column.get(name, ""))) for column in columns.values())
        )
    Console(width=200).print(table, "")


def follow_tf(path: Path, settings: AllSettings, topic: str | None) -> AllSettings:
    """With `upside_down` set, if the recording's TF says so."""
    from usv_obstacle_detection.corridors import CorridorFinder
    from usv_obstacle_detection.pipeline.sensors import feed_sensor
    from usv_obstacle_detection.recordings.sources import open_recording

    finder = CorridorFinder()
    for frame in itertools.islice(open_recording(path, topic, "none", None, "none").frames, 1):
        for kind, message in frame.sensors:
            feed_sensor(finder, kind, message)
        if finder.motion.tf.is_upside_down(settings.corridor_finder.base_frame, frame.frame_id):
            return settings.update({"upside_down": True})
    return settings


def upright(settings: AllSettings) -> AllSettings:
    """The settings that suit the pictures of `read_upright`."""
    return settings.update({"upside_down": False, "hull_mask": "", "hull_polygon": ()})


def orient(image: np.ndarray, settings: AllSettings) -> np.ndarray:
    """A frame turned upright, or an upright picture turned as the frames are."""
    turn = settings.obstacle_detector.upside_down or settings.person_detector.upside_down
    return image[::-1, ::-1].copy() if turn else image


def read_upright(
    path: Path, settings: AllSettings, topic: str | None
) -> Iterator[tuple[Frame, np.ndarray]]:
    from usv_obstacle_detection.recordings.sources import read_frames

    for frame, bgr in read_frames(open_frames(path, settings, topic, "none", "none")):
        yield frame, orient(bgr, settings)
