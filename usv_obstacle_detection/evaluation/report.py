"""The evaluation report: one HTML file that needs no other."""

from __future__ import annotations

import base64
from pathlib import Path
from typing import Any

import jinja2

from usv_obstacle_detection.evaluation.scoring import SetScores

PLOTS = {"water_iou": "Water IoU", "edge_rmse": "Edge RMSE, in heights"}


def write_report(path: Path, title: str, sets: list[SetScores], extras: dict[str, Any]) -> None:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    pages.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = pages.get_template("report.html").render(
        title=title, sets=sets, plots=PLOTS, extras=extras
    )
    path.write_text(page, encoding="utf-8", errors="replace")
