"""Running the user's YOLO model."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnxruntime as ort

from usv_obstacle_detection.core.boxes import box_sizes
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.images import detect_upright, resize
from usv_obstacle_detection.detection.runners import session_options
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.people.layouts import (
    HOW_TO_EXPORT,
    NAME_THEM,
    ModelFacts,
    count_classes,
    decode,
)
from usv_obstacle_detection.settings import PersonSettings

# Best first. TensorRT is left out: it would compile the model for minutes at every start.
PROVIDERS = ("CUDA", "MIGraphX", "ROCM", "OpenVINO", "Dml", "CoreML", "CPU")
DYNAMIC_SIDE = 640
PADDING = 114
NMS_OVERLAP = 0.45
log = logging.getLogger(__name__)


class PersonDetector:
    """Call it with an H x W x 3 uint8 BGR frame to get the things in it.

    `classes` names those of a model that does not hold its own names: "buoy,boat,person".
    """

    def __init__(
        self,
        model: str | Path,
        min_score: float = 0.25,
        threads: int | None = None,
        upside_down: bool = False,
        classes: str = "",
    ) -> None:
        path = Path(model).expanduser()
        if not path.is_file():
            raise InputError(f"{path}: no such YOLO model")
        if not 0 < min_score < 1:
            raise InputError(f"min_score must lie between 0 and 1, not {min_score}")
        self._min_score, self._upside_down, self.warning = min_score, upside_down, ""
        wanted = [f"{name}ExecutionProvider" for name in PROVIDERS]
        providers = [name for name in wanted if name in ort.get_available_providers()]
        try:
            self._session = ort.InferenceSession(str(path), session_options(threads), providers)
            self._read_input()
            metadata = self._session.get_modelmeta().custom_metadata_map
            self._facts = ModelFacts.read(metadata, classes, self._size)
            if len(self._session.get_outputs()[0].shape) < 3:
                self._check_listed_classes(path)
            self(np.full((64, 64, 3), PADDING, np.uint8))  # refuses a wrong layout now, not at sea
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise InputError(
                f"{path}: ONNX Runtime cannot run it ({error}). {HOW_TO_EXPORT}"
            ) from error
        log.info("The YOLO model runs on %s", self.provider)
        if self.warning:
            log.warning("warning: %s", self.warning)

    @classmethod
    def from_settings(cls, s: PersonSettings) -> PersonDetector:
        if not s.yolo_model:
            raise InputError("yolo_model is not set; give the path of your ONNX export")
        return cls(s.yolo_model, s.min_score, s.threads or None, s.upside_down, s.yolo_classes)

    @property
    def provider(self) -> str:
        return self._session.get_providers()[0]

    def _check_listed_classes(self, path: Path) -> None:
        """A list of finished boxes does not show how many classes the model knows."""
        if (count := count_classes(path)) not in (None, len(self._facts.names)):
            raise self._facts.refuse_count(count or 0)
        if count is None and self._facts.assumed:
            self.warning = f"{path.name} is taken to know COCO's classes; if not, {NAME_THEM}"

    def _read_input(self) -> None:
        inputs = self._session.get_inputs()
        shape = [side if isinstance(side, int) else None for side in inputs[0].shape]
        if (
            len(inputs) != 1
            or len(shape) != 4
            or shape[0] not in (1, None)
            or shape[1] not in (3, None)
        ):
            raise InputError(f"it takes {inputs[0].shape}, not one 1x3xHxW image. {HOW_TO_EXPORT}")
        self._input = inputs[0].name
        self._dtype = np.float16 if inputs[0].type == "tensor(float16)" else np.float32
        self._size = np.array([shape[3] or DYNAMIC_SIDE, shape[2] or DYNAMIC_SIDE])

    def __call__(self, bgr: np.ndarray, upside_down: bool = False) -> Detections:
        return detect_upright(self._detect, bgr, upside_down or self._upside_down)

    def _detect(self, bgr: np.ndarray) -> Detections:
        frame = np.array(bgr.shape[1::-1])
        fitted = (frame * (self._size / frame).min()).round().clip(1).astype(int)
        before = (self._size - fitted) // 2
        left, top = before.tolist()
        right, bottom = (self._size - fitted - before).tolist()
        small = resize(bgr, tuple(fitted.tolist()))
        boxed = cv2.copyMakeBorder(
            small, top, bottom, left, right, cv2.BORDER_CONSTANT, value=(PADDING,) * 3
        )
        batch = cv2.dnn.blobFromImage(boxed, 1 / 255, swapRB=True).astype(self._dtype, copy=False)
        found = decode(self._session.run(None, {self._input: batch}), self._facts, self._min_score)

        xyxy = (found.xyxy - np.tile(before, 2)) * np.tile(frame / fitted, 2)
        xyxy = xyxy.clip(0, np.tile(frame, 2))
        found = replace(found, xyxy=xyxy)[(box_sizes(xyxy) > 0).all(axis=1)]
        # Each class is moved a frame's width aside, so that it suppresses only its own.
        aside = np.unique(found.classes, return_inverse=True)[1][:, None] * frame
        xywh = np.hstack([found.xyxy[:, :2] + aside, box_sizes(found.xyxy)]).tolist()
        best = cv2.dnn.NMSBoxes(xywh, found.scores.tolist(), 0, NMS_OVERLAP)
        return found[np.array(best, int).ravel()]
