"""A frame with all that is known of it, as training holds it in memory."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from usv_obstacle_detection.core.boxes import box_centres, warp_boxes
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.images import resize
from usv_obstacle_detection.core.labels import NOT_WATER, OBSTACLE, WATER
from usv_obstacle_detection.detection.preparation import working_size

UNCLASSED = ""  # a thing whose class, or colour, is not known
DOUBTFUL = "doubtful"  # a box that may hold a thing: it counts neither way
OTHER_COLOUR = "other"
BLOB_AREAS = 12, 60**2  # pixels of a mask's patch afloat that is taken for one thing


class Example(NamedTuple):
    image: np.ndarray
    labels: np.ndarray
    things: Detections = Detections()
    boxed: bool = False  # large boats and persons have boxes, even where they touch the shore

    @classmethod
    def from_mask(cls, image: np.ndarray, labels: np.ndarray) -> Example:
        """At the working size. Its things are the patches that float free."""
        size = working_size(image.shape[1], image.shape[0])
        labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        _, parts, stats, _ = cv2.connectedComponentsWithStats((labels != WATER).view(np.uint8))
        solid = np.bincount(
            parts[(labels == OBSTACLE) | (labels == NOT_WATER)], minlength=len(stats)
        )
        afloat = ~np.isin(np.arange(len(stats)), [0, *parts[0], *parts[-1]]) & (solid > 0)
        xyxy = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
        whole = (solid >= BLOB_AREAS[0]) & (solid <= BLOB_AREAS[1])
        things = Detections.of(xyxy, 1, np.where(whole, UNCLASSED, DOUBTFUL))
        return cls(resize(image, size), labels, things[afloat])

    def warp(self, affine: np.ndarray, size: tuple[int, int], black: bool = False) -> Example:
        """Beyond the frame lies its mirror image or, as in a fisheye's corners, black."""
        border = cv2.BORDER_CONSTANT if black else cv2.BORDER_REFLECT
        height, width = self.labels.shape
        things = self.things
        if len(things) and not black:
            across = things.xyxy[:, [2, 1, 0, 3]] * [-1, 1, -1, 1]
            down = things.xyxy[:, [0, 3, 2, 1]] * [1, -1, 1, -1]
            beside = across, across + [2 * width, 0] * 2
            twins = Detections.of(np.vstack([down, down + [0, 2 * height] * 2]), 1, DOUBTFUL)
            things = Detections.join(
                things, twins, *(replace(things, xyxy=xyxy) for xyxy in beside)
            )
        things = replace(things, xyxy=warp_boxes(things.xyxy, affine))
        return Example(
            cv2.warpAffine(self.image, affine, size, None, cv2.INTER_LINEAR, border),
            cv2.warpAffine(
                self.labels, affine, size, None, cv2.INTER_NEAREST, border, (NOT_WATER,)
            ),
            things[(things.xyxy[:, 2:] > 0).all(axis=1) & (things.xyxy[:, :2] < size).all(axis=1)],
            self.boxed,
        )

    def cover(self, mask: np.ndarray) -> Example:
        """With the things whose middles lie under the mask made doubtful."""
        x, y = box_centres(self.things.xyxy).clip(0, np.array(mask.shape[::-1]) - 1).astype(int).T
        classes = np.where(mask[y, x], DOUBTFUL, self.things.classes)
        return self._replace(things=replace(self.things, classes=classes))

    @property
    def clutter(self) -> float:
        """Upright structure in the water (mostly reflections), and turns of its outline."""
        grey = cv2.resize(self.image[..., 1], (64, 48), interpolation=cv2.INTER_AREA).astype(float)
        water = cv2.resize(self.labels, (64, 48), interpolation=cv2.INTER_NEAREST) == WATER
        steps = np.abs(np.diff(grey))[water[:, 1:] & water[:, :-1]]
        return steps.sum() / (len(steps) + 1) + np.diff(water).sum() / 12


class CutOut(NamedTuple):
    bgra: np.ndarray
    things: Detections  # itself first, then any persons aboard; in shares of its width and height


def make_cut_out(bgra: np.ndarray, name: str, colour: str = UNCLASSED) -> CutOut:
    return CutOut(bgra, Detections.of([[0, 0, 1, 1]], 1, name, colour))
