"""Converts DINOv2 to ONNX: pixels (N, 3, H, W) from 0 to 255 in, int8 feature maps out."""

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model

from yesbox_vision.conversion import export_network, run_converter
from yesbox_vision.detectors.quick.feature_spec import CELL, CROP_BLOCKS, IMAGE_BLOCKS
from yesbox_vision.model_cache import model_file
from yesbox_vision.quantising import with_int8_products

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_DEVIATION = (58.395, 57.12, 57.375)
# Normalised features lie within ±16, so eighths fit a byte.
STEPS_PER_UNIT = 8


def interpolation_matrix(length: int, new_length: int) -> Tensor:
    """(length, new_length) bicubic weights."""
    identity = torch.eye(length)[None, None]
    return functional.interpolate(identity, (length, new_length), mode="bicubic")[0, 0]


class Backbone(nn.Module):
    """Maps of shape (N, rows, columns, D): one for whole images, and a shallower one for crops."""

    def __init__(self, model: Dinov2Model) -> None:
        super().__init__()
        self.layers = model.encoder.layer[: max(IMAGE_BLOCKS)]
        self.project = model.embeddings.patch_embeddings.projection
        positions = model.embeddings.position_embeddings.detach()
        side = round((positions.shape[1] - 1) ** 0.5)
        self.class_token = model.embeddings.cls_token.detach() + positions[:, :1]
        self.positions = positions[0, 1:].reshape(side, side, -1)
        self.mean = torch.tensor(IMAGENET_MEAN).view(3, 1, 1)
        self.deviation = torch.tensor(IMAGENET_DEVIATION).view(3, 1, 1)

    def positions_for(self, rows: int, columns: int) -> Tensor:
        # Two products give the same as resizing every channel, which takes 50 ms in ONNX Runtime.
        side = len(self.positions)
        by_row = interpolation_matrix(side, rows).T @ self.positions.flatten(1)
        return interpolation_matrix(side, columns).T @ by_row.view(rows, side, -1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        patches = self.project((pixels - self.mean) / self.deviation).permute(0, 2, 3, 1)
        count, rows, columns, width = patches.shape
        patches = (patches + self.positions_for(rows, columns)).flatten(1, 2)
        tokens = torch.cat([self.class_token.expand(count, 1, width), patches], dim=1)
        maps = {}
        for number, layer in enumerate(self.layers, start=1):
            tokens = layer(tokens)
            if number in IMAGE_BLOCKS + CROP_BLOCKS:
                steps = functional.layer_norm(tokens[:, 1:], (width,)) * STEPS_PER_UNIT
                steps = steps.round().clamp(-127, 127).to(torch.int8)
                maps[number] = steps.view(count, rows, columns, width)
        return (
            torch.cat([maps[number] for number in IMAGE_BLOCKS], dim=3),
            torch.cat([maps[number] for number in CROP_BLOCKS], dim=3),
        )


def load_backbone(name: str) -> Backbone:
    model_file(name, "model.safetensors")
    folder = model_file(name, "config.json").parent
    model = Dinov2Model.from_pretrained(folder, use_safetensors=True, attn_implementation="eager")
    return Backbone(model).eval()


def convert(name: str, precision: str) -> onnx.ModelProto:
    backbone = load_backbone(name)
    model = export_network(backbone, [torch.zeros(2, 3, 9 * CELL, 11 * CELL)], [(0, 2, 3)])
    # The first two products resize the position embeddings.
    exact = [node.name for node in model.graph.node if node.op_type == "MatMul"][:2]
    return with_int8_products(model, exact) if precision == "int8" else model


if __name__ == "__main__":
    run_converter(convert)
