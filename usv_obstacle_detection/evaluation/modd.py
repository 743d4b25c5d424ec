"""The MODD and MODD2 benchmarks, whose truth is a polygon and boxes in MATLAB files."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from usv_obstacle_detection.core.images import list_images, read_image
from usv_obstacle_detection.core.labels import NOT_WATER, OBSTACLE, UNKNOWN, WATER
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.evaluation.protocol import Marks

# Edge points, small boxes and large boxes, counted from 1 with both ends inside, as MATLAB does.
Notes = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Sequence:
    benchmark: str
    name: str
    images: list[Path]
    notes: list[Notes]

    def frames(self) -> Iterator[tuple[np.ndarray, np.ndarray, Marks]]:
        """Each image, with labels painted from its marks. Inside a box, only the middle is sure."""
        for path, (points, *boxes) in zip(self.images, self.notes, strict=True):
            image = read_image(path)
            (height, width), points = image.shape[:2], points[np.isfinite(points).all(axis=1)]
            if not len(points):
                raise InputError(f"{path}: its ground truth has no sea edge")
            points = points[np.argsort(points[:, 0], kind="stable")] - 1
            rows = np.interp(np.arange(width), *points.T).round().clip(0, height)
            labels = np.where(np.arange(height)[:, None] >= rows, WATER, NOT_WATER).astype(np.uint8)
            small, large = ((b - [1, 1, 0, 0]).round().clip(0, [width, height] * 2) for b in boxes)
            crosses = Marks(height, rows, small, large).share_above_edge(small) > 0
            small, large = small[~crosses], np.vstack([large, small[crosses]])
            for x1, y1, x2, y2 in np.vstack([large, small]).astype(int):
                labels[y1:y2, x1:x2] = UNKNOWN
            for x1, y1, x2, y2 in small.astype(int):
                dx, dy = (x2 - x1) // 4, (y2 - y1) // 4
                labels[y1 + dy : y2 - dy, x1 + dx : x2 - dx] = OBSTACLE
            for x1, _, x2, y2 in large.astype(int):
                rows[x1:x2] = np.maximum(rows[x1:x2], y2)
            yield image, labels, Marks(height, rows, small, large)


def _load(path: Path, *names: str) -> list[Any]:
    try:
        stored = loadmat(path)
        return [stored[name] for name in names]
    except (KeyError, ValueError, OSError, MatReadError, NotImplementedError) as error:
        raise InputError(
            f"{path}: not a MODD ground-truth file with {', '.join(names)} ({error})"
        ) from error


def _modd(truth: Path) -> Sequence:
    """One file a video, with a cell for each frame; a box is a column."""
    cells = [c.ravel() for c in _load(truth, "horizonts", "smallobjects", "largeobjects")]
    images, notes = list_images(truth.parent / "images"), []
    if any(len(cell) != len(images) for cell in cells):
        raise InputError(
            f"{truth}: describes {len(cells[0])} frames, but images/ holds {len(images)}"
        )
    for edge, small, large in zip(*cells, strict=True):
        points = np.asarray(edge, float)
        # Two points could be rows or columns; an edge is the reading that is wider than high.
        across = points.shape[1] != 2 or (
            len(points) == 2 and np.ptp(points[0]) > np.ptp(points[:, 0])
        )
        boxes = [np.asarray(b, float).reshape(4, -1).T for b in (small, large)]
        notes.append(((points.T if across else points).reshape(-1, 2), boxes[0], boxes[1]))
    return Sequence("MODD", truth.parent.name, images, notes)


def _modd2(root: Path, folder: Path) -> Sequence:
    """One file a frame; a box is a row of x, y, width, height."""
    kind = "framesRectified" if "rectified" in folder.parents[1].name.lower() else "frames"
    paths, notes = sorted(folder.glob("*L.mat"))[1:], []  # its toolkit skips the first
    for path in paths:
        record = _load(path, "annotations")[0][0, 0]
        xywh = np.asarray(record["obstacles"], float).reshape(-1, 4)
        xyxy = np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:] - 1])
        notes.append((np.asarray(record["sea_edge"], float).reshape(-1, 2), xyxy, np.empty((0, 4))))
    frames = root / "video_data" / folder.parent.name / kind
    suffix = "" if kind == "frames" else "_rectified"
    return Sequence(
        "MODD2" + suffix,
        folder.parent.name + suffix,
        [frames / f"{path.stem}.jpg" for path in paths],
        notes,
    )


def find_sequences(root: Path) -> list[Sequence]:
    """Empty if `root` holds neither benchmark."""
    videos = sorted(path for depth in ("", "*/", "*/*/") for path in root.glob(f"{depth}gt.mat"))
    return [_modd(path) for path in videos] + [
        _modd2(root, folder) for folder in sorted(root.glob("annotations*/*/ground_truth"))
    ]
