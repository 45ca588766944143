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
# A pseudo box is rough, so the IoU with it overstates that with the object.
PSEUDO_QUALITY = 0.8
# A box that overlaps a pseudo box by more is a part or a repeat of its object.
DUPLICATE_IOU = 0.2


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
    # The classes that tags rule out.
    absent: tuple[int, ...] = ()
    # The last of `boxes` are pseudo boxes. For each, how surely it is an object, from 0 to 1.
    trust: tuple[float, ...] = ()

    @property
    def real_count(self) -> int:
        return len(self.boxes) - len(self.trust)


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
    real, pseudo = target.boxes[: target.real_count], target.boxes[target.real_count :]
    if len(pseudo):
        repeats = (box_iou(boxes, pseudo) > DUPLICATE_IOU) * weights.new_tensor(target.trust)
        weights = weights.maximum(repeats.amax(dim=1))
    if len(real):
        weights[box_iou(boxes, real).amax(dim=1) > SAME_BOX_IOU] = 1
    return weights


def rejection_loss(output: DenseOutput, free: Tensor, target: DenseTarget) -> Tensor:
    """Lowers the score of a rejected box for its class alone: it may be an object of another."""
    refused = box_iou(output.boxes.detach(), target.rejected) > SAME_BOX_IOU
    cells, rejections = (refused & free[:, None]).nonzero(as_tuple=True)
    shares = output.class_logits[cells].softmax(dim=1)
    share = shares.gather(1, target.rejected_labels[rejections, None])[:, 0]
    return _false_score_loss(output.object_logits[cells].sigmoid() * share)


def absence_loss(output: DenseOutput, free: Tensor, absent: tuple[int, ...]) -> Tensor:
    """No cell is of an absent class. One that looks like an object is of one of the others."""
    share = output.class_logits[free].softmax(dim=1)[:, list(absent)].sum(dim=1)
    objectness = output.object_logits[free].sigmoid()
    if len(absent) == output.class_logits.shape[1]:
        return _false_score_loss(objectness)
    # Lowering the object score instead would teach it to overlook what it cannot yet name.
    return (-torch.log1p(-share.clamp(max=1 - 1e-4)) * objectness.detach() ** 2).sum()


def _false_score_loss(scores: Tensor) -> Tensor:
    scores = scores.clamp(max=1 - 1e-4)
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
        trust = weights.new_tensor([1] * target.real_count + [*target.trust])[owned]
        weights[positive] = trust
        quality = torch.zeros_like(weights)
        if len(owned):
            overlaps = box_iou(found_boxes, target.boxes).gather(1, owned[:, None])[:, 0]
            discount = torch.where(owned < target.real_count, 1, PSEUDO_QUALITY)
            quality[positive] = overlaps.clamp(min=0.3) * discount

    object_loss = (quality_focal_loss(output.object_logits, quality) * weights).sum()
    box_loss = generalized_box_iou_loss(found_boxes, true_boxes) * trust
    class_loss = functional.cross_entropy(
        output.class_logits[positive], target.labels[owned], reduction="none", label_smoothing=0.02
    )
    total = object_loss + (shares * (BOX_LOSS_WEIGHT * box_loss + class_loss)).sum()
    if len(target.rejected):
        total = total + rejection_loss(output, ~positive, target)
    if target.absent:
        total = total + absence_loss(output, ~positive, target.absent)
    return total, float(shares.sum())
