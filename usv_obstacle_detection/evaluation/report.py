"""The evaluation report: one HTML file that needs no other."""

from __future__ import annotations

import base64
from pathlib import Path
from typing import Any

from usv_obstacle_detection.evaluation.figures import FIGURES, Figures, format_figure
from usv_obstacle_detection.evaluation.set_scores import FALSE, MISNAMED, MISSED, SetScores
from usv_obstacle_detection.pages.templates import render_page
from usv_obstacle_detection.pipeline.overlay import to_css

PLOTTED = "water_iou", "edge_rmse", "found", "strays"
INKS = {"missed": to_css(MISSED), "false": to_css(FALSE), "misnamed": to_css(MISNAMED)}


def _describe_set(scores: SetScores) -> dict[str, Any]:
    pictures = dict(enumerate(scores.pictures)) | {index: jpeg for _, index, jpeg in scores.worst}
    return {
        "name": scores.name,
        "frames": [
            [name, faults] for (name, _), faults in zip(scores.frames, scores.faults, strict=True)
        ],
        "plots": [
            FIGURES[key]._asdict() | {"values": [figures[key] for _, figures in scores.frames]}
            for key in PLOTTED
            if key in scores.figures
        ],
        "worst": [index for _, index, _ in sorted(scores.worst, reverse=True)],
        "pictures": {index: base64.b64encode(jpeg).decode() for index, jpeg in pictures.items()},
    }


def render_report(
    title: str,
    weights: dict[str, str] | None,
    tables: dict[str, dict[str, Figures]],
    sets: list[SetScores],
) -> bytes:
    """`tables` has, under each heading, the figures of each column."""
    return render_page(
        Path(__file__).with_suffix(".html"),
        title=title,
        weights=weights,
        tables=tables,
        figures=FIGURES,
        format_figure=format_figure,
        inks=INKS,
        data=[_describe_set(scores) for scores in sets if scores.frames],
    )
