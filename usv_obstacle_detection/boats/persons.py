"""What a frame's person boxes tell of the boats under them, whatever the camera's resolution."""

from __future__ import annotations

import numpy as np

from usv_obstacle_detection.core.boxes import box_centres, box_intersections, box_sizes

ASPECT_KNOTS = [-1.6, -1.0, -0.55, -0.15, 0.3, 1.2]  # log of width over height
DISTANCE_KNOTS = [0, 0.7, 1.5, 3, 6, 12]  # to a neighbour, in the person's diagonals
FEATURES = len(ASPECT_KNOTS) + 3 + 2 * len(DISTANCE_KNOTS)
LONGEST_CRAFT = 8  # diagonals; anything longer is a ship behind the person


def diagonals(persons: np.ndarray) -> np.ndarray:
    return np.hypot(*box_sizes(persons).T).clip(1e-9)


def _hats(values: np.ndarray, knots: list[float]) -> np.ndarray:
    """The weights, along a new last axis, that interpolate between the knots."""
    return np.stack([np.interp(values, knots, unit) for unit in np.eye(len(knots))], axis=-1)


def compute_side_features(persons: np.ndarray) -> np.ndarray:
    """N x 2 x FEATURES: for the boat's reach to the left and to the right, mirror images."""
    count = len(persons)
    diagonal = diagonals(persons)
    x = box_centres(persons)[:, 0]
    width, height = box_sizes(persons).clip(1e-9).T
    company = np.tile([np.log(max(count, 1)), count == 1], (count, 1))
    smallness = np.log(diagonal / diagonal.max(initial=0))[:, None]
    own = np.hstack([_hats(np.log(width / height), ASPECT_KNOTS), company, smallness])
    # People of one size with their feet at one height are likely to share a boat.
    lower = (persons[:, 3] - persons[:, 3:]) / diagonal[:, None]
    larger = np.log(diagonal / diagonal[:, None])
    alike = np.exp(-((lower / 0.6) ** 2 + (larger / 0.5) ** 2) / 2)
    sides = []
    for sign in (-1, 1):
        away = (sign * (x - x[:, None]) / diagonal[:, None]).clip(0)
        crew = ((alike * (away > 0))[..., None] * _hats(away, DISTANCE_KNOTS)[..., :-1]).sum(axis=1)
        farthest = (alike * away * np.exp(-away / 4)).max(axis=1, initial=0)
        sides.append(np.log1p(np.column_stack([crew, farthest])))
    return np.stack([np.hstack([own, *sides]), np.hstack([own, *sides[::-1]])], axis=1)


def match_carriers(persons: np.ndarray, boats: np.ndarray) -> np.ndarray:
    """For each person, the index of the overlapping boat that carries them, or -1."""
    middle, height = box_centres(persons)[:, :1], box_sizes(persons)[:, 1:]
    beneath = (boats[:, 0] <= middle) & (middle <= boats[:, 2]) & (boats[:, 1] >= persons[:, 1:2])
    beneath &= boats[:, 3] >= persons[:, 3:] - height / 4  # not a board under an arm
    beneath &= box_sizes(boats)[:, 0] <= LONGEST_CRAFT * diagonals(persons)[:, None]
    shared = box_intersections(persons, boats) * beneath
    return np.column_stack([np.zeros(len(persons)), shared]).argmax(axis=1) - 1
