"""What the programs that turn torch networks into ONNX files share."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from yesbox_vision.graphs import OPSET
from yesbox_vision.model_cache import REFUSED, ModelUnavailable


def export_network(
    network: nn.Module,
    examples: Sequence[Tensor],
    dynamic_axes: Sequence[Sequence[int]],
    *,
    keep_weight_names: bool = False,
) -> onnx.ModelProto:
    """`dynamic_axes` lists, for each example input, the axes whose length may vary."""
    shapes: Any = tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in dynamic_axes)
    program = torch.onnx.export(
        network.eval(),
        tuple(examples),
        dynamic_shapes=shapes,
        opset_version=OPSET,
        optimize=not keep_weight_names,
        verbose=False,
    )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # Each node's metadata holds a stack trace, with this machine's paths.
    for node in model.graph.node:
        del node.metadata_props[:]
    return model


def run_converter(convert: Callable[..., onnx.ModelProto]) -> None:
    """The other end of `model_cache.converted`."""
    path, *arguments = sys.argv[1:]
    try:
        Path(path).write_bytes(convert(*arguments).SerializeToString())
    except ModelUnavailable as error:
        print(error)
        sys.exit(REFUSED)
