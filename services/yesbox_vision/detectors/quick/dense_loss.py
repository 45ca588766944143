"""What the dense head is taught by images that may be judged only in part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou, generalized_box_iou_loss

from yesbox_vision.boxes import Floats, Integers
from yesbox_vision.detectors.padding import NOWHERE, padded, taken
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
    """Of one image. Boxes are (N, 4), in cells."""

    boxes: Floats
    labels: Integers
    rejected: Floats
    rejected_labels: Integers
    ignored: Floats
    # How surely a cell about which nothing was said is background, from 0 to 1.
    background_weight: float
    # The classes that tags rule out.
    absent: tuple[int, ...] = ()
    # The last of `boxes` are pseudo boxes. For each, how surely it is an object, from 0 to 1.
    trust: tuple[float, ...] = ()

    @property
    def real_count(self) -> int:
        return len(self.boxes) - len(self.trust)

    @property
    def trust_of_all(self) -> Floats:
        return np.array([1] * self.real_count + [*self.trust], np.float32)


def assign_cells(centres: Tensor, boxes: Tensor) -> Tensor:
    """(images, cells) the box that each cell must find, or -1.

    A box owns the cells in its central half, and at least the one under its centre. A cell that
    two boxes claim goes to the one whose centre is nearer, in units of that box's size.
    """
    starts, ends = boxes[:, None, :, :2], boxes[:, None, :, 2:]
    offsets = (centres[:, None] - (starts + ends) / 2).abs() / ((ends - starts) / 4).clamp(min=0.5)
    distance, owners = offsets.amax(dim=3).min(dim=2)
    return torch.where(distance <= 1, owners, -1)


def quality_focal_loss(logits: Tensor, quality: Tensor) -> Tensor:
    """Li et al. 2020: cross-entropy towards the box's IoU, scaled by the squared error."""
    entropy = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    return entropy * (logits.sigmoid() - quality) ** 2


def unspoken_weights(boxes: Tensor, targets: Sequence[DenseTarget]) -> Tensor:
    """(images, cells) how surely each predicted box is no object, if no known box is near."""
    weights = padded([np.array([t.background_weight], np.float32) for t in targets], boxes.device)
    if not any(len(each.ignored) for each in targets):
        return weights.expand(boxes.shape[:2])
    ignored = padded([each.ignored for each in targets], boxes.device, NOWHERE)
    near: Tensor = box_iou(boxes, ignored).amax(dim=2) > NEAR_BOX_IOU
    # In a complete image these are crowds, whose members are far smaller than they are.
    centres = (boxes[:, :, None, :2] + boxes[:, :, None, 2:]) / 2
    within = (centres > ignored[:, None, :, :2]) & (centres < ignored[:, None, :, 2:])
    return weights * ~(near | (within.all(dim=3).any(dim=2) & (weights == 1)))


def rejection_loss(output: DenseOutput, free: Tensor, targets: Sequence[DenseTarget]) -> Tensor:
    """Lowers the score of a rejected box for its class alone: it may be an object of another."""
    rejected = padded([each.rejected for each in targets], free.device, NOWHERE)
    labels = padded([each.rejected_labels for each in targets], free.device)
    refused = (box_iou(output.boxes.detach(), rejected) > SAME_BOX_IOU) & free[..., None]
    images, cells, noes = refused.nonzero(as_tuple=True)
    shares = output.class_logits[images, cells].softmax(dim=1)
    share = shares.gather(1, labels[images, noes, None])[:, 0]
    return _false_score_loss(output.object_logits[images, cells].sigmoid() * share)


def absence_loss(output: DenseOutput, free: Tensor, targets: Sequence[DenseTarget]) -> Tensor:
    """No cell is of an absent class. One that looks like an object is of one of the others."""
    classes = np.arange(output.class_logits.shape[2])
    absent = padded([np.isin(classes, each.absent) for each in targets], free.device)
    is_empty = absent.all(dim=1, keepdim=True)
    share = (output.class_logits.softmax(dim=2) * absent[:, None]).sum(dim=2) * ~is_empty
    objectness = output.object_logits.sigmoid() * free
    # Lowering the object score instead would teach it to overlook what it cannot yet name.
    renaming = -torch.log1p(-share.clamp(max=1 - 1e-4)) * objectness.detach() ** 2
    return renaming.sum() + _false_score_loss(objectness * is_empty)


def _false_score_loss(scores: Tensor) -> Tensor:
    scores = scores.clamp(max=1 - 1e-4)
    return (-torch.log1p(-scores) * scores**2).sum()


def dense_loss(
    output: DenseOutput, centres: Tensor, inside: Tensor, targets: Sequence[DenseTarget]
) -> tuple[Tensor, float]:
    """The summed loss of the (images, cells) that are `inside`, and what to divide it by."""
    device = centres.device
    boxes = padded([each.boxes for each in targets], device, NOWHERE)
    labels = padded([each.labels for each in targets], device)
    is_real = padded([np.arange(len(each.boxes)) < each.real_count for each in targets], device)
    trust = padded([each.trust_of_all for each in targets], device)

    with torch.no_grad():
        owners = assign_cells(centres, boxes)
        positive, owners = (owners >= 0) & inside, owners.clamp(min=0)
        own_trust = trust.gather(1, owners) * positive
        # Between counting cells and counting objects, so that large ones do not drown small ones.
        sizes = torch.zeros_like(trust).scatter_add(1, owners, positive.float())
        shares = sizes.clamp(min=1).rsqrt().gather(1, owners) * positive

        overlaps = box_iou(output.boxes, boxes)
        repeats = overlaps > torch.where(is_real, SAME_BOX_IOU, DUPLICATE_IOU)[:, None]
        background = (repeats * trust[:, None]).amax(dim=2)
        background = background.maximum(unspoken_weights(output.boxes, targets))
        weights = torch.where(positive, own_trust, background) * inside
        discount = torch.where(is_real.gather(1, owners), 1, PSEUDO_QUALITY)
        quality = overlaps.gather(2, owners[..., None])[..., 0].clamp(min=0.3) * discount * positive

    object_loss = (quality_focal_loss(output.object_logits, quality) * weights).sum()
    # Few cells are positive, so only they go through the dearer losses.
    cells = positive.nonzero(as_tuple=True)
    box_loss = generalized_box_iou_loss(output.boxes[cells], taken(boxes, owners)[cells])
    class_loss = functional.cross_entropy(
        output.class_logits[cells],
        labels.gather(1, owners)[cells],
        reduction="none",
        label_smoothing=0.02,
    )
    own_losses = BOX_LOSS_WEIGHT * box_loss * own_trust[cells] + class_loss
    total = object_loss + (shares[cells] * own_losses).sum()
    if any(len(each.rejected) for each in targets):
        total = total + rejection_loss(output, inside & ~positive, targets)
    if any(each.absent for each in targets):
        total = total + absence_loss(output, inside & ~positive, targets)
    return total, float(shares.sum())
