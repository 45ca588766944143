"""Converts the backbone to ONNX."""

import onnx
import torch

from yesbox_vision.conversion import export_network, run_converter
from yesbox_vision.detectors.quick.backbone import load_backbone
from yesbox_vision.detectors.quick.feature_spec import CELL
from yesbox_vision.quantising import with_int8_products


def convert(name: str, precision: str) -> onnx.ModelProto:
    backbone = load_backbone(name)
    model = export_network(backbone, [torch.zeros(2, 3, 9 * CELL, 11 * CELL)], [(0, 2, 3)])
    # The first two products resize the position embeddings.
    exact = [node.name for node in model.graph.node if node.op_type == "MatMul"][:2]
    return with_int8_products(model, exact) if precision == "int8" else model


if __name__ == "__main__":
    run_converter(convert)
