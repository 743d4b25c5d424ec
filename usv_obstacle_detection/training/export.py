"""From a torch network to a weights file."""

from __future__ import annotations

import io
import logging
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import nn

from usv_obstacle_detection.detection.networks.pen import CloseLook, Pen, as_input
from usv_obstacle_detection.detection.preparation import GREY
from usv_obstacle_detection.detection.weights import DEFAULT_PEN, PAPER_PEN, Weights
from usv_obstacle_detection.training import graph_edits


def _trace(network: nn.Module, example: torch.Tensor, name: str, any_size: bool) -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter warns of its own successor
        torch.onnx.export(
            network.eval(),
            (example,),
            buffer,  # type: ignore[arg-type]
            input_names=[name],
            dynamic_axes={name: {2: "height", 3: "width"}} if any_size else None,
            opset_version=14,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def _parameters(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy() for name, value in network.state_dict().items()}


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, images: Iterable[np.ndarray]) -> None:
        self._images = iter(images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        if (image := next(self._images, None)) is None:
            return None
        return {"centred": as_input(torch.from_numpy(image)[None]).numpy()}


def int8_graph(pen: Pen, samples: Iterable[np.ndarray], close: bool = False) -> bytes:
    """Quantise all but the regions' last layer, with activation ranges taken from `samples`."""
    traced = _trace(
        CloseLook(pen) if close else pen, torch.zeros(1, 3, 64, 64), "centred", any_size=True
    )
    first = [n.name for n in traced.graph.node if n.output[0] == traced.graph.output[0].name]
    pixels = {"scale": np.array(1, np.float32), "zero_point": np.array(GREY, np.uint8)}
    logging.disable(logging.WARNING)  # advice to pre-process a graph that is folded already
    try:
        with tempfile.TemporaryDirectory() as folder:
            quantization.quantize_static(
                traced,
                path := Path(folder, "int8.onnx"),
                _Samples(samples),
                per_channel=True,
                reduce_range=True,  # 8-bit weights would overflow on x86 without VNNI
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_exclude=[] if close else first,
                extra_options={
                    "TensorQuantOverrides": {"centred": [pixels]},
                    "CalibMovingAverage": True,
                },
            )
            model = onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)
    graph_edits.take_patches(model.graph)
    graph_edits.double_by_copying(model.graph)
    if not close:
        graph_edits.multiply_cells(model.graph)
    graph_edits.drop_unused(model.graph)
    del model.graph.value_info[:]
    for output in model.graph.output:  # the tracer gives sides of different lengths one name
        output.type.tensor_type.ClearField("shape")
    return model.SerializeToString()


def default_weights(pen: Pen, samples: Sequence[np.ndarray], pruned: Pen | None = None) -> Weights:
    """The graphs are made from `pruned`, if it is given. The parameters are always the whole."""
    band = int8_graph(pruned or pen, samples, close=True) if pen.close_lateral else b""
    return Weights(DEFAULT_PEN, _parameters(pen), int8_graph(pruned or pen, samples), band)


class _FromBgra(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, bgra: torch.Tensor) -> torch.Tensor:
        return self.network(as_input(bgra[..., :3]))


def paper_weights(network: nn.Module, side: int) -> Weights:
    example = torch.zeros(1, side, side, 4, dtype=torch.uint8)
    graph = _trace(_FromBgra(network), example, "bgra", any_size=False)
    return Weights(PAPER_PEN, _parameters(network), graph.SerializeToString())
