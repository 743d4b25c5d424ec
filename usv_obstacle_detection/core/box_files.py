"""Boxes stored per frame: JSON lines, the `frames.jsonl` of a run, or COCO JSON."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.errors import InputError


class BoxRecord(NamedTuple):
    image: str
    size: tuple[float, float]
    boxes: Detections  # with the file's own class names, in lower case


def _frame(record: dict[str, Any]) -> BoxRecord:
    boxes = record["boxes"]
    xyxy = np.array([[box[key] for key in ("x1", "y1", "x2", "y2")] for box in boxes], float)
    width, height = float(record["width"]), float(record["height"])
    if not (np.isfinite(xyxy).all() and width > 0 and height > 0):
        raise ValueError("a coordinate is not a number, or the image has no size")
    names = [[str(box.get("colour") or ""), str(box["class"])] for box in boxes]
    colours, classes = np.char.lower(np.char.strip(np.array(names, str).reshape(-1, 2))).T
    found = Detections.of(xyxy, [box.get("score", 1) for box in boxes], classes, colours)
    return BoxRecord(str(record.get("image", "")), (width, height), found)


def _coco_records(coco: dict[str, Any]) -> list[dict[str, Any]]:
    names = {category["id"]: category["name"] for category in coco["categories"]}
    boxes = defaultdict(list)
    for note in coco["annotations"]:
        if not note.get("iscrowd"):
            x, y, w, h = note["bbox"]
            box = {"class": names[note["category_id"]], "x1": x, "y1": y, "x2": x + w, "y2": y + h}
            boxes[note["image_id"]].append(box)
    return [{**i, "image": i.get("file_name", ""), "boxes": boxes[i["id"]]} for i in coco["images"]]


def read_box_file(path: Path) -> list[BoxRecord]:
    """Read COCO JSON (`.json`) or one JSON object a line (any other suffix)."""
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


def to_rows(boxes: Detections) -> list[dict[str, Any]]:
    keys = "x1", "y1", "x2", "y2", "score", "class", "colour"
    columns = *boxes.xyxy.round(4).T, boxes.scores.round(4), boxes.classes, boxes.colours
    return [
        dict(zip(keys, row, strict=True))
        for row in zip(*(c.tolist() for c in columns), strict=True)
    ]


def write_box_file(path: Path, record: BoxRecord) -> None:
    width, height = record.size
    line = {"image": record.image, "width": width, "height": height, "boxes": to_rows(record.boxes)}
    path.write_text(json.dumps(line) + "\n")
