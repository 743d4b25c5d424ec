"""Telling a thing of its own from the stripe, the foot or the blur of another."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from usv_obstacle_detection.core.boxes import box_intersections, box_sizes
from usv_obstacle_detection.core.detections import BOAT, BUOY, PERSON

PART = 0.5, 0.9  # share of a weak box, and of any, that lies in a larger one that it is a part of
WEAK, SURER = 0.7, 0.15  # ratio, and difference, of two boxes' strengths
TALL = 1.4  # height over width from which a buoy is a mark, whose foot and body may peak apart
ASIDE = 0.8  # widths of a mark within which a piece of it has its middle
FOOT = -0.4, 0.5  # heights of a mark by which a piece of it ends below it: at least, and at most
BLUR_COVER, MAX_BLUR = 0.7, 3.0  # share of a buoy in a vague box of it; ratio of their heights
WEAKER, FAINT = 0.8, 0.4  # strength over a mark's; and that under which a colour tells nothing
_REACH = np.array([[0.5 - ASIDE, 0, ASIDE - 0.5, 0], [0, 0, 0, FOOT[1]]])  # of a box, by its size


class Candidate(NamedTuple):
    strength: float  # of its own peak
    best: float  # of all the peaks that were taken for it
    afloat: bool  # water shows under it
    kind: str  # its likeliest class
    paint: int  # its likeliest colour
    area: float
    width: float
    height: float
    middle: float
    foot: float

    @property
    def is_mark(self) -> bool:
        return self.kind == BUOY and self.height > TALL * self.width


def _is_part(small: Candidate, large: Candidate, inside: float) -> bool:
    """What floats, and is surer or of another colour, is a thing of its own."""
    if small.area >= large.area or {small.kind, large.kind} == {PERSON, BOAT}:
        return False
    if small.best < WEAK * large.best:
        return inside > PART[0]
    alike = small.paint == large.paint or BUOY not in (small.kind, large.kind)
    return inside > PART[1] and (not small.afloat or (alike and small.best < large.best + SURER))


def _is_piece(piece: Candidate, mark: Candidate) -> bool:
    """It stands where the mark does. A buoy that is behind it or before it ends elsewhere."""
    return (
        mark.is_mark
        and abs(piece.middle - mark.middle) < ASIDE * mark.width
        and FOOT[0] < (piece.foot - mark.foot) / mark.height < FOOT[1]
        and (piece.paint == mark.paint or piece.strength < FAINT)
        and (piece.is_mark or (piece.strength < WEAKER * mark.best and piece.area < mark.area))
    )


def _is_blur(box: Candidate, buoy: Candidate, inside: float) -> bool:
    """The head for large things faintly sees a smaller buoy too, and at its own least size."""
    return (
        box.kind == buoy.kind == BUOY
        and inside > BLUR_COVER
        and buoy.area < box.area
        and box.height < MAX_BLUR * buoy.height
        and box.strength < WEAKER * buoy.best
    )


def join_parts(xyxy: np.ndarray, *facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The boxes, with marks grown over their pieces; and True for each that is a whole thing.

    They come best first. `facts` are the first five fields of a Candidate.
    """
    sizes, shared = box_sizes(xyxy), box_intersections(xyxy, xyxy)
    widths, heights = sizes.T
    columns = *facts, widths * heights, widths, heights, xyxy[:, 0] + widths / 2, xyxy[:, 3]
    things = list(map(Candidate, *(column.tolist() for column in columns)))
    near = box_intersections(xyxy, xyxy + sizes @ _REACH).nonzero()
    pairs = [
        (a, b, shared[a, b] / max(min(things[a].area, things[b].area), 1))
        for a, b in zip(near[0].tolist(), near[1].tolist(), strict=True)
        if a > b
    ]
    # Only what is itself kept may take another in, or both would be lost.
    grown, whole, owners = xyxy.copy(), np.ones(len(things), bool), list(range(len(things)))
    for later, first, inside in pairs:
        if not (whole[later] and whole[owner := owners[first]]):
            continue
        if _is_blur(things[later], things[first], inside):
            whole[later] = False
        elif _is_piece(things[later], things[first]):
            whole[later], owners[later], both = False, owner, np.array([grown[owner], xyxy[later]])
            grown[owner] = *both[:, :2].min(axis=0), *both[:, 2:].max(axis=0)
    for later, first, inside in pairs:
        for small, large in ((later, first), (first, later)):
            if whole[large] and _is_part(things[small], things[large], inside):
                whole[small] = False
    return grown, whole
