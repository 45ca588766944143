"""Moves the network's weights between torch and its two ONNX graphs.

Exporting takes many seconds. So each architecture is exported once, and a trained network is that
graph with its own weights put in.
"""

import copy
import inspect
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from yesbox_vision.conversion import export_network
from yesbox_vision.detectors.faster_rcnn.architecture import POOLED_SIDE, Architecture, Sides
from yesbox_vision.detectors.faster_rcnn.model import FasterRcnnModel
from yesbox_vision.detectors.faster_rcnn.network import Backbone, Network
from yesbox_vision.detectors.quick.networks import weights_of
from yesbox_vision.model_cache import cached


class _FirstStage(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.backbone, self.proposer = network.backbone, network.rpn.head

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        maps = list(self.backbone(pixels).values())
        logits, offsets = self.proposer(maps)
        return *logits, *offsets, *maps[: self.backbone.levels]


class _SecondStage(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.head, self.predictor = network.roi_heads.box_head, network.roi_heads.box_predictor

    def forward(self, pooled: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.predictor(self.head(pooled)))


def to_model(
    network: Network, architecture: Architecture, sides: Sides, class_ids: Sequence[int]
) -> FasterRcnnModel:
    pooled = (3, network.backbone.out_channels, POOLED_SIDE, POOLED_SIDE)
    return FasterRcnnModel(
        architecture,
        sides,
        tuple(class_ids),
        _to_onnx(_FirstStage(network), architecture, (1, 3, 192, 256), [2, 3]),
        _to_onnx(_SecondStage(network), architecture, pooled, [0]),
    )


def take_weights(network: Network, model: FasterRcnnModel, class_ids: Sequence[int]) -> None:
    """From a model of the same architecture. Classes that it lacks keep their own outputs."""
    old = weights_of(model.first_stage) | weights_of(model.second_stage)
    shared = [class_id for class_id in class_ids if class_id in model.class_ids]
    rows, old_rows = (
        [0, *(ids.index(class_id) + 1 for class_id in shared)]
        for ids in (class_ids, model.class_ids)
    )
    for name, weights in (_weights(_FirstStage(network)) | _weights(_SecondStage(network))).items():
        if name.startswith("predictor."):
            by_class = old[name].view(len(model.class_ids) + 1, -1)
            weights.view(len(class_ids) + 1, -1)[rows] = by_class[old_rows]
        else:
            weights.copy_(old[name])


def _weights(stage: nn.Module) -> dict[str, Tensor]:
    return {name: each for name, each in stage.state_dict().items() if each.is_floating_point()}


def _to_onnx(
    stage: nn.Module, architecture: Architecture, example: Sequence[int], varying_axes: list[int]
) -> onnx.ModelProto:
    weights = _weights(stage)

    def write(path: Path) -> None:
        plain = copy.deepcopy(stage).cpu().to(memory_format=torch.contiguous_format)
        model = export_network(
            plain, [torch.zeros(example)], [varying_axes], keep_weight_names=True
        )
        # These record the number of classes.
        del model.graph.value_info[:]
        for tensor in model.graph.initializer:
            if tensor.name in weights:
                tensor.ClearField("raw_data")
        path.write_bytes(model.SerializeToString())

    sources = [Path(inspect.getfile(each)).read_text() for each in (Backbone, type(stage))]
    model = cached("faster-rcnn", (architecture, type(stage).__name__, sources), write)
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            array = weights.pop(tensor.name).cpu().contiguous().numpy()
            tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    if weights:
        raise RuntimeError(f"The exported graph has no place for {sorted(weights)}.")
    return model
