"""The output layouts of YOLO exporters. Anything else is refused, never guessed at."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

import numpy as np

from usv_obstacle_detection.core.detections import BOAT, PERSON, Detections, parse_name
from usv_obstacle_detection.errors import InputError

COCO_CLASSES = 80
HOW_TO_EXPORT = (
    "Export YOLOv7 with `python export.py --weights yolov7.pt --grid --simplify` (add `--end2end "
    "--max-wh 640` for NMS in the model), or an Ultralytics model with `yolo export format=onnx`."
)


@dataclass(frozen=True)
class ModelFacts:
    """What an export says of itself. YOLOv7's say nothing, and are taken to know COCO."""

    classes: dict[int, str] = field(default_factory=lambda: {0: PERSON, 8: BOAT, 37: BOAT})
    class_count: int = COCO_CLASSES

    @classmethod
    def from_metadata(cls, metadata: dict[str, str]) -> ModelFacts:
        if metadata.get("task", "detect") != "detect":
            raise InputError(f"this is a {metadata['task']} model, not a detector. {HOW_TO_EXPORT}")
        if "RTDETR" in metadata.get("head", "") + metadata.get("description", "").replace("-", ""):
            raise InputError(f"RT-DETR exports are not supported. {HOW_TO_EXPORT}")
        if "names" not in metadata:
            return cls()
        try:
            names = ast.literal_eval(metadata["names"])
            names = names if isinstance(names, dict) else dict(enumerate(names))
        except (ValueError, SyntaxError, TypeError) as error:
            raise InputError("the model's list of class names is unreadable") from error
        classes = {
            int(number): kind
            for number, name in names.items()
            if (kind := parse_name(str(name))[0]) in (PERSON, BOAT)
        }
        if PERSON not in classes.values():
            raise InputError(f"the model has no person class, only {list(names.values())[:10]}")
        return cls(classes, len(names))


def _read_flat(
    xywh: np.ndarray, scores: np.ndarray, numbers: list[int], least: float
) -> Detections:
    rows, columns = np.nonzero(scores >= least)
    centres, halves = xywh[rows, :2].astype(float), xywh[rows, 2:].astype(float) / 2
    xyxy = np.hstack([centres - halves, centres + halves])
    return Detections.of(xyxy, scores[rows, columns], np.array(numbers)[columns])


def _are_probabilities(values: np.ndarray) -> bool:
    return bool(values.min(initial=0) >= -0.01 and values.max(initial=0) <= 1.01)


def _read_listed(xyxy: np.ndarray, scores: np.ndarray, numbers: np.ndarray) -> Detections | None:
    if not _are_probabilities(scores) or (numbers != numbers.round()).any():
        return None
    return Detections.of(xyxy, scores, numbers.astype(int))


def decode(outputs: list[np.ndarray], facts: ModelFacts, least_score: float) -> Detections:
    """Read the first output, in the input's pixels. YOLOv7 may list its raw grids after it."""
    first, count, wanted = outputs[0], facts.class_count, list(facts.classes)
    found = None
    if first.ndim == 2 and first.shape[1] == 7:  # YOLOv7 --end2end: image, xyxy, class, score
        if not first[:, 0].any():
            found = _read_listed(first[:, 1:5], first[:, 6], first[:, 5])
    elif first.ndim == 3 and len(first) == 1:
        rows = first[0]
        if rows.shape[1] == 5 + count and len(rows) > 300:  # YOLOv7, v5: xywh, objectness, classes
            if _are_probabilities(objectness := rows[:, 4].astype(np.float32)):
                rows = rows[objectness >= least_score].astype(np.float32)
                scores = rows[:, 4:5] * (rows[:, 5:][:, wanted] if count > 1 else 1)
                found = _read_flat(rows[:, :4], scores, wanted, least_score)
        elif len(rows) == 4 + count and rows.shape[1] > len(rows):  # Ultralytics: xywh, classes
            if _are_probabilities(scores := rows[4:][wanted].T.astype(np.float32)):
                found = _read_flat(rows[:4].T, scores, wanted, least_score)
        elif rows.shape[1] == 6 and len(rows) <= 1000:  # Ultralytics with NMS: xyxy, score, class
            found = _read_listed(rows[:, :4], rows[:, 4], rows[:, 5])
    if found is None:
        shapes = ", ".join("x".join(map(str, output.shape)) for output in outputs)
        kind = "raw grids, which lack their anchors" if first.ndim > 3 else "of no known layout"
        raise InputError(f"the model's outputs ({shapes}) are {kind}. {HOW_TO_EXPORT}")
    kept = (found.scores >= least_score) & np.isin(found.classes.astype(int), wanted)
    if not np.isfinite(found.xyxy[kept]).all():
        raise InputError("the model gave boxes that are not numbers")
    if kept.any() and found.xyxy[kept].max() <= 2:
        raise InputError(f"the model's boxes run from 0 to 1, not in pixels. {HOW_TO_EXPORT}")
    names = [facts.classes[int(number)] for number in found.classes[kept]]
    return Detections.of(found.xyxy[kept], found.scores[kept], names)
