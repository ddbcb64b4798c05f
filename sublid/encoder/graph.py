"""A small writer of ONNX graphs, whose matrix products can be int8."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from sublid.arrays import Floats
from sublid.encoder.network import open_session

_RUNTIME_DOMAIN = "com.microsoft"
_RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "MultiHeadAttention"}
# Without VNNI, x86 adds pairs of uint8 x int8 products in 16 bits, which full-range weights overflow.
_MAX_WEIGHT = 64

Value = str | Floats  # the name of a value in the graph, or a constant


class Graph:
    """Collects nodes. Each method takes values and returns the name of its result."""

    def __init__(self, quantize: bool) -> None:
        self._quantize = quantize
        self._nodes: list[Any] = []
        self._constants: dict[str, Floats] = {}
        self._inputs: list[Any] = []

    def input(self, name: str, shape: list[int | str]) -> str:
        """Declares a float input."""
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return name

    def op(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        """Applies an operator; "" stands for an optional input that is left out."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"v{len(self._nodes)}"
        domain = _RUNTIME_DOMAIN if operator in _RUNTIME_OPERATORS else None
        self._nodes.append(helper.make_node(operator, names, [result], domain=domain, **attributes))
        return result

    def linear(self, rows: Value, weight: Floats, bias: Floats | None = None, exact: bool = False) -> str:
        """rows [..., I] @ weight [O, I].T + bias [O]; in int8 if the graph is, unless `exact`."""
        if exact or not self._quantize:
            product = self.op("MatMul", rows, weight.T)
            return product if bias is None else self.op("Add", product, bias)
        scale = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _MAX_WEIGHT
        codes = np.round(weight.T / scale).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", rows, codes, scale, "", "" if bias is None else bias)

    def linear_by_row(self, rows: str, weight: Floats, bias: Floats) -> str:
        """`linear` for outputs of GELU, whose rows differ much in size: each gets its own int8 scale."""
        size = self.op("Max", self.op("ReduceMax", rows, np.array([-1])), np.array(0.2))
        product = self.linear(self.op("Div", rows, size), weight)
        return self.op("Add", self.op("Mul", product, size), bias)

    def serialize(self, outputs: dict[str, str], metadata: dict[str, str]) -> Iterator[bytes]:
        """The pieces of one self-contained file that computes just `outputs`, a map from names to floats."""
        return self._pieces(self._inputs, outputs, metadata)

    def evaluate(self, wanted: list[str], cases: list[dict[str, Floats]]) -> list[list[Floats]]:
        """The wanted values in each case, which gives the inputs and any float values known already.

        Only the weights between those and the wanted values are loaded.
        """
        inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in cases[0]]
        outputs = {f"wanted{index}": value for index, value in enumerate(wanted)}
        session = open_session(b"".join(self._pieces(inputs, outputs, {})))
        return [session.run(None, case) for case in cases]

    def _pieces(
        self, inputs: list[Any], outputs: dict[str, str], metadata: dict[str, str]
    ) -> Iterator[bytes]:
        """Protobuf merges messages that follow one another, so each constant is a piece of its own."""
        nodes = [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        needed, given = set(outputs.values()), {value.name for value in inputs}
        for node in reversed(self._nodes):
            if node.output[0] in needed and node.output[0] not in given:
                nodes.append(node)
                needed.update(node.input)
        declared = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        model = helper.make_model(
            helper.make_graph(nodes[::-1], "whisper", inputs, declared),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME_DOMAIN, 1)],
            ir_version=9,
        )
        helper.set_model_props(model, metadata)
        yield model.SerializeToString()
        for name, array in self._constants.items():
            if name in needed:
                piece = ModelProto()
                piece.graph.initializer.append(numpy_helper.from_array(array, name))
                yield piece.SerializeToString()

    def _constant(self, array: Floats) -> str:
        name = f"c{len(self._constants)}"
        self._constants[name] = array.astype(np.float32) if array.dtype.kind == "f" else array
        return name
