"""A steeply rolled frame turned level, and the way back for what is found in it."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from usv_obstacle_detection.core.boxes import box_sides, scale_between, warp_boxes
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.images import resize, roll_frame, shrink_to
from usv_obstacle_detection.detection.preparation import working_size

LONGEST = 1280  # pixels of a frame that are worth turning; the band has no use for more
MIN_INSIDE = 0.25  # of a box; a thing that the frame cuts makes one with its mirror image


def _stretch(source: tuple[int, ...], target: tuple[int, ...]) -> np.ndarray:
    """The 3 x 3 map of pixel centres, from a picture of one width and height to that of another."""
    x, y = scale_between(source, target)[:2]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


class Levelled:
    """`bgr` is a square that holds the whole frame, and `small` is that at the network's size.

    Neither size depends on the roll, so a GPU can replay one graph.
    """

    def __init__(self, frame: np.ndarray, roll: float) -> None:
        self._size, frame = (frame.shape[1], len(frame)), shrink_to(frame, LONGEST)
        side = round(np.hypot(*frame.shape[:2]))
        self.bgr, turn = roll_frame(frame, -roll, (side, side))
        self.small = resize(self.bgr, working_size(side, side))
        self._from_frame = np.vstack([turn, (0, 0, 1)]) @ _stretch(self._size, frame.shape[1::-1])

    def restore_cells(self, cells: np.ndarray) -> np.ndarray:
        """A map of the square, on any grid, as one of the frame."""
        grid = tuple(side // 2 for side in working_size(*self._size))
        to_cells = _stretch(self.bgr.shape[1::-1], cells.shape[::-1])
        warp = to_cells @ self._from_frame @ _stretch(grid, self._size)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(cells, warp[:2], grid, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def restore_things(self, things: Detections) -> tuple[Detections, np.ndarray]:
        """The things in the frame's pixels, and which lie in it, not in its mirror image."""
        xyxy = warp_boxes(things.xyxy, np.linalg.inv(self._from_frame)[:2])
        seen = xyxy.clip(0, self._size * 2)
        inside = box_sides(seen) ** 2 > MIN_INSIDE * box_sides(xyxy) ** 2
        seen = seen.round()
        seen[:, :2] = np.minimum(seen[:, :2], seen[:, 2:] - 1).clip(0)
        seen[:, 2:] = np.maximum(seen[:, 2:], 1)
        return replace(things, xyxy=seen), inside
