"""Moves the weights of the two small networks between torch and ONNX.

Exporting takes seconds, which a round cannot spare. So each architecture is exported once, and a
trained network is that graph with its own weights put in.
"""

import functools
import inspect
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from yesbox_vision.conversion import export_network
from yesbox_vision.detectors.quick import dense_head, feature_spec, projection, refiner
from yesbox_vision.detectors.quick.dense_head import DenseHead
from yesbox_vision.detectors.quick.feature_spec import CROP_CELLS, FEATURE_WIDTH
from yesbox_vision.detectors.quick.refiner import Refiner
from yesbox_vision.model_cache import cached


def to_onnx(network: DenseHead | Refiner) -> onnx.ModelProto:
    model = onnx.ModelProto()
    model.CopyFrom(_template(is_head=isinstance(network, DenseHead)))
    weights = network.state_dict()
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            array = weights.pop(tensor.name).cpu().numpy()
            tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    if weights:
        raise RuntimeError(f"The exported graph has no place for {sorted(weights)}.")
    return model


def weights_of(model: onnx.ModelProto) -> dict[str, Tensor]:
    return {
        each.name: torch.tensor(numpy_helper.to_array(each)) for each in model.graph.initializer
    }


@functools.cache
def _template(*, is_head: bool) -> onnx.ModelProto:
    def write(path: Path) -> None:
        network: DenseHead | Refiner
        with torch.random.fork_rng(devices=[]):
            if is_head:
                network, shape, axes = DenseHead(FEATURE_WIDTH, 3), (1, 9, 11), [1, 2]
            else:
                network, shape, axes = Refiner(FEATURE_WIDTH), (2, CROP_CELLS, CROP_CELLS), [0]
            example = torch.zeros(*shape, FEATURE_WIDTH, dtype=torch.int8)
            model = export_network(network, [example], [axes], keep_weight_names=True)
        # These record the example's number of classes.
        del model.graph.value_info[:]
        path.write_bytes(model.SerializeToString())

    sources = [inspect.getsource(m) for m in (dense_head, refiner, projection, feature_spec)]
    return cached("head" if is_head else "refiner", sources, write)
