"""Makes ONNX networks about twice as fast on a CPU, by 8-bit arithmetic."""

import tempfile
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx
import onnxruntime
from numpy.typing import NDArray
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic, quantize_static

# Seven bits, because sums of 8-bit products saturate on processors without VNNI.
_WEIGHTS = {"per_channel": True, "reduce_range": True, "weight_type": QuantType.QInt8}
_BETWEEN_CONVOLUTIONS = ("Add", "Relu")


def with_int8_products(model: onnx.ModelProto, exact: Collection[str]) -> onnx.ModelProto:
    """Products with weights, but for the nodes named. Activations are scaled as they come."""
    return _through_files(
        model,
        partial(
            quantize_dynamic,
            op_types_to_quantize=["MatMul"],
            nodes_to_exclude=list(exact),
            **_WEIGHTS,
        ),
    )


def with_int8_convolutions(
    model: onnx.ModelProto, examples: Sequence[NDArray[Any]]
) -> onnx.ModelProto:
    """Activations get the ranges that they have on `examples` of the model's one input."""
    model = _through_files(model, _fold_constants)
    for number, node in enumerate(model.graph.node):
        node.name = f"n{number}"
    # The first reads pixels and the last gives features, and both are cheap.
    inner = [node.name for node in model.graph.node if node.op_type == "Conv"][1:-1]
    chosen: list[str] = []
    in_int8: set[str] = set()
    for node in model.graph.node:
        joins = node.op_type in _BETWEEN_CONVOLUTIONS and in_int8.issuperset(node.input)
        if joins or node.name in inner:
            chosen.append(node.name)
            in_int8.update(node.output)
    if not chosen:
        return model
    feeds = ({model.graph.input[0].name: example} for example in examples)
    return _through_files(
        model,
        partial(
            quantize_static,
            calibration_data_reader=SimpleNamespace(get_next=lambda: next(feeds, None)),
            quant_format=QuantFormat.QOperator,
            op_types_to_quantize=["Conv", *_BETWEEN_CONVOLUTIONS],
            nodes_to_quantize=chosen,
            activation_type=QuantType.QUInt8,
            **_WEIGHTS,
        ),
    )


def _fold_constants(source: Path, target: Path) -> None:
    """Frozen batch norms become part of their convolutions, or they would be rounded apart."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    folded = onnx.load(target)
    # It lists every domain that it knows, and the quantiser wants the standard one alone.
    del folded.opset_import[1:]
    onnx.save(folded, target)


def _through_files(
    model: onnx.ModelProto, rewrite: Callable[[Path, Path], object]
) -> onnx.ModelProto:
    del model.graph.value_info[:]
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "source.onnx"), Path(folder, "target.onnx")
        onnx.save(model, source)
        rewrite(source, target)
        return onnx.load(target)
