"""The first layer of both trained stages."""

import torch
from torch import Tensor, nn


class FeatureProjection(nn.Module):
    """Standardises int8 backbone features, channels last, and projects them to a few channels."""

    mean: Tensor
    scale: Tensor

    def __init__(self, feature_width: int, width: int, channel_dropout: float) -> None:
        super().__init__()
        self.channel_dropout = channel_dropout
        self.register_buffer("mean", torch.zeros(feature_width))
        self.register_buffer("scale", torch.ones(feature_width))
        self.linear = nn.Linear(feature_width, width)

    def standardise_for(self, features: Tensor) -> None:
        """A few channels dwarf the rest, which would slow the first hundred steps."""
        cells = features.flatten(0, -2).float()
        self.mean.copy_(cells.mean(dim=0))
        self.scale.copy_(1 / (cells.std(dim=0) + 1))

    def forward(self, features: Tensor) -> Tensor:
        # Scaling the weights costs far less than scaling every cell.
        weight = self.linear.weight * self.scale
        if self.training:
            kept = torch.rand_like(self.scale) > self.channel_dropout
            weight = weight * kept / (1 - self.channel_dropout)
        bias = self.linear.bias - (weight * self.mean).sum(dim=1)
        return nn.functional.linear(features.float(), weight, bias)
