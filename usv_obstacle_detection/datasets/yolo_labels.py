"""YOLO's text labels: a file for each image, and a line `class x y width height` for each box."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml

from usv_obstacle_detection.core.boxes import from_centres
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.images import list_images, read_image
from usv_obstacle_detection.errors import InputError

NAME_FILES = (
    "data.yaml",
    "dataset.yaml",
    "data.yml",
    "classes.txt",
    "obj.names",
    "_darknet.labels",
)


def _find_images(folder: Path) -> Iterator[Path]:
    for place in (
        folder,
        *sorted(p for depth in ("*", "*/*") for p in folder.glob(depth) if p.is_dir()),
    ):
        yield from list_images(place)


def find_yolo_labels(path: Path) -> dict[Path, Path | None]:
    """Each image under a folder or beside a data.yaml, with its labels; empty if none has any."""
    folder = (
        path.parent
        if path.suffix.lower() in (".yaml", ".yml") or path.name.lower() == "labels"
        else path
    )
    pairs: dict[Path, Path | None] = {}
    for image in _find_images(folder.resolve()) if folder.is_dir() else ():
        parts = ["labels" if part.lower() == "images" else part for part in image.parts[-3:]]
        places = Path(*image.parts[:-3], *parts).with_suffix(".txt"), image.with_suffix(".txt")
        pairs[image] = next((place for place in places if place.is_file()), None)
    return pairs if any(pairs.values()) else {}


def _read_names(path: Path, label: Path) -> list[str]:
    places = [path] * path.is_file() + [
        folder / name for folder in label.parents[:3] for name in NAME_FILES
    ]
    if (file := next((place for place in places if place.is_file()), None)) is None:
        raise InputError(
            f"{path}: the labels' classes have no names; put data.yaml or classes.txt beside them"
        )
    try:
        text = file.read_text(encoding="utf-8-sig")
        names = (
            yaml.safe_load(text)["names"]
            if file.suffix.lower() in (".yaml", ".yml")
            else text.strip().splitlines()
        )
        return [str(names[number]).strip().lower() for number in range(len(names))]
    except (yaml.YAMLError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{file}: holds no list of class names") from error


def _parse_line(line: str, names: list[str]) -> tuple[list[float], float, str]:
    """Corners in shares of the image, score and name. An outline gives the box around it."""
    number, *values = map(float, line.replace(",", " ").split())
    if len(values) < 4 or not all(-0.5 <= value <= 1.5 for value in values):
        raise ValueError("expected a class, then x, y, width and height from 0 to 1")
    if number not in range(len(names)):
        raise ValueError(f"class {number:g} is not among the {len(names)} that are named")
    score = values[-1] if len(values) % 2 else 1.0
    points = np.reshape(values[: len(values) // 2 * 2], (-1, 2))
    corners = (
        from_centres(*points)
        if len(points) == 2
        else np.append(points.min(axis=0), points.max(axis=0))
    )
    return corners.tolist(), score, names[int(number)]


def read_yolo_labels(path: Path) -> Iterator[tuple[Path, tuple[int, int], Detections]]:
    """An image without a label file has nothing in it."""
    if not (pairs := find_yolo_labels(path)):
        raise InputError(f"{path}: holds no images with YOLO labels beside them, or in labels/")
    names = _read_names(path, next(filter(None, pairs.values())))
    for image, label in pairs.items():
        rows = []
        for number, line in enumerate(
            label.read_text("utf-8-sig", "replace").splitlines() if label else [], 1
        ):
            try:
                rows += [_parse_line(line, names)] if line.strip() else []
            except ValueError as error:
                raise InputError(f"{label}, line {number}: {error}") from error
        size = read_image(image).shape[1::-1]
        corners, scores, classes = zip(*rows, strict=True) if rows else ((), (), ())
        yield (
            image,
            (size[0], size[1]),
            Detections.of(np.reshape(corners, (-1, 4)) * (size * 2), scores, classes),
        )
