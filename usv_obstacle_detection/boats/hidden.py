"""Hidden boats in a segmented scene, and how they grow while their detection ages."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from usv_obstacle_detection.boats.boat_model import BoatModel, HiddenBoats
from usv_obstacle_detection.boats.feed import Report
from usv_obstacle_detection.boats.persons import diagonals
from usv_obstacle_detection.core.boxes import box_sizes
from usv_obstacle_detection.core.detections import BOAT, PERSON, SWIMMER, Detections
from usv_obstacle_detection.core.scene import EdgeEnd, SeaEdge

ASHORE = 0.75  # diagonals by which a person's foot must be above the water's edge
LOOK_ASIDE = 1.5  # diagonals to each side where that edge is taken, past any notch of their boat
DRIFT = 2.0  # a person's diagonals a second: about 2 m/s
SWING = 0.1  # picture widths a second, for our own turning


def is_ashore(persons: np.ndarray, edge: SeaEdge) -> np.ndarray:
    """True for persons well above a solid shore. In any doubt, False."""
    result = np.zeros(len(persons), bool)
    for index, ((x1, _, x2, y2), size) in enumerate(zip(persons, diagonals(persons), strict=True)):
        own, around = (
            np.s_[max(0, int(x1 - m)) : max(0, int(x2 + m) + 1)] for m in (0, LOOK_ASIDE * size)
        )
        if len(edge.ends[own]) and (edge.ends[own] == EdgeEnd.SOLID).all():
            result[index] = y2 + ASHORE * size < edge.rows[around].min()
    return result


def infer_hidden_boats(
    report: Report, edge: SeaEdge, model: BoatModel, confidence: float, turn_unknown: bool
) -> tuple[HiddenBoats, Detections]:
    """The boats under the persons afloat, and all else that stands on the water, widened by age.

    With `turn_unknown`, our own turning since the detection widens them too.
    """
    found, swing = report.boxes, SWING * edge.width * turn_unknown
    guessed = model.hallucinate(found.persons, confidence, found.boats)
    afloat = ~is_ashore(found.persons, edge)
    keep_out = guessed.keep_out + report.age * (
        DRIFT * diagonals(found.persons)[:, None] + swing
    ) * [-1, 1]
    others = found[
        (found.classes == BOAT) | ((found.classes != PERSON) & _reaches_water(found.xyxy, edge))
    ]
    xyxy = others.xyxy.copy()
    xyxy[:, ::2] += report.age * (DRIFT * box_sizes(xyxy)[:, 1:] + swing) * [-1, 1]
    others = replace(
        others, xyxy=xyxy, classes=np.where(others.classes == SWIMMER, PERSON, others.classes)
    )
    return HiddenBoats(
        guessed.xyxy[afloat], keep_out[afloat], guessed.keep_out_rows[afloat]
    ), others


def _reaches_water(xyxy: np.ndarray, edge: SeaEdge) -> np.ndarray:
    """False for a car on the quay or a bird in the sky."""
    columns = np.linspace(xyxy[:, 0], xyxy[:, 2], 5).clip(0, edge.width - 1).astype(int)
    return xyxy[:, 3] + box_sizes(xyxy)[:, 1] / 2 >= edge.rows[columns].min(axis=0)
