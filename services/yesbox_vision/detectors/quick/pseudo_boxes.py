"""Pseudo boxes for a tagged image, sampled as in Meethal et al.

They cost nothing once the features exist. The head's own boxes are the proposals, and teach only
classes: a head that learns edges from them drifts. Objects and edges come from activation maps.
"""

from collections.abc import Sequence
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
from yesbox_vision.detectors.quick.extractor import Features
from yesbox_vision.detectors.quick.windows import WINDOW_CELLS
from yesbox_vision.semiweak.classifier import TagClassifier
from yesbox_vision.semiweak.memory import ScoreMemory

MAX_PROPOSALS = 100
# Of the image's best object score.
MIN_RELATIVE_SCORE = 0.3
PROPOSAL_NMS_IOU = 0.3
MIN_SCORE = 1e-3
# A map's box counts for nothing up to the first expected IoU, and as true from the second.
TRUSTED_IOUS = (0.35, 0.6)
# With no box to check them on, the maps are all that there is.
UNCHECKED_MAP_SCORE = 0.9
# So many of a class's boxes count as much as the mean over all classes.
PRIOR_BOXES = 2


@dataclass(frozen=True)
class MapBoxes:
    classifier: TagClassifier
    # (classes,)
    scores: Floats

    def trusted(self, features: Features, labels: Sequence[int]) -> Detections:
        found = self.classifier.best_boxes(features, labels)
        trust = np.interp(found.scores * self.scores[found.labels], TRUSTED_IOUS, (0, 1))
        return Detections.of(found.boxes, trust, found.labels)[trust > 0]


def rate_maps(
    classifier: TagClassifier, images: Sequence[LabelledImage], maps: Sequence[Features]
) -> MapBoxes:
    """Scores each class's map boxes by their mean IoU with all its objects in the boxed images.

    A class that comes in groups thus scores low. Its maps would merge neighbours into one box.
    """
    sums, counts = np.zeros((2, classifier.locating.shape[1]), np.float32)
    for image, features in zip(images, maps, strict=True):
        if len(image.boxes):
            found = classifier.best_boxes(features, np.unique(image.labels).tolist())
            weights = found.scores[:, None] * (found.labels[:, None] == image.labels)
            sums[found.labels] += (weights * box_iou(found.boxes, image.boxes)).sum(axis=1)
            counts[found.labels] += weights.sum(axis=1)
    checked = any(len(image.boxes) for image in images)
    overall = sums.sum() / max(counts.sum(), 1) if checked else UNCHECKED_MAP_SCORE
    scores = (sums + PRIOR_BOXES * overall) / (counts + PRIOR_BOXES)
    return MapBoxes(classifier, scores.astype(np.float32))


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
