"""DINOv2 in torch: pixels (N, 3, H, W) from 0 to 255 in, int8 feature maps out."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model

from yesbox_vision.detectors.quick.feature_spec import CROP_BLOCKS, IMAGE_BLOCKS
from yesbox_vision.model_cache import model_file

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_DEVIATION = (58.395, 57.12, 57.375)
# Normalised features lie within ±16, so eighths fit a byte.
STEPS_PER_UNIT = 8


def interpolation_matrix(like: Tensor, new_length: int) -> Tensor:
    """(len(like), new_length) bicubic weights."""
    length = len(like)
    identity = torch.eye(length, dtype=like.dtype, device=like.device)[None, None]
    return functional.interpolate(identity, (length, new_length), mode="bicubic")[0, 0]


class Backbone(nn.Module):
    """Maps of shape (N, rows, columns, D): one for whole images, and a shallower one for crops."""

    def __init__(self, model: Dinov2Model) -> None:
        super().__init__()
        self.layers = model.encoder.layer[: max(IMAGE_BLOCKS)]
        self.project = model.embeddings.patch_embeddings.projection
        positions = model.embeddings.position_embeddings.detach()
        side = round((positions.shape[1] - 1) ** 0.5)
        self.class_token = nn.Buffer(model.embeddings.cls_token.detach() + positions[:, :1])
        self.positions = nn.Buffer(positions[0, 1:].reshape(side, side, -1))
        self.mean = nn.Buffer(torch.tensor(IMAGENET_MEAN).view(3, 1, 1))
        self.deviation = nn.Buffer(torch.tensor(IMAGENET_DEVIATION).view(3, 1, 1))

    def positions_for(self, rows: int, columns: int) -> Tensor:
        # Two products give the same as resizing every channel, which takes 50 ms in ONNX Runtime.
        side = len(self.positions)
        by_row = interpolation_matrix(self.positions, rows).T @ self.positions.flatten(1)
        return interpolation_matrix(self.positions, columns).T @ by_row.view(rows, side, -1)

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


def load_backbone(name: str, attention: str = "eager") -> Backbone:
    model_file(name, "model.safetensors")
    folder = model_file(name, "config.json").parent
    model = Dinov2Model.from_pretrained(folder, use_safetensors=True, attn_implementation=attention)
    return Backbone(model).eval()
