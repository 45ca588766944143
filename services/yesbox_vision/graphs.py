"""Writes the ONNX operators that join exported networks into one graph."""

import hashlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSET = 20
IR_VERSION = 10
FLOAT, INT8, INT64, UINT8 = (
    onnx.TensorProto.FLOAT,
    onnx.TensorProto.INT8,
    onnx.TensorProto.INT64,
    onnx.TensorProto.UINT8,
)

# The name of a tensor in a graph.
Value = str
Shape = Sequence[int | str]


class Graph:
    """`graph.Add(x, 1.0)` appends an operator and returns its output.

    Inputs that are not values become constants: float32 if they hold a float, otherwise int64.
    Equal constants are stored once, so a network that is called twice takes no more room.
    """

    def __init__(self, outer: "Graph | None" = None) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._constants: dict[str, onnx.TensorProto] = outer._constants if outer else {}
        self._numbers: Iterator[int] = outer._numbers if outer else itertools.count()

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        return lambda *inputs, **attributes: self.apply(operator, 1, *inputs, **attributes)[0]

    def apply(self, operator: str, outputs: int, *inputs: Any, **attributes: Any) -> list[Value]:
        names = [self._new_name() for _ in range(outputs)]
        values = [item if isinstance(item, str) else self._literal(item) for item in inputs]
        self._nodes.append(helper.make_node(operator, values, names, **attributes))
        return names

    def input(self, name: str, element_type: int, shape: Shape) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, element_type, shape))
        return name

    def output(self, name: str, value: Value, element_type: int, shape: Shape) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, element_type, shape))

    def call(
        self, network: onnx.ModelProto, *inputs: Value, outputs: slice = slice(None)
    ) -> list[Value]:
        """Copies in what some outputs of a network need. It has our opset and no subgraphs."""
        source = network.graph
        wanted = [info.name for info in source.output[outputs]]
        needed, nodes = set(wanted), []
        for node in reversed(source.node):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        names = {"": ""} | {
            t.name: self._constant(t) for t in source.initializer if t.name in needed
        }
        names |= {info.name: value for info, value in zip(source.input, inputs, strict=True)}
        for node in reversed(nodes):
            names |= {name: self._new_name() for name in node.output if name}
            copy = helper.make_node(
                node.op_type, [names[name] for name in node.input], [names[n] for n in node.output]
            )
            copy.attribute.extend(node.attribute)
            self._nodes.append(copy)
        return [names[name] for name in wanted]

    def scan(self, body: "Graph", rows: Value) -> Value:
        """Runs `body`, made as `Graph(self)`, on each row in turn and stacks the results."""
        inner = helper.make_graph(body._nodes, self._new_name(), body._inputs, body._outputs)
        return self.apply("Scan", 1, rows, body=inner, num_scan_inputs=1)[0]

    def model(self) -> onnx.ModelProto:
        graph = helper.make_graph(
            self._nodes, "yesbox", self._inputs, self._outputs, list(self._constants.values())
        )
        return helper.make_model(
            graph,
            producer_name="yesbox",
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
        )

    def _new_name(self) -> Value:
        return f"v{next(self._numbers)}"

    def _literal(self, value: Any) -> Value:
        array = np.asarray(value)
        dtype = np.float32 if array.dtype.kind == "f" else np.int64
        return self._constant(numpy_helper.from_array(array.astype(dtype)))

    def _constant(self, tensor: onnx.TensorProto) -> Value:
        array = numpy_helper.to_array(tensor)
        digest = hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes())
        name = f"c{digest.hexdigest()[:16]}"
        if name not in self._constants:
            self._constants[name] = numpy_helper.from_array(array, name)
        return name
