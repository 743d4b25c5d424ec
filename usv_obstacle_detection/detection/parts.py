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
    grown, (widths, heights) = xyxy.copy(), (sizes := box_sizes(xyxy)).T
    columns = *facts, widths * heights, widths, heights, xyxy[:, 0] + widths / 2, xyxy[:, 3]
    things = list(map(Candidate, *(column.tolist() for column in columns)))
    shared, whole = box_intersections(xyxy, xyxy), np.ones(len(things), bool)
    near = box_intersections(xyxy, xyxy + sizes @ _REACH).nonzero()
    for later, first in zip(near[0].tolist(), near[1].tolist(), strict=True):
        if later <= first:
            continue
        one, other = things[later], things[first]
        inside = shared[later, first] / max(min(one.area, other.area), 1)
        if _is_blur(one, other, inside):
            whole[later] = False
        elif _is_piece(one, other):
            whole[later], both = False, np.array([grown[first], xyxy[later]])
            grown[first] = *both[:, :2].min(axis=0), *both[:, 2:].max(axis=0)
        else:
            whole[later] &= not _is_part(one, other, inside)
            whole[first] &= not _is_part(other, one, inside)
    return grown, whole
