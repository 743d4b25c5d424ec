"""Fine-tuning the default PEN from strokes and boxes, with none of the data it was trained on."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch

from usv_obstacle_detection.annotation import strokes
from usv_obstacle_detection.annotation.marks import split_marks, to_detections
from usv_obstacle_detection.annotation.scribbles import MIN_FRAMES, Scribbles
from usv_obstacle_detection.core.boxes import box_centres, box_sizes
from usv_obstacle_detection.core.detections import Detections
from usv_obstacle_detection.core.images import resize
from usv_obstacle_detection.core.labels import NOT_WATER, OBSTACLE, UNKNOWN, WATER
from usv_obstacle_detection.core.scene import Scene
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.detection.networks.architectures import build_network
from usv_obstacle_detection.detection.networks.pen import Pen
from usv_obstacle_detection.detection.preparation import working_size
from usv_obstacle_detection.detection.weights import Weights
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.evaluation.boxed import match_boxes
from usv_obstacle_detection.training.crops import Crops, Pool
from usv_obstacle_detection.training.examples import Example
from usv_obstacle_detection.training.export import default_weights
from usv_obstacle_detection.training.loop import blend, optimise
from usv_obstacle_detection.training.rendered import render_frames
from usv_obstacle_detection.training.rescaling import rescale

HELD_BACK = 5  # one frame in so many
ROUNDS = 3  # each labels the frames anew with what the last has learnt
LEARNING_RATE = 6e-4
KEPT = 0.3  # share of the old weights in the result: with it, other water is not forgotten
MAX_PATCH = 0.15  # share of the frame that one stroke may turn
REHEARSAL = 48  # rendered frames that are trained on beside the user's, and as many to check on
REHEARSAL_WEIGHT = 0.5
ALLOWED_FORGETTING = 0.01  # rise in the share of wrong pixels on rendered water


@dataclass(frozen=True)
class Outcome:
    """Errors are (before, after) shares of pixels where water and not-water are confused."""

    weights: Weights
    trained_on: int
    held_back: int
    stroke_error: tuple[float, float]  # under the strokes of the frames held back
    rendered_error: tuple[float, float]
    box_error: tuple[float, float] | None  # share of those frames' boxes missed or misnamed

    @property
    def better(self) -> bool:
        forgot = self.rendered_error[1] - self.rendered_error[0] > ALLOWED_FORGETTING
        gains = [
            before - after for before, after in filter(None, (self.stroke_error, self.box_error))
        ]
        return max(gains) > 0 and gains[0] >= -ALLOWED_FORGETTING and sum(gains) > 0 and not forgot


def _mask_boxes(frame: Example) -> np.ndarray:
    boxed = np.zeros(frame.labels.shape, bool)
    for x1, y1, x2, y2 in (frame.things.xyxy + [-1, -1, 2, 2]).clip(0).astype(int):
        boxed[y1:y2, x1:x2] = True
    return boxed


def _error(detector: ObstacleDetector, frames: list[Example]) -> float:
    wrong = []
    for frame in frames:
        known = frame.labels != UNKNOWN
        wrong.append((detector(frame.image).water_mask != (frame.labels == WATER))[known])
    return float(sum(map(np.count_nonzero, wrong)) / max(1, sum(map(len, wrong))))


def _box_error(detector: ObstacleDetector, frames: list[Example]) -> float:
    """A thing that is found but misnamed counts half."""
    wrong = []
    for frame in frames:
        found, true = detector(frame.image).obstacles, frame.things
        rows, columns = match_boxes(true.xyxy, found.xyxy, frame.image.shape[1])
        named = (true.classes[rows] == found.classes[columns]) & (
            (true.colours[rows] == found.colours[columns]) | (true.colours[rows] == "")
        )
        wrong += [1.0] * (len(true) - len(rows)) + (0.5 * ~named).tolist()
    return float(np.mean(wrong))


def _read_frame(scribbles: Scribbles, name: str) -> Example:
    """Boxes need the frame's own resolution, since what was missed is small."""
    (drawn, boxes), bgr = split_marks(scribbles.frames[name]), scribbles.image(name)
    image = bgr if boxes else resize(bgr, working_size(bgr.shape[1], len(bgr)))
    size = image.shape[1], len(image)
    labels, things = strokes.rasterise(drawn, *size), to_detections(boxes, *size)
    for centre, sides in zip(box_centres(things.xyxy) - 0.5, box_sizes(things.xyxy), strict=True):
        cv2.ellipse(labels, (tuple(centre), tuple((0.9 * sides).clip(1)), 0), (OBSTACLE,), -1)
    if (hull := scribbles.hull(name)) is not None:
        labels[cv2.resize(hull.view(np.uint8), size) > 0] = NOT_WATER
    return Example(image, labels, things)


def fill_in(frame: Example, scene: Scene) -> Example:
    """The strokes, plus the present answer wherever the nearest stroke agrees with it."""
    answer, drawn = scene.labels, frame.labels
    boxed = _mask_boxes(frame)
    # A box says nothing of the water around it, as a stroke does.
    bare = (drawn == UNKNOWN) | boxed
    labels = answer if bare.all() else _spread_strokes(frame, answer, bare)
    labels = np.where(drawn == UNKNOWN, labels, drawn).astype(np.uint8)
    things = scene.obstacles[scene.is_thing]
    x, y = box_centres(things.xyxy).astype(int).T
    return Example(
        frame.image,
        labels,
        Detections.join(frame.things, things[(labels[y, x] != WATER) & ~boxed[y, x]]),
    )


def _spread_strokes(frame: Example, answer: np.ndarray, bare: np.ndarray) -> np.ndarray:
    index = cv2.distanceTransformWithLabels(
        bare.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    nearest, water = frame.labels[~bare][index - 1], answer == WATER
    disputed = (nearest == WATER) != water
    # A stroke that the answer gets right disputes nothing: the edge just lies nearer to it.
    wrong_stroke = ((frame.labels == WATER) != water)[~bare][index - 1]
    labels = np.where(disputed & wrong_stroke, UNKNOWN, answer)
    # A patch that strokes only contradict is wrong as a whole, unless it is the shore or the sea.
    for inside, other in ((water, NOT_WATER), (~water, WATER)):
        patches = cv2.connectedComponents(inside.view(np.uint8))[1]
        right = (frame.labels == WATER) == water
        wrong = np.setdiff1d(patches[inside & ~bare & ~right], patches[inside & ~bare & right])
        large = np.flatnonzero(np.bincount(patches.ravel()) > MAX_PATCH * patches.size)
        labels[np.isin(patches, np.setdiff1d(wrong, [*large, *patches[0]]))] = other
    return labels


def adapt(
    scribbles: Scribbles, weights: Weights, steps: int, seed: int = 0, workers: int = 0
) -> Outcome:
    frames = [_read_frame(scribbles, name) for name, marks in scribbles.frames.items() if marks]
    if len(frames) < MIN_FRAMES:
        raise InputError(
            f"{scribbles.folder}: {len(frames)} frames have marks; "
            f"adapting needs {MIN_FRAMES}, and 10 do better"
        )
    # Those with boxes are spread evenly, so that some of them are held back too.
    frames.sort(key=lambda frame: not len(frame.things))
    held = [frame for index, frame in enumerate(frames) if index % HELD_BACK == 2]
    learnt = [frame for index, frame in enumerate(frames) if index % HELD_BACK != 2]
    scenes = [
        Example.from_mask(*f) for f in render_frames(2 * REHEARSAL, np.random.default_rng(seed))
    ]
    torch.manual_seed(seed)
    pen = build_network(weights)
    before = ObstacleDetector(weights=weights, device="cpu")
    assert isinstance(pen, Pen)
    rescale(
        pen,
        torch.from_numpy(
            np.array([cv2.resize(f.image, (256, 192)) for f in (*learnt[:8], *scenes[:8])])
        ),
    )
    after, start = before, copy.deepcopy(pen.state_dict())
    anchor = None
    if weights.finds_things and not any(len(f.things) for f in frames):
        # Strokes teach no classes or colours.
        anchor = copy.deepcopy(pen).eval().requires_grad_(False)
    for turn in range(ROUNDS):
        own = Pool([fill_in(frame, after(frame.image)) for frame in learnt], 1)
        crops = Crops([own, Pool(scenes[:REHEARSAL], REHEARSAL_WEIGHT)], [], seed * ROUNDS + turn)
        pen = optimise(
            pen,
            crops,
            max(1, steps // ROUNDS),
            LEARNING_RATE,
            workers,
            fixed_norms=True,
            anchor=anchor,
        )
        if turn == ROUNDS - 1:
            blend(pen, start, KEPT)
            if anchor:  # it holds the names but not the heat, and a few buoys would be lost
                blend(pen, {n: v for n, v in start.items() if n.startswith("things.")}, 1)
        adapted = replace(
            default_weights(pen, crops.pick_frames(12)),
            score_weights=weights.score_weights,
            thing_weights=weights.thing_weights,
            upright_weights=weights.upright_weights,
        )
        after = ObstacleDetector(weights=adapted, device="cpu")
    # Within a box, the thing's outline is only our guess, so it is not judged as a stroke is.
    drawn = [f._replace(labels=np.where(_mask_boxes(f), UNKNOWN, f.labels)) for f in held]
    errors = [(_error(before, some), _error(after, some)) for some in (drawn, scenes[REHEARSAL:])]
    box_error = (
        (_box_error(before, held), _box_error(after, held))
        if any(len(f.things) for f in held)
        else None
    )
    return Outcome(adapted, len(learnt), len(held), errors[0], errors[1], box_error)
