"""Writes real Ultralytics exports into the present folder. Every class but one is silenced."""

import os

import torch

# This torchvision cannot load its operators beside our torch, and only their names are needed.
for name in ("nms", "qnms"):
    torch.library.define(
        f"torchvision::{name}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
    )
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=".")

from ultralytics import YOLO  # noqa: E402

for name, options in {
    "yolo11n": {},
    "yolov8n": {"dynamic": True},
    "yolov10n": {},
    "yolo11n-pose": {},
}.items():
    torch.manual_seed(0)
    model = YOLO(f"{name}.yaml")
    model.model.names = {i: "red_buoy" if i == 3 else f"thing{i}" for i in model.model.names}
    head = model.model.model[-1]
    for branches in (head.cv3, getattr(head, "one2one_cv3", None) or head.cv3):
        branches[-1][-1].bias.data[3:4] = 2
    model.export(format="onnx", imgsz=160, simplify=False, **options)
