"""The PEN in torch. On a GPU it runs in half precision, replayed as a CUDA graph."""

from __future__ import annotations

import numpy as np
import torch

from usv_obstacle_detection.detection.networks.architectures import build_network
from usv_obstacle_detection.detection.networks.pen import CloseLook, as_input, fold_norms
from usv_obstacle_detection.detection.weights import Weights

Capture = tuple[torch.cuda.CUDAGraph, torch.Tensor, torch.Tensor, list[torch.Size]]
MAX_CAPTURES = 4  # a camera needs two, for the whole frame and the band, and two more if it rolls


class TorchRunner:
    def __init__(self, weights: Weights, device: str) -> None:
        self._device = torch.device(device)
        self._dtype = torch.float16 if self._device.type == "cuda" else torch.float32
        self._network = build_network(weights)
        fold_norms(self._network)
        self._close_look = CloseLook(self._network)
        self._captures: dict[tuple[bool | int, ...], Capture] = {}
        self.device = f"{device} (torch)"

    def _forward(self, bgr: torch.Tensor, close: bool) -> list[torch.Tensor]:
        outputs = (self._close_look if close else self._network)(
            as_input(bgr[None]).to(self._dtype)
        )
        return [
            o[0].float().contiguous() for o in (outputs if isinstance(outputs, list) else [outputs])
        ]

    def _capture(self, frame: torch.Tensor, close: bool) -> Capture:
        # Moved here, not at construction, so that a GPU that is full counts as one that failed.
        self._network.to(self._device, self._dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        source = frame.to(self._device)
        graph = torch.cuda.CUDAGraph()
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):  # cuDNN sets itself up in the first calls
            for _ in range(3):
                self._forward(source, close)
        torch.cuda.current_stream().wait_stream(side)
        with torch.cuda.graph(graph):
            outputs = self._forward(source, close)
            joined = torch.cat([output.flatten() for output in outputs])
        return graph, source, joined, [output.shape for output in outputs]

    @torch.no_grad()
    def __call__(self, bgr: np.ndarray, close: bool = False) -> list[np.ndarray]:
        frame = torch.from_numpy(bgr.copy())
        if self._device.type != "cuda":
            return [output.numpy() for output in self._forward(frame, close)]
        if (key := (close, *bgr.shape)) not in self._captures:
            if len(self._captures) == MAX_CAPTURES:
                self._captures.clear()
            self._captures[key] = self._capture(frame, close)
        graph, source, joined, shapes = self._captures[key]
        # One copy each way, and both block: with `non_blocking`, torch aborts the process when it
        # frees the pinned memory after a failed kernel.
        source.copy_(frame)
        graph.replay()
        values = joined.cpu().numpy()
        if not np.isfinite(values).all():
            raise RuntimeError("the network's output is not finite")
        parts = np.split(values, np.cumsum([shape.numel() for shape in shapes[:-1]], dtype=int))
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
