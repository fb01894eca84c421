"""Writes DeBERTa-v3's encoder as an ONNX graph, straight from its weights and without torch.

It computes what the published model does (benchmarks/local_speed.py checks that), except:

- The position tables are projected once, here, and not in every layer of every call.
- Matrix products are in 8 bits, with one scale for each token. ONNX Runtime's own dynamic
  quantisation has one scale for a whole batch: a claim's support would depend on its neighbours.
- Token embeddings are looked up by the caller, so the largest table is never copied into memory.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Floats = NDArray[np.float32]
Weights = Callable[[str], Floats]

_HEAD_SIZE = 64
_EPSILON = 1e-7
_DOUBLINGS = 7  # blocks of 128
_RUNTIME = "com.microsoft"


class _Graph:
    def __init__(self, weights: Weights, quantised: bool) -> None:
        self.weights, self._quantised = weights, quantised
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = (f"v{number}" for number in count())

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are names of earlier results, or constants."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        result = next(self._names)
        self.nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), next(self._names)))
        return self.constants[-1].name

    def norm(self, states: str, name: str) -> str:
        scale, shift = self.weights(f"{name}.weight"), self.weights(f"{name}.bias")
        return self.op("LayerNormalization", states, scale, shift, epsilon=_EPSILON)

    def linear(self, states: str, name: str) -> str:
        matrix, bias = self.weights(f"{name}.weight"), self.weights(f"{name}.bias")
        if not self._quantised:
            product = self.op("MatMul", states, matrix.T)
        elif matrix.shape[1] > matrix.shape[0]:
            product = self._rotated_product(states, matrix)
        else:
            product = self._product_by_tokens(states, matrix)
        return self.op("Add", product, bias)

    def _product_by_tokens(self, states: str, matrix: Floats) -> str:
        # Weights keep to 7 bits: with 8, the quick kernel overflows on processors that lack VNNI.
        scales = np.abs(matrix).max(axis=1) / 63
        whole = np.round(matrix.T / scales).astype(np.int8)
        step, zero = np.float32(1 / 127), np.uint8(128)
        peak = self.op("ReduceMax", self.op("Abs", states), [-1])
        steps = self.op("QuantizeLinear", self.op("Div", states, peak), step, zero)
        product = self.op("MatMulIntegerToFloat", steps, whole, step, scales, zero, domain=_RUNTIME)
        return self.op("Mul", product, peak)

    def _rotated_product(self, states: str, matrix: Floats) -> str:
        """The feed-forward layer's outliers would swamp a token's one scale.

        Turning both sides by the same Hadamard matrix spreads them out, and keeps the product.
        """
        turn = reduce(np.kron, [np.array([[1, 1], [1, -1]]) / 2**0.5] * _DOUBLINGS)
        turn, width = turn.astype(np.float32), matrix.shape[1]
        turned = self.op("MatMul", self.op("Reshape", states, [0, -1, len(turn)]), turn)
        weights = (matrix.reshape(len(matrix), -1, len(turn)) @ turn).reshape(matrix.shape)
        return self._product_by_tokens(self.op("Reshape", turned, [0, -1, width]), weights)


def write_layers(
    path: Path, weights: Weights, first: int, taps: Sequence[int], quantised: bool = True
) -> None:
    """Layers count from 1. The outputs are the tokens' states after each layer in `taps`."""
    graph = _Graph(weights, quantised)
    relative = weights("encoder.rel_embeddings.weight")
    relative = relative - relative.mean(1, keepdims=True)
    relative = relative / np.sqrt(relative.var(1, keepdims=True) + _EPSILON)
    positions = relative * weights("encoder.LayerNorm.weight") + weights("encoder.LayerNorm.bias")
    states = {first - 1: graph.norm("states", "embeddings.LayerNorm") if first == 1 else "states"}
    for below in range(first - 1, max(taps)):
        states[below + 1] = _layer(graph, states[below], f"encoder.layer.{below}", positions)

    describe, real, whole = helper.make_tensor_value_info, TensorProto.FLOAT, TensorProto.INT64
    shape: list[str | int] = ["batch", "length", positions.shape[1]]
    inputs = [
        describe("states", real, shape),
        describe("padding", real, ["batch", 1, 1, "length"]),
        describe("query_buckets", whole, ["distances"]),
        describe("key_buckets", whole, ["distances"]),
        describe("skew_start", whole, [1]),
        describe("skew_shape", whole, [4]),
        describe("length", whole, [1]),
    ]
    outputs = [describe(states[tap], real, shape) for tap in taps]
    body = helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIME, 1)]
    onnx.save(helper.make_model(body, opset_imports=opsets, ir_version=9), path)


def _layer(graph: _Graph, states: str, name: str, positions: Floats) -> str:
    attended = _attend(graph, states, f"{name}.attention.self", positions)
    attended = graph.linear(attended, f"{name}.attention.output.dense")
    states = graph.norm(graph.op("Add", attended, states), f"{name}.attention.output.LayerNorm")
    wide = graph.op("Gelu", graph.linear(states, f"{name}.intermediate.dense"), domain=_RUNTIME)
    narrow = graph.linear(wide, f"{name}.output.dense")
    return graph.norm(graph.op("Add", narrow, states), f"{name}.output.LayerNorm")


def _attend(graph: _Graph, states: str, name: str, positions: Floats) -> str:
    """Disentangled attention: content to content, content to position, position to content."""
    op, width = graph.op, positions.shape[1]

    def heads(part: str) -> str:
        split = op("Reshape", graph.linear(states, f"{name}.{part}_proj"), [0, 0, -1, _HEAD_SIZE])
        return op("Transpose", split, perm=[0, 2, 1, 3])

    def product(left: str, right: str) -> str:
        return op("FusedMatMul", left, right, domain=_RUNTIME, transB=1)

    def by_distance(content: str, part: str, buckets: str) -> str:
        table = positions @ graph.weights(f"{name}.{part}_proj.weight").T
        table += graph.weights(f"{name}.{part}_proj.bias")
        table = table.reshape(len(positions), -1, _HEAD_SIZE).transpose(1, 0, 2)
        scores = product(content, op("Gather", table, buckets, axis=1))
        # Row i needs its columns shifted by i. Reading the rows one short does that with no gather.
        flat = op("Slice", op("Reshape", scores, [0, 0, -1]), "skew_start", [-1], [2])
        return op("Slice", op("Reshape", flat, "skew_shape"), [0], "length", [3])

    query, key = heads("query"), heads("key")
    scores = op("Add", product(query, key), by_distance(query, "key", "query_buckets"))
    from_keys = op("Transpose", by_distance(key, "query", "key_buckets"), perm=[0, 1, 3, 2])
    scores = op("Mul", op("Add", scores, from_keys), np.float32((3 * _HEAD_SIZE) ** -0.5))
    mixed = op("MatMul", op("Softmax", op("Add", scores, "padding")), heads("value"))
    return op("Reshape", op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, width])
