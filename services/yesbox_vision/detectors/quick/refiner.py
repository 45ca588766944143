"""Stage 2: finds an object's four edges in the features of a crop around a rough box."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from yesbox_vision.detectors.quick.dense_head import cell_centres
from yesbox_vision.detectors.quick.feature_spec import CROP_CELLS, CROP_CONTEXT
from yesbox_vision.detectors.quick.projection import FeatureProjection

WIDTH = 32
DILATIONS = (1, 2, 1)
CHANNEL_DROPOUT = 0.4
# In crop sides: how far from the rough box an edge is expected, and how far a cell can point.
EDGE_SPREAD = 0.2
VOTE_REACH = 0.1
# Each cell's own vote is taught too, not only their mean, which steadies a fit on few boxes.
VOTE_LOSS_WEIGHT = 0.2


class Refiner(nn.Module):
    """Every cell votes for where each edge is, and says how much its vote should count."""

    places: Tensor
    prior: Tensor

    def __init__(self, feature_width: int) -> None:
        super().__init__()
        self.project = FeatureProjection(feature_width, WIDTH, CHANNEL_DROPOUT)
        self.embed_place = nn.Linear(4, WIDTH)
        self.blocks = nn.ModuleList(
            nn.Conv2d(WIDTH, WIDTH, 3, padding=step, dilation=step) for step in DILATIONS
        )
        self.vote = nn.Linear(WIDTH, 8)
        with torch.no_grad():
            self.vote.weight *= 0.1
        places = cell_centres(CROP_CELLS, CROP_CELLS, torch.device("cpu")).repeat(1, 2) / CROP_CELLS
        rough_box = 0.5 + torch.tensor([-0.5, -0.5, 0.5, 0.5]) / CROP_CONTEXT
        self.register_buffer("places", places)
        self.register_buffer("prior", -(((places - rough_box) / EDGE_SPREAD) ** 2) / 2)

    def votes(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(N, cells, 4) edges in fractions of the crop, and weights that sum to 1 over cells."""
        places = self.embed_place((self.places - 0.5) * 3).view(CROP_CELLS, CROP_CELLS, WIDTH)
        hidden = (self.project(features) + places).permute(0, 3, 1, 2)
        for block in self.blocks:
            hidden = hidden + block(functional.gelu(hidden))
        cast = self.vote(functional.gelu(hidden).permute(0, 2, 3, 1).flatten(1, 2))
        return self.places + VOTE_REACH * cast[..., 4:], (cast[..., :4] + self.prior).softmax(dim=1)

    def forward(self, features: Tensor) -> Tensor:
        """(N, 4) xyxy in fractions of the crop."""
        edges, weights = self.votes(features)
        return (edges * weights).sum(dim=1)

    def loss(self, features: Tensor, true_edges: Tensor) -> Tensor:
        edges, weights = self.votes(features)
        errors = edges - true_edges[:, None]
        joint, own = (weights * errors).sum(dim=1).abs(), (weights * errors.abs()).sum(dim=1)
        return (joint + VOTE_LOSS_WEIGHT * own).mean()
