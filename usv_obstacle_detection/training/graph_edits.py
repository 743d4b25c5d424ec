"""Edits that make the quantised graph faster in ONNX Runtime and leave its results as they are."""

from __future__ import annotations

import numpy as np
import onnx
from onnx import helper, numpy_helper

from usv_obstacle_detection.detection.patches import ROW_BYTES, ROWS, pair_kernels

CHANNELS_FIRST, CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


def _replace(graph: onnx.GraphProto, old: list[onnx.NodeProto], new: list[onnx.NodeProto]) -> None:
    """Put `new` where the last of `old` stood."""
    nodes = [
        n
        for node in graph.node
        for n in (new if node == old[-1] else [] if node in old else [node])
    ]
    del graph.node[:]
    graph.node.extend(nodes)


def _user(graph: onnx.GraphProto, tensor: str) -> onnx.NodeProto:
    return next(node for node in graph.node if tensor in node.input)


def _maker(graph: onnx.GraphProto, tensor: str) -> onnx.NodeProto:
    return next(node for node in graph.node if tensor in node.output)


def take_patches(graph: onnx.GraphProto) -> None:
    """Let the first layer read the bytes of `cut_patches`, which are quantised already."""
    first = _user(graph, graph.input[0].name)
    stem = next(node for node in graph.node if node.op_type == "Conv")
    names = {name for tensor in stem.input[1:] for name in _maker(graph, tensor).input}
    tensors = [tensor for tensor in graph.initializer if tensor.name in names]
    unpaired = np.array([0, 0, -1, tensors[0].dims[0]])  # all have a row for each channel
    for stored in tensors:
        values = numpy_helper.to_array(stored)
        paired = pair_kernels(values) if values.ndim > 1 else np.tile(values, 2)
        stored.CopyFrom(numpy_helper.from_array(paired, stored.name))
    del stem.attribute[:]
    graph.initializer.append(numpy_helper.from_array(unpaired, "unpaired"))
    last = _user(graph, stem.output[0])
    steps = [
        helper.make_node(last.op_type, last.input, ["stem/pairs"]),
        helper.make_node("Transpose", ["stem/pairs"], ["stem/rows"], perm=CHANNELS_LAST),
        helper.make_node("Reshape", ["stem/rows", "unpaired"], ["stem/cells"]),
        helper.make_node("Transpose", ["stem/cells"], last.output, perm=CHANNELS_FIRST),
    ]
    _replace(graph, [last], steps)
    turn = helper.make_node("Transpose", ["patches"], first.output, perm=CHANNELS_FIRST)
    _replace(graph, [first], [turn])
    shape = 1, "rows", "columns", ROWS * ROW_BYTES
    graph.input[0].CopyFrom(helper.make_tensor_value_info("patches", onnx.TensorProto.UINT8, shape))


def double_by_copying(graph: onnx.GraphProto) -> None:
    """Enlarge by joining copies of cells and rows; Resize would take a tenth of all the time."""
    shapes = {value.name: value.type.tensor_type.shape for value in graph.value_info}
    for resize in [node for node in graph.node if node.op_type == "Resize"]:
        before = _maker(graph, resize.input[0])
        after = _user(graph, resize.output[0])
        cells, wide, tall, target, result = (f"{resize.name}/{step}" for step in range(5))
        channels = shapes[resize.output[0]].dim[1].dim_value
        graph.initializer.append(numpy_helper.from_array(np.array([1, -1, 0, channels]), target))
        steps = [
            helper.make_node("Transpose", before.input[:1], [cells], perm=CHANNELS_LAST),
            helper.make_node("Concat", [cells, cells], [wide], axis=3),
            helper.make_node("Concat", [wide, wide], [tall], axis=2),
            helper.make_node("Reshape", [tall, target], [result]),
            helper.make_node("Transpose", [result], after.output, perm=CHANNELS_FIRST),
        ]
        scales = [
            node
            for node in graph.node
            if node.op_type == "Constant" and node.output[0] in resize.input
        ]
        shared = sum(before.output[0] in node.input for node in graph.node) > 1
        _replace(graph, [*scales, *([] if shared else [before]), resize, after], steps)


def multiply_cells(graph: onnx.GraphProto) -> None:
    """The regions' float layer as a matrix product, which spares it three reorderings."""
    old = [head := _maker(graph, graph.output[0].name)]
    while (before := old[0]).op_type != "DequantizeLinear":
        old.insert(0, _maker(graph, before.input[0]))
    stored = {tensor.name: tensor for tensor in graph.initializer}
    kernel, bias = stored[head.input[1]], stored[head.input[2]]
    matrix = numpy_helper.to_array(kernel)[..., 0, 0].T
    kernel.CopyFrom(numpy_helper.from_array(matrix, kernel.name))
    bias.dims.extend([1, 1])
    steps = [
        helper.make_node("Transpose", before.input[:1], ["head/bytes"], perm=CHANNELS_LAST),
        helper.make_node(before.op_type, ["head/bytes", *before.input[1:]], ["head/cells"]),
        helper.make_node("MatMul", ["head/cells", kernel.name], ["head/sums"]),
        helper.make_node("Transpose", ["head/sums"], ["head/maps"], perm=CHANNELS_FIRST),
        helper.make_node("Add", ["head/maps", bias.name], head.output),
    ]
    _replace(graph, old, steps)


def drop_unused(graph: onnx.GraphProto) -> None:
    used = {name for node in graph.node for name in node.input}
    for unused in [tensor for tensor in graph.initializer if tensor.name not in used]:
        graph.initializer.remove(unused)
