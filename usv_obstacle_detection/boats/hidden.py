"""Hidden boats in a segmented scene, and how they grow while their detection ages."""

from __future__ import annotations

import numpy as np

from usv_obstacle_detection.boats.boat_model import BoatModel, HiddenBoats
from usv_obstacle_detection.boats.persons import diagonals
from usv_obstacle_detection.core.detections import Detections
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
    found: Detections,
    edge: SeaEdge,
    model: BoatModel,
    confidence: float,
    age: float,
    turn_unknown: bool,
) -> tuple[HiddenBoats, np.ndarray]:
    """The boats under the persons afloat, and the boxes of detected boats, widened by their age.

    With `turn_unknown`, our own turning since the detection widens them too.
    """
    if not len(found):
        return HiddenBoats.none(), found.xyxy
    guessed, afloat = (
        model.hallucinate(found.persons, confidence, found.boats),
        ~is_ashore(found.persons, edge),
    )
    swing = SWING * edge.width * turn_unknown
    growth = age * (DRIFT * diagonals(found.persons)[:, None] + swing) * [-1, 1]
    boats = found.boats.copy()
    boats[:, ::2] += age * (DRIFT * (boats[:, 3:] - boats[:, 1:2]) + swing) * [-1, 1]
    keep_out = guessed.keep_out + growth
    return HiddenBoats(guessed.xyxy[afloat], keep_out[afloat], guessed.keep_out_rows[afloat]), boats
