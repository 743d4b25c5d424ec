"""The 8-bit PEN's input: for each two cells of its first layer, the pixels that they see.

That layer is then a matrix product, which ONNX Runtime does in half a convolution's time.
"""

from __future__ import annotations

import cv2
import numpy as np

from usv_obstacle_detection.detection.preparation import GREY

ROWS, ROW_BYTES = 3, 16  # five BGR pixels, and a spare byte that lets NumPy copy a row at once


def cut_patches(bgr: np.ndarray) -> np.ndarray:
    """H x W x 3 -> H/2 x W/4 x 48. Each patch starts one pixel above and left of its place."""
    padded = cv2.copyMakeBorder(bgr, 1, 0, 1, 1, cv2.BORDER_CONSTANT, value=(GREY,) * 3)
    row, pixel, _ = padded.strides
    shape = len(bgr) // 2, bgr.shape[1] // 4, ROWS
    patches = np.ndarray(shape, f"V{ROW_BYTES}", padded, strides=(2 * row, 4 * pixel, row))
    return patches.copy().view(np.uint8)


def pair_kernels(kernels: np.ndarray) -> np.ndarray:
    """N x 3 x 3 x 3 of stride 2 -> 2N x 48 x 1 x 1, which give the left cell and then the right."""
    paired = np.zeros((2, len(kernels), ROWS, ROW_BYTES), kernels.dtype)
    paired[0, ..., 0:9] = paired[1, ..., 6:15] = kernels.transpose(0, 2, 3, 1).reshape(-1, ROWS, 9)
    return paired.reshape(2 * len(kernels), -1, 1, 1)
