"""The boat that must be under a person: Muhovič et al.'s model, and ours beside it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from usv_obstacle_detection.boats.persons import (
    FEATURES,
    compute_side_features,
    diagonals,
    match_carriers,
)
from usv_obstacle_detection.core import MODELS
from usv_obstacle_detection.core.boxes import as_rows, box_centres, box_sizes, check_boxes
from usv_obstacle_detection.core.files import write_whole
from usv_obstacle_detection.errors import InputError

FORMAT, VERSION = "usv-boat-model", 1
CONFIDENCES = np.linspace(0.5, 0.99, 50)
# The paper's scale index: octaves of the person's diagonal over the image's, cut into halves.
SCALE_EDGES = 2.0 ** np.arange(-5.5, -0.9, 0.5)
DETECTED_SLACK = 0.1  # share of a detected boat's width that is kept out at each end


@dataclass(frozen=True)
class HiddenBoats:
    xyxy: np.ndarray  # N x 4, the most likely boxes
    keep_out: np.ndarray  # N x 2, x intervals that hold the whole boat at the confidence asked for
    keep_out_rows: np.ndarray  # N, the waterline, erring low (near)

    @classmethod
    def none(cls) -> HiddenBoats:
        return cls(np.empty((0, 4)), np.empty((0, 2)), np.empty(0))

    @classmethod
    def join(cls, *parts: HiddenBoats) -> HiddenBoats:
        return (
            cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))
            if parts
            else cls.none()
        )

    @property
    def keep_out_xyxy(self) -> np.ndarray:
        rows = np.column_stack([self.xyxy[:, 1::2], self.keep_out_rows])
        left, right = self.keep_out.T
        return np.column_stack([left, rows.min(axis=1), right, rows.max(axis=1)])


def scale_indices(persons: np.ndarray, image_diagonal: float | np.ndarray) -> np.ndarray:
    return np.searchsorted(SCALE_EDGES, diagonals(persons) / image_diagonal)


def _check(persons: ArrayLike) -> np.ndarray:
    xyxy = as_rows(persons, 4, "persons")
    check_boxes(xyxy, "persons")
    return xyxy


@dataclass(frozen=True)
class BoatModel:
    """Lengths are in the person's diagonals, but for the paper's, which are in the image's."""

    likely: np.ndarray  # weights of `side_features` for the log of the boat's reach to one side
    wide: np.ndarray  # the same for its 0.9 quantile
    stretch: np.ndarray  # factor on `wide` that holds the whole boat at each of CONFIDENCES
    heights: np.ndarray  # of the boat's top, waterline and near waterline below the person's foot
    corner_means: np.ndarray  # the paper's: scale x (top left, bottom right) x 2, from the centroid
    corner_covariances: np.ndarray  # scale x 2 x 2 x 2

    @classmethod
    def load(cls, path: str | Path | None = None) -> BoatModel:
        """Read a file from `usv-detect fit-boats`; by default the shipped model."""
        path = Path(path).expanduser() if path else MODELS / "boats.json"
        scales = len(SCALE_EDGES) + 1
        shapes = [(FEATURES,)] * 2 + [CONFIDENCES.shape, (3,), (scales, 2, 2), (scales, 2, 2, 2)]
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != FORMAT or stored["version"] > VERSION:
                raise ValueError(f"{stored['format']} {stored['version']} needs another release")
            arrays = [np.array(stored[field.name], float) for field in fields(cls)]
            if [a.shape for a in arrays] != shapes or not all(np.isfinite(a).all() for a in arrays):
                raise ValueError("its numbers are incomplete")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}: not a readable boat model ({error})") from error
        return cls(*arrays)

    def save(self, path: Path) -> None:
        arrays = {name: value.round(6).tolist() for name, value in asdict(self).items()}
        entries = {"format": FORMAT, "version": VERSION, **arrays}
        lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in entries.items()]
        write_whole(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())

    def hallucinate(
        self, persons_xyxy: ArrayLike, confidence: float = 0.9, boats_xyxy: ArrayLike = ()
    ) -> HiddenBoats:
        """One boat for each of a frame's persons. Detected `boats_xyxy` replace the guesses."""
        if not CONFIDENCES[0] <= confidence <= CONFIDENCES[-1]:
            raise InputError(f"confidence must be from 0.5 to 0.99, not {confidence}")
        persons, boats = _check(persons_xyxy), as_rows(boats_xyxy, 4, "boats")
        if not len(persons):
            return HiddenBoats.none()
        features = compute_side_features(persons)
        diagonal = diagonals(persons)[:, None]
        middle, outwards = box_centres(persons)[:, :1], diagonal * [-1, 1]
        likely = np.exp(features @ self.likely)
        wide = np.exp(features @ self.wide) * np.interp(confidence, CONFIDENCES, self.stretch)
        wide = np.maximum(wide, np.maximum(likely, box_sizes(persons)[:, :1] / 2 / diagonal))
        (left, right), keep_out = (middle + outwards * likely).T, middle + outwards * wide
        top, bottom, near = (persons[:, 3:] + diagonal * self.heights).T
        xyxy = np.column_stack([left, top, right, bottom])

        carrier = match_carriers(persons, boats)
        seen, boat = carrier >= 0, boats[carrier[carrier >= 0]]
        xyxy[seen], near[seen] = boat, boat[:, 3]
        slack = boat[:, ::2] + DETECTED_SLACK * box_sizes(boat)[:, :1] * [-1, 1]
        keep_out[seen, 0] = np.minimum(slack[:, 0], persons[seen, 0])
        keep_out[seen, 1] = np.maximum(slack[:, 1], persons[seen, 2])
        return HiddenBoats(xyxy, keep_out, near)

    def hallucinate_as_published(self, persons_xyxy: ArrayLike, size: ArrayLike) -> np.ndarray:
        """Section 4.4: N x 4 boxes at the corner Gaussians' modes, in an image of that size."""
        persons = _check(persons_xyxy)
        image_diagonal = float(np.linalg.norm(np.asarray(size)))
        corners = self.corner_means[scale_indices(persons, image_diagonal)] * image_diagonal
        return (box_centres(persons)[:, None] + corners).reshape(-1, 4)
