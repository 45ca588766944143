"""What the dense head is taught by one image that may be judged only in part."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou, generalized_box_iou_loss

from yesbox_vision.detectors.quick.dense_head import DenseOutput

BOX_LOSS_WEIGHT = 2.0
SAME_BOX_IOU = 0.5
NEAR_BOX_IOU = 0.3


@dataclass(frozen=True)
class DenseTarget:
    """Boxes are (N, 4), in cells."""

    boxes: Tensor
    labels: Tensor
    rejected: Tensor
    rejected_labels: Tensor
    ignored: Tensor
    # How surely a cell about which nothing was said is background, from 0 to 1.
    background_weight: float


def assign_cells(centres: Tensor, boxes: Tensor) -> Tensor:
    """(cells,) the box that each cell must find, or -1.

    A box owns the cells in its central half, and at least the one under its centre. A cell that
    two boxes claim goes to the one whose centre is nearer, in units of that box's size.
    """
    if len(boxes) == 0:
        return torch.full((len(centres),), -1, device=centres.device)
    reach = ((boxes[:, 2:] - boxes[:, :2]) / 4).clamp(min=0.5)
    offsets = (centres[:, None] - (boxes[:, :2] + boxes[:, 2:]) / 2).abs() / reach
    distance, owners = offsets.amax(dim=2).min(dim=1)
    return torch.where(distance <= 1, owners, -1)


def quality_focal_loss(logits: Tensor, quality: Tensor) -> Tensor:
    """Li et al. 2020: cross-entropy towards the box's IoU, scaled by the squared error."""
    entropy = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    return entropy * (logits.sigmoid() - quality) ** 2


def background_weights(boxes: Tensor, target: DenseTarget) -> Tensor:
    """(cells,) how surely each cell's predicted box is no object, if the cell owns none."""
    weights = torch.full_like(boxes[:, 0], target.background_weight)
    if len(target.ignored):
        weights[box_iou(boxes, target.ignored).amax(dim=1) > NEAR_BOX_IOU] = 0
    if len(target.ignored) and target.background_weight == 1:
        # In a complete image these are crowds, whose members are far smaller than they are.
        centres = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
        inside = (centres > target.ignored[:, :2]) & (centres < target.ignored[:, 2:])
        weights[inside.all(dim=2).any(dim=1)] = 0
    if len(target.boxes):
        weights[box_iou(boxes, target.boxes).amax(dim=1) > SAME_BOX_IOU] = 1
    return weights


def rejection_loss(output: DenseOutput, free: Tensor, target: DenseTarget) -> Tensor:
    """Lowers the score of a rejected box for its class alone: it may be an object of another."""
    refused = box_iou(output.boxes.detach(), target.rejected) > SAME_BOX_IOU
    cells, rejections = (refused & free[:, None]).nonzero(as_tuple=True)
    shares = output.class_logits[cells].softmax(dim=1)
    share = shares.gather(1, target.rejected_labels[rejections, None])[:, 0]
    scores = (output.object_logits[cells].sigmoid() * share).clamp(max=1 - 1e-4)
    return (-torch.log1p(-scores) * scores**2).sum()


def dense_loss(output: DenseOutput, centres: Tensor, target: DenseTarget) -> tuple[Tensor, float]:
    """The summed loss of one image's cells, without the batch axis, and what to divide it by."""
    owners = assign_cells(centres, target.boxes)
    positive = owners >= 0
    owned = owners[positive]
    true_boxes, found_boxes = target.boxes[owned], output.boxes[positive]
    # Between counting cells and counting objects, so that large ones do not drown small ones.
    shares = torch.bincount(owned)[owned].float().rsqrt()

    with torch.no_grad():
        weights = background_weights(output.boxes, target)
        weights[positive] = 1
        quality = torch.zeros_like(weights)
        if len(owned):
            overlaps = box_iou(found_boxes, target.boxes)
            quality[positive] = overlaps.gather(1, owned[:, None])[:, 0].clamp(min=0.3)

    object_loss = (quality_focal_loss(output.object_logits, quality) * weights).sum()
    box_loss = generalized_box_iou_loss(found_boxes, true_boxes)
    class_loss = functional.cross_entropy(
        output.class_logits[positive], target.labels[owned], reduction="none", label_smoothing=0.02
    )
    total = object_loss + (shares * (BOX_LOSS_WEIGHT * box_loss + class_loss)).sum()
    if len(target.rejected):
        total = total + rejection_loss(output, ~positive, target)
    return total, float(shares.sum())
