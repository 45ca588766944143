"""Pseudo boxes for a tagged image, sampled as in Meethal et al.

They cost nothing once the features exist. The head's own boxes are the proposals, and teach only
classes: a head that learns edges from them drifts. Objects and edges come from activation maps.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torchvision.ops import nms

from yesbox_vision.boxes import Detections, Flags, Floats, best_iou, box_iou, suppress_overlaps
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.dense_head import DenseHead, DenseOutput
from yesbox_vision.detectors.quick.dense_loss import DUPLICATE_IOU, SAME_BOX_IOU
from yesbox_vision.detectors.quick.windows import WINDOW_CELLS
from yesbox_vision.semiweak.map_boxes import MapBoxes
from yesbox_vision.semiweak.memory import ScoreMemory

MAX_PROPOSALS = 100
# Of the image's best object score.
MIN_RELATIVE_SCORE = 0.3
PROPOSAL_NMS_IOU = 0.3
MIN_SCORE = 1e-3


@dataclass(frozen=True)
class Sampler:
    head: DenseHead
    memory: ScoreMemory
    map_boxes: MapBoxes | None

    def sample(
        self, image: LabelledImage, features: Tensor, rng: np.random.Generator
    ) -> Detections:
        """For the classes that have no box in it. A score says how far to trust a box's place."""
        if not image.unboxed:
            return Detections.of()
        # A large map is looked over less often, so that a step costs the same at any resolution.
        cells = features.shape[0] * features.shape[1]
        if image.key not in self.memory or rng.random() * cells < WINDOW_CELLS**2:
            self._look(image, features)
        drawn = self.memory.sample(image.key, rng)
        drawn = drawn[np.argsort(-drawn.scores, kind="stable")]
        found = replace(drawn, scores=np.zeros_like(drawn.scores))
        if self.map_boxes:
            trusted = self.map_boxes.trusted(features.cpu().numpy(), sorted(image.unboxed))
            found = Detections.join([trusted, found])
        found = found[~is_answered(found, image)]
        # One object gets one box and one class. Among equals, the first stays.
        return found[suppress_overlaps(found.boxes, found.scores, DUPLICATE_IOU)]

    def _look(self, image: LabelledImage, features: Tensor) -> None:
        labels = sorted(image.unboxed)
        boxes, scores = detect(self.head, features, sorted(image.absent - image.present))
        for label in labels:
            as_class = Detections.of(boxes, scores[:, label], [label] * len(boxes))
            scores[is_answered(as_class, image), label] = 0
        if image.key in self.memory:
            self.memory.replace_proposals(image.key, boxes)
        else:
            self.memory.add(image.key, boxes, labels)
        self.memory.update(image.key, boxes, logit(scores.clip(MIN_SCORE, 1 - MIN_SCORE)))


def is_answered(found: Detections, image: LabelledImage) -> Flags:
    """Whether each has had a no for its class, or is an object that has a box."""
    refused = box_iou(found.boxes, image.rejected.boxes) > SAME_BOX_IOU
    refused &= found.labels[:, None] == image.rejected.labels
    return np.asarray(refused.any(axis=1) | (best_iou(found.boxes, image.boxes) > SAME_BOX_IOU))


@torch.no_grad()
def detect(head: DenseHead, features: Tensor, absent: list[int]) -> tuple[Floats, Floats]:
    """At least one box, and (N, classes) scores that are shared among the possible classes."""
    head.eval()
    output = DenseOutput(*(each[0] for each in head(features[None])))
    head.train()
    rows, columns = features.shape[:2]
    boxes = (output.boxes / output.boxes.new_tensor([columns, rows] * 2)).clamp(0, 1)
    objectness = output.object_logits.sigmoid()
    likely = (objectness >= MIN_RELATIVE_SCORE * objectness.max()).nonzero()[:, 0]
    kept = likely[nms(boxes[likely], objectness[likely], PROPOSAL_NMS_IOU)[:MAX_PROPOSALS]]
    # A box wholly outside the image has no overlap through which to get its score.
    kept = kept[(boxes[kept, 2:] > boxes[kept, :2]).all(dim=1) | (kept == kept[0])]
    class_logits = output.class_logits[kept]
    class_logits[:, absent] = -torch.inf
    scores = objectness[kept, None] * class_logits.softmax(dim=1)
    return boxes[kept].cpu().numpy(), scores.cpu().numpy()
