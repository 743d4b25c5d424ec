"""What each figure means, in what unit, and which way is good."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, SupportsFloat

Figures = dict[str, float | None]  # None where there was nothing to measure


class Figure(NamedTuple):
    label: str
    unit: str
    good: str
    meaning: str


def divide(part: float, whole: float) -> float | None:
    return round(float(part / whole), 4) if whole else None


def format_figure(value: object) -> str:
    return "n/a" if value is None else str(value)


_TABLE = """
frames | Frames | count | | Frames scored
water_iou | Water IoU | share | higher | Overlap of true and reported water, over their union
miou | Mean IoU | share | higher | The same, averaged over the classes that both masks have
edge_error | Edge error | heights | lower | RMS distance from the true sea edge to the nearest one
afloat | Obstacles afloat | count | | Those of 25 pixels or more, with water all round
recall | Obstacles found | share | higher | Of those: half marked, with water seen beside
phantoms_per_frame | Phantoms | a frame | lower | False obstacles of 25 pixels or more in open water
f1 | F1 | share | higher | Balance of obstacles found against misses and phantoms
unsafe_frames | Unsafe frames | share | lower | Frames that call 400 solid pixels or more water
edge_rmse | Edge RMSE | heights | lower | Error of the published sea edge, column by column
edge_rmse_spread | Its spread | heights | lower | Standard deviation of that error over frames
box_precision | Box precision | share | higher | Boxes in the water that match an obstacle
box_recall | Box recall | share | higher | Obstacles that a box matches, or the edge takes in
box_f | Box F-score | share | higher | Balance of those two
false_positives_per_frame | False boxes | a frame | lower | Boxes in the water that match nothing
blind_frames | Blind frames | count | lower | Frames that were answered with "unknown"
things | Boxed things | count | | Those of 4 pixels or more
safe | Safe | share | higher | Things that are not called open water
found | Found | share | higher | Things that have a box of their own
class_right | Class right | share | higher | Of those found that are labelled buoy, boat or person
colour_right | Colour right | share | higher | Of those found that have a labelled colour
colour_wrong | Colour wrong | share | lower | Of those found with a labelled colour: given another
buoys_real | Buoys real | share | higher | Boxes called "buoy" that fit a label
strays | Strays | a frame | lower | Boxes in open water that touch no label
answered | Answered | share | higher | Frames that were not called blind
boxes | Boxes | count | | Boxes with a score in this band
mean_score | Mean score | 0 to 1 | near the share real | What the scores claim
real | Real | share | near the mean score | Boxes that hold something solid
"""
FIGURES = {
    key: Figure(*rest)
    for key, *rest in ([c.strip() for c in line.split("|")] for line in _TABLE.strip().splitlines())
}


def round_figures(figures: Mapping[str, SupportsFloat], digits: int = 3) -> dict[str, float]:
    return {name: round(float(value), digits) for name, value in figures.items()}
