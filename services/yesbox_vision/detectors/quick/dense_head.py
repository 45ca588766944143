"""Stage 1: an object score, a class and a box for every cell of the frozen feature map."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from yesbox_vision.detectors.quick.projection import FeatureProjection

WIDTH = 64
DILATIONS = (1, 2, 4)
CHANNEL_DROPOUT = 0.2
PRIOR_OBJECT_LOGIT = -4.0


class DenseOutput(NamedTuple):
    """Cells in row order. One object score serves all classes, so rare ones borrow from common."""

    object_logits: Tensor  # (B, cells)
    class_logits: Tensor  # (B, cells, classes)
    boxes: Tensor  # (B, cells, 4), xyxy in cells


def cell_centres(height: int, width: int, device: torch.device) -> Tensor:
    """(cells, 2) as x, y."""
    rows, columns = torch.arange(height, device=device), torch.arange(width, device=device)
    y, x = torch.meshgrid(rows + 0.5, columns + 0.5, indexing="ij")
    return torch.stack([x, y], dim=-1).flatten(0, 1)


class DenseHead(nn.Module):
    """Nothing is normalised across cells, so a window of a map trains like the whole of it."""

    def __init__(self, feature_width: int, class_count: int) -> None:
        super().__init__()
        self.project = FeatureProjection(feature_width, WIDTH, CHANNEL_DROPOUT)
        self.blocks = nn.ModuleList(
            nn.Conv2d(WIDTH, WIDTH, 3, padding=step, dilation=step) for step in DILATIONS
        )
        self.locate = nn.Linear(WIDTH, 5)
        self.classify = nn.Linear(WIDTH, class_count)
        with torch.no_grad():
            self.locate.weight *= 0.1
            self.locate.bias.copy_(torch.tensor([PRIOR_OBJECT_LOGIT, 0, 0, 1, 1]))

    def forward(self, features: Tensor, inside: Tensor | None = None) -> DenseOutput:
        """`features` is (B, H, W, D). Cells that are not `inside`, (B, H, W), affect no others."""
        hidden = self.project(features).permute(0, 3, 1, 2)
        for block in self.blocks:
            active = functional.gelu(hidden)
            hidden = hidden + block(active if inside is None else active * inside[:, None])
        cells = functional.layer_norm(hidden.permute(0, 2, 3, 1).flatten(1, 2), (WIDTH,))
        located = self.locate(cells)
        half_sides = located[..., 3:].clamp(max=6).exp() / 2
        centres = cell_centres(features.shape[1], features.shape[2], features.device)
        centres = centres + located[..., 1:3] * (half_sides.detach() + 0.5)
        boxes = torch.cat([centres - half_sides, centres + half_sides], dim=-1)
        return DenseOutput(located[..., 0], self.classify(cells), boxes)
