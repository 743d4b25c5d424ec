"""Fine-tuning the default PEN from a few strokes, with none of the data it was trained on."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch

from usv_obstacle_detection.annotation import strokes
from usv_obstacle_detection.annotation.scribbles import Scribbles
from usv_obstacle_detection.core.boxes import box_centres
from usv_obstacle_detection.core.images import resize
from usv_obstacle_detection.core.labels import NOT_WATER, UNKNOWN, WATER
from usv_obstacle_detection.core.scene import Scene
from usv_obstacle_detection.detection import ObstacleDetector
from usv_obstacle_detection.detection.networks.architectures import build_network
from usv_obstacle_detection.detection.networks.pen import Pen
from usv_obstacle_detection.detection.preparation import working_size
from usv_obstacle_detection.detection.weights import Weights
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.training.crops import Crops, Pool
from usv_obstacle_detection.training.examples import Example
from usv_obstacle_detection.training.export import default_weights
from usv_obstacle_detection.training.loop import optimise
from usv_obstacle_detection.training.rendered import render_frames
from usv_obstacle_detection.training.rescaling import rescale

MIN_FRAMES = 3
HELD_BACK = 5  # one frame in so many
ROUNDS = 3  # each labels the frames anew with what the last has learnt
LEARNING_RATE = 3e-4
KEPT = 0.5  # share of the old weights in the result: with it, other water is not forgotten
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

    @property
    def better(self) -> bool:
        forgot = self.rendered_error[1] - self.rendered_error[0] > ALLOWED_FORGETTING
        return self.stroke_error[1] < self.stroke_error[0] and not forgot


def _error(detector: ObstacleDetector, frames: list[Example]) -> float:
    wrong = sum(
        ((detector(f.image).water_mask != (f.labels == WATER)) & (f.labels != UNKNOWN)).sum()
        for f in frames
    )
    return float(wrong / sum((frame.labels != UNKNOWN).sum() for frame in frames))


def fill_in(frame: Example, scene: Scene) -> Example:
    """The strokes, plus the present answer wherever the nearest stroke agrees with it."""
    bare, answer = frame.labels == UNKNOWN, scene.labels
    index = cv2.distanceTransformWithLabels(
        bare.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    nearest, water = frame.labels[~bare][index - 1], answer == WATER
    disputed = (nearest == WATER) != water
    # A stroke that the answer gets right disputes nothing: the edge just lies nearer to it.
    wrong_stroke = ((frame.labels == WATER) != water)[~bare][index - 1]
    labels = np.where(disputed & wrong_stroke, UNKNOWN, answer)
    # A patch that strokes only contradict is wrong as a whole.
    for inside, other in ((water, NOT_WATER), (~water, WATER)):
        patches = cv2.connectedComponents(inside.view(np.uint8))[1]
        right = (frame.labels == WATER) == water
        wrong = np.setdiff1d(patches[inside & ~bare & ~right], patches[inside & ~bare & right])
        labels[np.isin(patches, wrong)] = other
    labels = np.where(bare, labels, frame.labels).astype(np.uint8)
    things = scene.obstacles[: len(scene.obstacles) - len(scene.score_evidence)]
    x, y = box_centres(things.xyxy).astype(int).T
    return Example(frame.image, labels, things[labels[y, x] != WATER])


def adapt(
    scribbles: Scribbles, weights: Weights, steps: int, seed: int = 0, workers: int = 0
) -> Outcome:
    frames = []
    for name, drawn in scribbles.frames.items():
        if drawn:
            bgr = scribbles.image(name)
            image = resize(bgr, working_size(bgr.shape[1], len(bgr)))
            frames.append(Example(image, strokes.rasterise(drawn, *image.shape[1::-1])))
    if len(frames) < MIN_FRAMES:
        raise InputError(
            f"{scribbles.folder}: {len(frames)} frames have strokes; "
            f"adapting needs {MIN_FRAMES}, and 10 do better"
        )
    held = [frame for index, frame in enumerate(frames) if index % HELD_BACK == 2]
    learnt = [frame for index, frame in enumerate(frames) if index % HELD_BACK != 2]
    scenes = [
        Example.from_mask(*f) for f in render_frames(2 * REHEARSAL, np.random.default_rng(seed))
    ]
    torch.manual_seed(seed)
    pen, before = build_network(weights), ObstacleDetector(weights=weights, device="cpu")
    assert isinstance(pen, Pen)
    rescale(
        pen,
        torch.from_numpy(
            np.array([cv2.resize(f.image, (256, 192)) for f in (*learnt[:8], *scenes[:8])])
        ),
    )
    after, start = before, copy.deepcopy(pen.state_dict())
    for turn in range(ROUNDS):
        own = Pool([fill_in(frame, after(frame.image)) for frame in learnt], 1)
        crops = Crops([own, Pool(scenes[:REHEARSAL], REHEARSAL_WEIGHT)], [], seed * ROUNDS + turn)
        pen = optimise(
            pen, crops, max(1, steps // ROUNDS), LEARNING_RATE, workers, fixed_norms=True
        )
        if turn == ROUNDS - 1:
            for name, value in pen.named_parameters():
                value.data.lerp_(start[name], KEPT)
        adapted = replace(
            default_weights(pen, crops.pick_frames(12)),
            score_weights=weights.score_weights,
            thing_weights=weights.thing_weights,
        )
        after = ObstacleDetector(weights=adapted, device="cpu")
    errors = [(_error(before, some), _error(after, some)) for some in (held, scenes[REHEARSAL:])]
    return Outcome(adapted, len(learnt), len(held), *errors)
