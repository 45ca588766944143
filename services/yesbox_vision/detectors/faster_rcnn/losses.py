"""Faster R-CNN's four losses (Eq. 1), for images in which not every object may have a box.

Where everything is boxed they are torchvision's. Matching and sampling are written out here so that
they can weigh what is not known, and never wait for the GPU.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.rpn import concat_box_prediction_layers
from torchvision.ops import box_iou

from yesbox_vision.detectors.faster_rcnn.architecture import PIXEL_DEVIATION, PIXEL_MEAN
from yesbox_vision.detectors.faster_rcnn.network import Network
from yesbox_vision.detectors.faster_rcnn.targets import Target


class Rules(NamedTuple):
    """How a stage picks what to learn from in one image."""

    size: int
    positive_share: float
    positive_iou: float
    negative_iou: float
    # Whether each box gets its nearest candidates, however far they are.
    rescue: bool = False


ANCHOR_RULES = Rules(256, 0.5, 0.7, 0.3, rescue=True)


class Picks(NamedTuple):
    indices: Tensor
    boxes: Tensor
    # False for those that only fill up the count.
    valid: Tensor
    # 0 for those that match no box.
    labels: Tensor
    matched: Tensor
    box_weights: Tensor
    # These three are `Target.judge`'s, made true of the positives too.
    possible: Tensor
    background_weights: Tensor
    counts: Tensor


class Seen(NamedTuple):
    """One image's training regions, and their logits for each class."""

    regions: Tensor
    logits: Tensor
    valid: Tensor


def pick(candidates: Tensor, target: Target, rules: Rules, favoured: int = 0) -> Picks:
    """Among negatives, the last `favoured` candidates come first, up to a quarter of all."""
    overlaps = box_iou(target.boxes, candidates)
    best, nearest = overlaps.max(dim=0)
    positive = best >= rules.positive_iou
    if rules.rescue:
        positive |= ((overlaps == overlaps.amax(dim=1, keepdim=True)) & (overlaps > 0)).any(dim=0)

    luck = torch.rand_like(best)
    count = min(rules.size, len(candidates))
    lucky = torch.where(positive, luck, -1).topk(int(count * rules.positive_share)).indices
    claims = torch.where(~positive & (best < rules.negative_iou), luck, -3)
    claims[len(claims) - min(favoured, count // 4) :] += 1
    claims[lucky] += 6 * positive[lucky]
    claims, indices = claims.topk(count)

    boxes, valid, nearest = candidates[indices], claims >= 0, nearest[indices]
    positive = positive[indices] & valid
    labels = target.labels[nearest] * positive
    possible, background_weights, counts = target.judge(boxes)
    own_class = labels[:, None] == torch.arange(possible.shape[1], device=labels.device)
    return Picks(
        indices,
        boxes,
        valid,
        labels,
        torch.where(positive[:, None], target.boxes[nearest], boxes),
        target.box_weights[nearest] * positive,
        torch.where(positive[:, None], own_class, possible),
        background_weights * ~positive,
        valid & (positive | counts),
    )


def object_loss(logits: Tensor, picks: Picks) -> Tensor:
    """The first stage's, summed. It knows no classes, so a no counts only if none is left."""
    positive = picks.labels > 0
    sure = positive | ~picks.possible[:, 1:].any(dim=1)
    weights = (sure + picks.background_weights) * picks.counts
    return functional.binary_cross_entropy_with_logits(
        logits, positive.float(), weights, reduction="sum"
    )


def class_loss(logits: Tensor, picks: Picks) -> Tensor:
    """The second stage's, summed: minus the log of the chance of all that a region may be."""
    chances = logits.log_softmax(dim=1)
    possible = chances.masked_fill(~picks.possible, -torch.inf).logsumexp(dim=1)
    return -((possible + picks.background_weights * chances[:, 0]) * picks.counts).sum()


def box_loss(offsets: Tensor, wanted: Tensor, picks: Picks) -> Tensor:
    errors = functional.smooth_l1_loss(offsets, wanted, beta=1 / 9, reduction="none")
    return (errors.sum(dim=1) * picks.box_weights).sum()


class Learner(nn.Module):
    """One forward pass, which gives both the loss and the scores to propagate."""

    def __init__(self, network: Network, regions_an_image: int, half: torch.dtype | None) -> None:
        super().__init__()
        self.network, self._half = network, half
        self._rules = Rules(regions_an_image, 0.25, 0.5, 0.5)
        self.mean = nn.Buffer(torch.tensor(PIXEL_MEAN), persistent=False)
        self.deviation = nn.Buffer(torch.tensor(PIXEL_DEVIATION), persistent=False)

    def forward(
        self, pixels: Tensor, sizes_hw: list[tuple[int, int]], targets: Sequence[Target]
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
        targets: Sequence[Target],
    ) -> tuple[Tensor, list[Tensor]]:
        rpn, count = self.network.rpn, len(targets)
        # Anchors take the precision of the maps that they are made for.
        level_logits = [each.float() for each in level_logits]
        anchors = rpn.anchor_generator(images, level_logits)
        logits, offsets = concat_box_prediction_layers(level_logits, level_offsets)
        logits, offsets = logits.view(count, -1), offsets.float().view(count, -1, 4)
        moved = rpn.box_coder.decode(offsets.detach(), anchors).view(count, -1, 4)
        per_level = [each[0].numel() for each in level_logits]
        proposals, _ = rpn.filter_proposals(moved, logits, images.image_sizes, per_level)

        each_image = [pick(anchors[0], target, ANCHOR_RULES) for target in targets]
        rows = torch.arange(count, device=logits.device)[:, None]
        columns = torch.stack([picks.indices for picks in each_image])
        picks = _joined(each_image)
        wanted = rpn.box_coder.encode_single(picks.matched, picks.boxes)
        loss = object_loss(logits[rows, columns].flatten(), picks)
        loss = loss + box_loss(offsets[rows, columns].flatten(0, 1), wanted, picks)
        return loss / picks.valid.sum().clamp(min=1), proposals

    def _second_stage(
        self,
        images: ImageList,
        maps: dict[str, Tensor],
        proposals: list[Tensor],
        targets: Sequence[Target],
    ) -> tuple[Tensor, list[Seen]]:
        heads, each_image = self.network.roi_heads, []
        for proposed, target in zip(proposals, targets, strict=True):
            boxes, noes = target.own_regions
            noes = noes[torch.randperm(len(noes), device=noes.device)]
            candidates = torch.cat([proposed, boxes, noes])
            each_image.append(pick(candidates, target, self._rules, favoured=len(noes)))
        regions = [picks.boxes for picks in each_image]
        exact_maps = {name: each.float() for name, each in maps.items()}
        pooled = heads.box_roi_pool(exact_maps, regions, images.image_sizes)
        with self._autocast(pooled):
            logits, offsets = heads.box_predictor(heads.box_head(pooled))
        logits, offsets = logits.float(), offsets.float().unflatten(1, (-1, 4))

        picks = _joined(each_image)
        own_offsets = offsets.take_along_dim(picks.labels[:, None, None], dim=1)[:, 0]
        wanted = heads.box_coder.encode_single(picks.matched, picks.boxes)
        loss = class_loss(logits, picks) + box_loss(own_offsets, wanted, picks)
        by_image = logits.detach()[:, 1:].split([len(each) for each in regions])
        seen = [Seen(p.boxes, own, p.valid) for p, own in zip(each_image, by_image, strict=True)]
        return loss / picks.valid.sum().clamp(min=1), seen


def _joined(each_image: Sequence[Picks]) -> Picks:
    return Picks(*map(torch.cat, zip(*each_image, strict=True)))
