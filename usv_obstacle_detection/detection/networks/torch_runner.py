"""The PEN in torch. On a GPU it runs in half precision, replayed as one CUDA graph."""

from __future__ import annotations

import numpy as np
import torch

from usv_obstacle_detection.detection.networks.architectures import build_network
from usv_obstacle_detection.detection.networks.pen import ConvNorm, as_input
from usv_obstacle_detection.detection.weights import Weights


class TorchRunner:
    def __init__(self, weights: Weights, device: str) -> None:
        self._device = torch.device(device)
        self._dtype = torch.float16 if self._device.type == "cuda" else torch.float32
        self._network = build_network(weights)
        for layer in list(self._network.modules()):
            if isinstance(layer, ConvNorm):
                layer.fold()
        self._captured: tuple[torch.cuda.CUDAGraph, torch.Tensor, torch.Tensor] | None = None
        self.device = f"{device} (torch)"

    def _forward(self, bgr: torch.Tensor) -> torch.Tensor:
        return self._network(as_input(bgr[None]).to(self._dtype))[0].float().contiguous()

    def _capture(
        self, frame: torch.Tensor
    ) -> tuple[torch.cuda.CUDAGraph, torch.Tensor, torch.Tensor]:
        # Moved here, not at construction, so that a GPU that is full counts as one that failed.
        self._network.to(self._device, self._dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        source, graph, side = frame.to(self._device), torch.cuda.CUDAGraph(), torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):  # cuDNN sets itself up in the first calls
            for _ in range(3):
                self._forward(source)
        torch.cuda.current_stream().wait_stream(side)
        with torch.cuda.graph(graph):
            result = self._forward(source)
        return graph, source, result

    @torch.no_grad()
    def __call__(self, bgr: np.ndarray) -> np.ndarray:
        frame = torch.from_numpy(bgr.copy())
        if self._device.type != "cuda":
            return self._forward(frame).numpy()
        if self._captured is None or self._captured[1].shape != frame.shape:
            self._captured = self._capture(frame)
        graph, source, result = self._captured
        source.copy_(frame)
        graph.replay()
        output = result.cpu().numpy()
        if not np.isfinite(output).all():
            raise RuntimeError("the network's output is not finite")
        return output
