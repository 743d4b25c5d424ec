"""The output layouts of YOLO exporters. Anything else is refused, never guessed at."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from usv_obstacle_detection.core.boxes import from_centres
from usv_obstacle_detection.core.detections import BOAT, PERSON, Detections
from usv_obstacle_detection.errors import InputError

COCO_CLASSES, COCO_NAMES = 80, {0: PERSON, 8: BOAT, 37: BOAT}
NAME_THEM = "name them in order with yolo_classes, as in buoy,boat,person"
HOW_TO_EXPORT = (
    "Export YOLOv7 with `python export.py --weights yolov7.pt --grid --simplify` "
    "(docs/corridors.md has two changes for current torch), or an Ultralytics model with "
    "`yolo export format=onnx`."
)


@dataclass(frozen=True)
class ModelFacts:
    """The names of a model's classes by number, as `parse_name` takes them."""

    names: list[str]
    assumed: bool = False  # nothing names them, so they are taken for COCO's
    cells: int = 0  # of all its grids

    @classmethod
    def read(cls, metadata: dict[str, str], given: str, size: np.ndarray) -> ModelFacts:
        """From the user's list, or else from the export's own."""
        if metadata.get("task", "detect") != "detect":
            raise InputError(f"this is a {metadata['task']} model, not a detector. {HOW_TO_EXPORT}")
        if "RTDETR" in metadata.get("head", "") + metadata.get("description", "").replace("-", ""):
            raise InputError(f"RT-DETR exports are not supported. {HOW_TO_EXPORT}")
        cells = sum(int(np.prod(size // stride)) for stride in (8, 16, 32))
        if given.strip():
            names = re.split(
                "[,;\n]" if re.search("[,;\n]", given) else " +", given.strip(" [],;\n")
            )
            return cls([name.strip(" '\"") for name in names], False, cells)
        if "names" not in metadata:
            return cls([COCO_NAMES.get(number, "") for number in range(COCO_CLASSES)], True, cells)
        try:
            stored = ast.literal_eval(metadata["names"])
            return cls([str(stored[number]) for number in range(len(stored))], False, cells)
        except (ValueError, SyntaxError, TypeError, LookupError) as error:
            raise InputError("the model's list of class names is unreadable") from error

    @property
    def is_coco(self) -> bool:
        return len(self.names) == COCO_CLASSES and (self.names[0], self.names[8]) == (PERSON, BOAT)

    def refuse_count(self, count: int) -> InputError:
        known = f"not COCO's {COCO_CLASSES}" if self.assumed else f"but {len(self.names)} are named"
        return InputError(f"the model has {count} classes, {known}; {NAME_THEM}")


def count_classes(model: Path) -> int | None:
    """Of an export whose output hides it: YOLOv7's last layers have 3 x (5 + classes) channels."""
    import onnx

    graph = onnx.load(model, load_external_data=False).graph
    sizes = {tensor.name: tensor.dims[0] for tensor in graph.initializer if tensor.dims}
    layers = [sizes.get(node.input[1], 0) for node in graph.node if node.op_type == "Conv"]
    return layers[-1] // 3 - 5 if layers and layers[-1] > 15 and layers[-1] % 3 == 0 else None


def _read_flat(xywh: np.ndarray, scores: np.ndarray, least: float) -> Detections:
    rows, numbers = np.nonzero(scores >= least)
    xywh = xywh[rows].astype(float)
    return Detections.of(from_centres(xywh[:, :2], xywh[:, 2:]), scores[rows, numbers], numbers)


def _are_probabilities(values: np.ndarray) -> bool:
    return bool(values.min(initial=0) >= -0.01 and values.max(initial=0) <= 1.01)


def _read_listed(xyxy: np.ndarray, scores: np.ndarray, numbers: np.ndarray) -> Detections | None:
    if not _are_probabilities(scores) or (numbers != numbers.round()).any():
        return None
    return Detections.of(xyxy, scores, numbers.astype(int))


def _read_layout(first: np.ndarray, facts: ModelFacts, least: float) -> Detections | None:
    """With class numbers for names."""
    count = len(facts.names)
    if first.ndim == 2 and first.shape[1] == 7:  # YOLOv7 --end2end: image, xyxy, class, score
        return None if first[:, 0].any() else _read_listed(first[:, 1:5], first[:, 6], first[:, 5])
    if first.ndim != 3 or len(first) != 1:
        return None
    rows = first[0]
    if rows.shape[1] == 6 and len(rows) <= 300:  # Ultralytics with NMS: xyxy, score, class
        return _read_listed(rows[:, :4], rows[:, 4], rows[:, 5])
    if (
        len(rows) > max(300, rows.shape[1]) and rows.shape[1] > 5
    ):  # YOLOv7, v5: xywh, objectness, classes
        if not _are_probabilities(objectness := rows[:, 4].astype(np.float32)):
            return None
        if len(rows) == facts.cells and objectness.min() < 1:  # YOLOv6 has as many, all at 1
            raise InputError(
                f"this is a YOLOX export, whose boxes and input differ. {HOW_TO_EXPORT}"
            )
        if rows.shape[1] != 5 + count:
            if (
                rows.shape[1] == 6
                and len(rows) <= 1000
                and (rows[:, 5] == rows[:, 5].round()).all()
            ):
                return _read_listed(rows[:, :4], rows[:, 4], rows[:, 5])
            raise facts.refuse_count(rows.shape[1] - 5)
        rows = rows[objectness >= least].astype(np.float32)
        return _read_flat(rows[:, :4], rows[:, 4:5] * (rows[:, 5:] if count > 1 else 1), least)
    if len(rows) == 4 + count and _are_probabilities(rows[4:]):  # Ultralytics: xywh, classes
        return _read_flat(rows[:4].T, rows[4:].T, least)
    return None


def decode(outputs: list[np.ndarray], facts: ModelFacts, least_score: float) -> Detections:
    """Read the first output, in the input's pixels. YOLOv7 may list its raw grids after it."""
    if (found := _read_layout(outputs[0], facts, least_score)) is None:
        shapes = ", ".join("x".join(map(str, output.shape)) for output in outputs)
        kind = (
            "raw grids, which lack their anchors" if outputs[0].ndim > 3 else "of no known layout"
        )
        raise InputError(f"the model's outputs ({shapes}) are {kind}. {HOW_TO_EXPORT}")
    found = found[found.scores >= least_score]
    if (numbers := found.classes.astype(int)).max(initial=0) >= len(facts.names):
        raise facts.refuse_count(numbers.max() + 1)
    if not np.isfinite(found.xyxy).all():
        raise InputError("the model gave boxes that are not numbers")
    if len(found) and found.xyxy.max() <= 2:
        raise InputError(f"the model's boxes run from 0 to 1, not in pixels. {HOW_TO_EXPORT}")
    named = Detections.from_named(found.xyxy, found.scores, [facts.names[n] for n in numbers])
    # Of COCO's classes only persons and boats are taken: it calls too much else a bench or a kite.
    return named[np.isin(numbers, list(COCO_NAMES))] if facts.is_coco else named
