"""Faster R-CNN's four losses (Eq. 1), for images in which not every object may have a box.

Where everything is boxed they are torchvision's. Matching and sampling are written out here so that
they can weigh what is not known, and take all of a step's images at once.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.rpn import concat_box_prediction_layers
from torchvision.ops import box_iou

from yesbox_vision.detectors.faster_rcnn.architecture import PIXEL_DEVIATION, PIXEL_MEAN
from yesbox_vision.detectors.faster_rcnn.network import Network
from yesbox_vision.detectors.faster_rcnn.targets import Targets
from yesbox_vision.detectors.padding import NOWHERE, taken


class Rules(NamedTuple):
    """How a stage picks what to learn from in one image."""

    size: int
    positive_share: float
    positive_iou: float
    negative_iou: float
    # Whether each box gets its nearest candidates, however far they are.
    rescue: bool = False


ANCHOR_RULES = Rules(256, 0.5, 0.7, 0.3, rescue=True)
# Of boxes and candidates whose overlaps are held at once: about a gigabyte.
MAX_PAIRS = 30_000_000


class Picks(NamedTuple):
    """Each begins with the axes (images, picks)."""

    indices: Tensor
    boxes: Tensor
    # False for those that only fill up the count.
    valid: Tensor
    # 0 for those that match no box.
    labels: Tensor
    matched: Tensor
    box_weights: Tensor
    # These three are `Targets.judge`'s, made true of the positives too.
    possible: Tensor
    background_weights: Tensor
    counts: Tensor


class Seen(NamedTuple):
    """One image's training regions, and their logits for each class."""

    regions: Tensor
    logits: Tensor
    valid: Tensor


def match(candidates: Tensor, boxes: Tensor, rules: Rules) -> tuple[Tensor, Tensor, Tensor]:
    """For each candidate: its nearest box, and whether it is positive, and negative."""
    overlaps = box_iou(boxes, candidates)
    best, nearest = overlaps.max(dim=1)
    positive = best >= rules.positive_iou
    if rules.rescue:
        positive |= ((overlaps == overlaps.amax(dim=2, keepdim=True)) & (overlaps > 0)).any(dim=1)
    is_real = candidates[..., 0] != NOWHERE[0]
    return nearest, positive & is_real, ~positive & (best < rules.negative_iou) & is_real


def pick(
    candidates: Tensor, targets: Targets, rules: Rules, favoured: Tensor | None = None
) -> Picks:
    """From (images, N, 4). Among negatives, the `favoured` come first, up to a quarter of all."""
    at_once = max(MAX_PAIRS // (candidates.shape[1] * targets.boxes.shape[1]), 1)
    groups = zip(torch.split(candidates, at_once), torch.split(targets.boxes, at_once), strict=True)
    matches = [match(own, boxes, rules) for own, boxes in groups]
    nearest, positive, negative = map(torch.cat, zip(*matches, strict=True))

    count = min(rules.size, candidates.shape[1])
    claims = torch.where(negative, torch.rand(negative.shape, device=negative.device), -3)
    claims += 6 * _some_of(positive, int(count * rules.positive_share))
    if favoured is not None:
        claims += _some_of(favoured, count // 4)
    claims, indices = claims.topk(count)

    boxes, valid, nearest = taken(candidates, indices), claims >= 0, nearest.gather(1, indices)
    positive = positive.gather(1, indices) & valid
    labels = targets.labels.gather(1, nearest) * positive
    possible, background_weights, counts = targets.judge(boxes)
    own_class = labels[..., None] == torch.arange(possible.shape[2], device=labels.device)
    return Picks(
        indices,
        boxes,
        valid,
        labels,
        torch.where(positive[..., None], taken(targets.boxes, nearest), boxes),
        targets.box_weights.gather(1, nearest) * positive,
        torch.where(positive[..., None], own_class, possible),
        background_weights * ~positive,
        valid & (positive | counts),
    )


def _some_of(flags: Tensor, limit: int) -> Tensor:
    """Keeps up to `limit` of each row's flags, at random."""
    luck = torch.where(flags, torch.rand(flags.shape, device=flags.device), -1)
    return flags & torch.zeros_like(flags).scatter(1, luck.topk(limit).indices, True)


def object_loss(logits: Tensor, picks: Picks) -> Tensor:
    """The first stage's, summed. It knows no classes, so a no counts only if none is left."""
    positive = picks.labels > 0
    sure = positive | ~picks.possible[..., 1:].any(dim=-1)
    weights = (sure + picks.background_weights) * picks.counts
    return functional.binary_cross_entropy_with_logits(
        logits, positive.float(), weights, reduction="sum"
    )


def class_loss(logits: Tensor, picks: Picks) -> Tensor:
    """The second stage's, summed: minus the log of the chance of all that a region may be."""
    chances = logits.log_softmax(dim=-1)
    possible = chances.masked_fill(~picks.possible, -torch.inf).logsumexp(dim=-1)
    return -((possible + picks.background_weights * chances[..., 0]) * picks.counts).sum()


def box_loss(offsets: Tensor, coder: Any, picks: Picks) -> Tensor:
    wanted = coder.encode_single(picks.matched.flatten(0, 1), picks.boxes.flatten(0, 1))
    errors = functional.smooth_l1_loss(offsets.flatten(0, 1), wanted, beta=1 / 9, reduction="none")
    return (errors.sum(dim=1) * picks.box_weights.flatten()).sum()


class Learner(nn.Module):
    """One forward pass, which gives both the loss and the scores to propagate."""

    def __init__(self, network: Network, regions_an_image: int, half: torch.dtype | None) -> None:
        super().__init__()
        self.network, self._half = network, half
        self._rules = Rules(regions_an_image, 0.25, 0.5, 0.5)
        self.mean = nn.Buffer(torch.tensor(PIXEL_MEAN), persistent=False)
        self.nowhere = nn.Buffer(torch.tensor(NOWHERE).float(), persistent=False)
        self.deviation = nn.Buffer(torch.tensor(PIXEL_DEVIATION), persistent=False)

    def forward(
        self, pixels: Tensor, sizes_hw: list[tuple[int, int]], targets: Targets
    ) -> tuple[Tensor, list[Seen]]:
        """`pixels` are uint8, (N, H, W, 3), and padded beyond `sizes_hw`."""
        images = ImageList(((pixels - self.mean) / self.deviation).permute(0, 3, 1, 2), sizes_hw)
        with self._autocast(pixels):
            maps = self.network.backbone(images.tensors)
            logits, offsets = self.network.rpn.head(list(maps.values()))
        first_loss, proposals = self._first_stage(images, logits, offsets, targets)
        second_loss, seen = self._second_stage(images, maps, proposals, targets)
        return first_loss + second_loss, seen

    def _autocast(self, beside: Tensor) -> torch.autocast:
        """For the layers only. Half precision is too coarse for the corners of boxes."""
        return torch.autocast(beside.device.type, self._half, enabled=self._half is not None)

    def _first_stage(
        self,
        images: ImageList,
        level_logits: list[Tensor],
        level_offsets: list[Tensor],
        targets: Targets,
    ) -> tuple[Tensor, list[Tensor]]:
        rpn, count = self.network.rpn, len(images.tensors)
        # Anchors take the precision of the maps that they are made for.
        level_logits = [each.float() for each in level_logits]
        anchors = rpn.anchor_generator(images, level_logits)
        logits, offsets = concat_box_prediction_layers(level_logits, level_offsets)
        logits, offsets = logits.view(count, -1), offsets.float().view(count, -1, 4)
        moved = rpn.box_coder.decode(offsets.detach(), anchors).view(count, -1, 4)
        per_level = [each[0].numel() for each in level_logits]
        proposals, _ = rpn.filter_proposals(moved, logits, images.image_sizes, per_level)

        picks = pick(anchors[0].expand(count, -1, -1), targets, ANCHOR_RULES)
        loss = object_loss(logits.gather(1, picks.indices), picks)
        loss = loss + box_loss(taken(offsets, picks.indices), rpn.box_coder, picks)
        return loss / picks.valid.sum().clamp(min=1), proposals

    def _second_stage(
        self,
        images: ImageList,
        maps: dict[str, Tensor],
        proposals: list[Tensor],
        targets: Targets,
    ) -> tuple[Tensor, list[Seen]]:
        heads = self.network.roi_heads
        proposed = pad_sequence(proposals, batch_first=True)
        proposed = torch.where(proposed.any(dim=2, keepdim=True), proposed, self.nowhere)
        # The boxes and the noes are worth classifying whether proposed or not.
        candidates = torch.cat([proposed, targets.boxes, targets.noes], dim=1)
        is_no = targets.no_classes.any(dim=2)
        favoured = functional.pad(is_no, (candidates.shape[1] - is_no.shape[1], 0))
        picks = pick(candidates, targets, self._rules, favoured)

        exact_maps = {name: each.float() for name, each in maps.items()}
        pooled = heads.box_roi_pool(exact_maps, list(picks.boxes), images.image_sizes)
        with self._autocast(pooled):
            logits, offsets = heads.box_predictor(heads.box_head(pooled))
        logits = logits.float().view(*picks.labels.shape, -1)
        offsets = offsets.float().view(*logits.shape, 4)

        own_offsets = offsets.take_along_dim(picks.labels[..., None, None], dim=2)[:, :, 0]
        loss = class_loss(logits, picks) + box_loss(own_offsets, heads.box_coder, picks)
        seen = list(map(Seen, picks.boxes, logits.detach()[..., 1:], picks.valid))
        return loss / picks.valid.sum().clamp(min=1), seen
