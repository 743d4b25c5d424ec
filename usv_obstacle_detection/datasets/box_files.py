"""Boxes stored per frame: JSON lines, the `frames.jsonl` of a run, COCO JSON, or YOLO's labels."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from usv_obstacle_detection.core.detections import CORNERS, Detections, to_rows
from usv_obstacle_detection.datasets.yolo_labels import find_yolo_labels, read_yolo_labels
from usv_obstacle_detection.errors import InputError


class BoxRecord(NamedTuple):
    image: str
    size: tuple[float, float]
    boxes: Detections  # with the file's own class names, in lower case


def _frame(record: dict[str, Any]) -> BoxRecord:
    boxes = record["boxes"]
    xyxy = np.array([[box[key] for key in CORNERS] for box in boxes], float)
    width, height = float(record["width"]), float(record["height"])
    if not (np.isfinite(xyxy).all() and width > 0 and height > 0):
        raise ValueError("a coordinate is not a number, or the image has no size")
    names = [[str(box.get("colour") or ""), str(box["class"])] for box in boxes]
    colours, classes = np.char.lower(np.char.strip(np.array(names, str).reshape(-1, 2))).T
    found = Detections.of(xyxy, [box.get("score", 1) for box in boxes], classes, colours)
    return BoxRecord(str(record.get("image", "")), (width, height), found)


def _to_key(value: object) -> str:
    """Tools write the same id as 1, 1.0 or "1"."""
    return str(value).strip().removesuffix(".0")


def _coco_records(coco: dict[str, Any]) -> list[dict[str, Any]]:
    names = {_to_key(category["id"]): category["name"] for category in coco["categories"]}
    boxes = defaultdict(list)
    for note in coco["annotations"]:
        if not note.get("iscrowd"):
            x, y, w, h = map(float, note["bbox"])
            box = {
                "class": names[_to_key(note["category_id"])],
                "x1": x,
                "y1": y,
                "x2": x + w,
                "y2": y + h,
            }
            boxes[_to_key(note["image_id"])].append(box)
    if strays := boxes.keys() - {_to_key(image["id"]) for image in coco["images"]}:
        raise ValueError(f"there is no image with the id {min(strays)}")
    return [
        {**i, "image": i.get("file_name", ""), "boxes": boxes[_to_key(i["id"])]}
        for i in coco["images"]
    ]


def is_box_file(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".jsonl", ".ndjson") or bool(find_yolo_labels(path))


def read_box_file(path: Path) -> list[BoxRecord]:
    """Read YOLO's labels (a folder), COCO JSON (`.json`), or one JSON object a line."""
    if path.is_dir() or path.suffix.lower() in (".yaml", ".yml"):
        return [BoxRecord(str(image), size, boxes) for image, size, boxes in read_yolo_labels(path)]
    place = str(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() == ".json":
            return [_frame(record) for record in _coco_records(json.loads(text))]
        frames = []
        for number, line in enumerate(text.split("\n"), 1):
            place = f"{path}, line {number}"
            if line.strip():
                frames.append(_frame(json.loads(line)))
    except KeyError as error:
        raise InputError(f"{place}: {error} is missing") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{place}: not a record of boxes ({error})") from error
    return frames


def write_box_file(path: Path, record: BoxRecord) -> None:
    width, height = record.size
    line = {"image": record.image, "width": width, "height": height, "boxes": to_rows(record.boxes)}
    path.write_text(json.dumps(line) + "\n")
