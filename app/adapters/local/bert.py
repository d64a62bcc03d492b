"""A BERT checkpoint's layers as an ONNX model. Making it takes a fraction of a second."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

_INPUT, _LENGTHS = "tokens", "lengths"
_RUNTIME = "com.microsoft"  # The domain of ONNX Runtime's own operators.
_EPSILON = 1e-12
# Seven bits, because a CPU without VNNI overflows on the products of eight.
_LARGEST_WEIGHT = 63


def to_onnx(
    weights: Mapping[str, NDArray[np.float32]], layers: int, heads: int, *, is_quantized: bool
) -> bytes:
    """The model takes padded tokens' embeddings and lengths, and gives each layer's states."""
    graph = _Graph(weights, is_quantized)
    states = [graph.norm("embeddings", _INPUT)]
    for layer in (f"encoder.layer.{number}" for number in range(layers)):
        parts = (f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))
        projected = [graph.dense(part, states[-1]) for part in parts]
        attended = graph.add("MultiHeadAttention", *projected, "", _LENGTHS, num_heads=heads)
        mixed = graph.output(f"{layer}.attention.output", attended, states[-1])
        wide = graph.add("Gelu", graph.dense(f"{layer}.intermediate.dense", mixed))
        states.append(graph.output(f"{layer}.output", wide, mixed))
    tokens, *outputs = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["texts", "length", "width"])
        for name in (_INPUT, *states[1:])
    )
    lengths = helper.make_tensor_value_info(_LENGTHS, TensorProto.INT32, ["texts"])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bert", [tokens, lengths], outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)],
        ir_version=8,
    )
    return bytes(model.SerializeToString())


class _Graph:
    """Each method adds to the graph, and gives the name of what it added."""

    def __init__(self, weights: Mapping[str, NDArray[np.float32]], is_quantized: bool) -> None:
        self._weights, self._is_quantized = weights, is_quantized
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str, domain: str = _RUNTIME, **attributes: Any) -> str:
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], domain=domain, **attributes))
        return name

    def dense(self, name: str, rows: str) -> str:
        matrix = self._weights[f"{name}.weight"].T
        bias = self._constant(self._weights[f"{name}.bias"])
        if not self._is_quantized:
            product = self.add("MatMul", rows, self._constant(matrix), domain="")
            return self.add("Add", product, bias, domain="")
        scales = abs(matrix).max(0) / _LARGEST_WEIGHT
        rounded = np.round(matrix / scales).astype(np.int8)
        stored = map(self._constant, (rounded, scales))
        return self.add("DynamicQuantizeMatMul", rows, *stored, "", bias)

    def output(self, name: str, rows: str, residual: str) -> str:
        """The runtime has one operator for the sum and the norm, which is five times as slow."""
        dense = self.dense(f"{name}.dense", rows)
        return self.norm(name, self.add("Add", dense, residual, domain=""))

    def norm(self, name: str, rows: str) -> str:
        parts = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        stored = map(self._constant, parts)
        return self.add("LayerNormalization", rows, *stored, epsilon=_EPSILON, domain="")

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name
