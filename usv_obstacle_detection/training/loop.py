"""The optimisation loop of the default PEN, for training and for adapting."""

from __future__ import annotations

import multiprocessing
from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2
import torch
from rich.progress import track
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from usv_obstacle_detection.detection.networks.pen import ConvNorm, Pen, as_input
from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.training.crops import Batch
from usv_obstacle_detection.training.device import mixed_precision, training_device
from usv_obstacle_detection.training.loss import naming_drift, pen_loss

CHECKPOINT_STEPS = 500
LIVE_NORMS = 0.8  # share of the steps in which the decoder's batch statistics still move
DECAYING = 0.6  # share of the steps over which the learning rate falls to zero
ENCODER_SHARE = 0.15  # of the learning rate


class Checkpoint:
    """The state of a run on disk. `recipe` tells one run from another."""

    def __init__(self, path: Path, recipe: str, **parts: nn.Module | torch.optim.Optimizer) -> None:
        self._path, self._recipe, self._parts = path, recipe, parts

    def resume(self) -> int:
        """Load the parts; returns the number of steps done."""
        if not self._path.exists():
            return 0
        saved = torch.load(self._path, map_location="cpu", weights_only=True)
        if saved["recipe"] != self._recipe:
            raise InputError(
                f"{self._path} belongs to another run ({saved['recipe']}); "
                "repeat that run's arguments, or choose another --out"
            )
        for name, part in self._parts.items():
            part.load_state_dict(saved[name])
        return saved["step"]

    def save(self, step: int) -> None:
        state = {name: part.state_dict() for name, part in self._parts.items()}
        partial = self._path.with_suffix(".partial")
        torch.save({**state, "step": step, "recipe": self._recipe}, partial)
        partial.replace(self._path)


def _optimiser(pen: Pen) -> torch.optim.Optimizer:
    # The stem and the wide depthwise kernels keep their ImageNet values: on a CPU their gradients
    # would take a third of the time.
    pen.stem.requires_grad_(False)
    for layer in pen.blocks.modules():
        if isinstance(layer, ConvNorm) and layer.conv.kernel_size[0] == 5:
            layer.requires_grad_(False)
    groups = [
        {
            "params": [
                parameter
                for name, parameter in pen.named_parameters()
                if parameter.requires_grad
                and name.startswith("blocks.") == encoder
                and (parameter.ndim > 1) == kernels
            ],
            "share": ENCODER_SHARE if encoder else 1.0,
            "weight_decay": 0.03 if kernels else 0.0,
        }
        for encoder in (True, False)
        for kernels in (True, False)
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


def _one_thread(_worker: int) -> None:
    cv2.setNumThreads(0)


def _batches(crops: torch.utils.data.Dataset[Batch], steps: range, workers: int) -> Iterator[Batch]:
    multiprocessing.set_forkserver_preload([__name__])  # or each worker imports torch anew
    loader = torch.utils.data.DataLoader(
        crops, None, sampler=steps, num_workers=workers, worker_init_fn=_one_thread
    )
    return iter(loader)


def optimise(
    pen: Pen,
    crops: torch.utils.data.Dataset[Batch],
    steps: int,
    rate: float,
    workers: int = 0,
    fixed_norms: bool = False,
    checkpoint: tuple[Path, str] | None = None,
    anchor: Pen | None = None,
) -> Pen:
    """Train `pen`, and return the running average of its weights, on the CPU.

    It goes on naming things as the frozen `anchor` does.
    """
    device = training_device()
    for network in filter(None, (pen, anchor)):
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = _optimiser(pen)
    decay = 1 - min(1, 50 / steps)
    average = AveragedModel(pen, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    saver = checkpoint and Checkpoint(*checkpoint, pen=pen, average=average, optimiser=optimiser)
    start = saver.resume() if saver else 0
    batches = enumerate(_batches(crops, range(start, steps), workers), start)
    for step, batch in track(batches, "Training", total=steps, completed=start):
        pen.train(not fixed_norms and step < LIVE_NORMS * steps)
        pen.stem.eval()  # the encoder keeps ImageNet's statistics: the batches are too small
        pen.blocks.eval()
        schedule = min(1, (step + 1) / (0.02 * steps)) * min(1, (1 - step / steps) / DECAYING)
        for group in optimiser.param_groups:
            group["lr"] = rate * group["share"] * schedule
        batch = Batch(*(part.to(device) for part in batch))
        images, close = as_input(batch.images), bool(batch.close)
        with mixed_precision(device):
            outputs = pen.decode(stages := pen.encode(images, close))
            old_outputs = anchor(images, close) if anchor else None
        loss = pen_loss(outputs, stages, batch)
        if old_outputs:
            loss += naming_drift(outputs, old_outputs, batch)
        optimiser.zero_grad()
        loss.backward()
        if nn.utils.clip_grad_norm_(pen.parameters(), 1.0).isfinite():
            optimiser.step()
        average.update_parameters(pen)
        if saver and ((step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps):
            saver.save(step + 1)
    assert isinstance(average.module, Pen)
    return average.module.cpu().eval()


def blend(pen: Pen, old: Mapping[str, torch.Tensor], share: float) -> None:
    """Move each of the PEN's values that `old` names by that share of the way back to it."""
    for name, value in pen.state_dict().items():
        if name in old and value.is_floating_point():
            value.lerp_(old[name], share)
