"""Pseudo boxes for a tagged image, sampled as in Meethal et al.

The proposals cost nothing once the features exist: the head's own boxes, and one box for each
class from its activation map. Every score estimates a box's IoU with an object, so they compete.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit, logit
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
# With no box to check them on, the maps lead: the head knows only what they have taught it.
UNCHECKED_MAP_SCORE = 0.9
# So many of a class's boxed images count as much as the mean over all classes.
PRIOR_IMAGES = 2


@dataclass(frozen=True)
class MapBoxes:
    classifier: TagClassifier
    # (classes,)
    scores: Floats


def rate_maps(
    classifier: TagClassifier, images: Sequence[LabelledImage], maps: Sequence[Features]
) -> MapBoxes:
    """Scores each class's map boxes by their mean IoU in the images that have boxes."""
    sums, counts = np.zeros((2, classifier.locating.shape[1]), np.float32)
    for image, features in zip(images, maps, strict=True):
        if len(image.boxes):
            found = classifier.best_boxes(features, np.unique(image.labels).tolist())
            overlaps = box_iou(found.boxes, image.boxes) * (found.labels[:, None] == image.labels)
            sums[found.labels] += found.scores * overlaps.max(axis=1)
            counts[found.labels] += found.scores
    checked = any(len(image.boxes) for image in images)
    overall = sums.sum() / max(counts.sum(), 1) if checked else UNCHECKED_MAP_SCORE
    return MapBoxes(classifier, (sums + PRIOR_IMAGES * overall) / (counts + PRIOR_IMAGES))


@dataclass(frozen=True)
class Sampler:
    head: DenseHead
    memory: ScoreMemory
    map_boxes: MapBoxes | None

    def sample(
        self, image: LabelledImage, features: Tensor, rng: np.random.Generator
    ) -> Detections:
        """For the classes that have no box in it. Scores are from 0 to 1."""
        if not image.unboxed:
            return Detections.of()
        # A large map is looked over less often, so that a step costs the same at any resolution.
        cells = features.shape[0] * features.shape[1]
        if image.key not in self.memory or rng.random() * cells < WINDOW_CELLS**2:
            self._look(image, features)
        drawn = self.memory.sample(image.key, rng)
        drawn = Detections.of(drawn.boxes, expit(drawn.scores), drawn.labels)
        drawn = drawn[~is_answered(drawn, image)]
        # One object gets one box and one class, or the head learns to find it many times over.
        return drawn[suppress_overlaps(drawn.boxes, drawn.scores, DUPLICATE_IOU)]

    def _look(self, image: LabelledImage, features: Tensor) -> None:
        labels = sorted(image.unboxed)
        boxes, scores = detect(self.head, features, sorted(image.absent - image.present))
        if self.map_boxes:
            more = self.map_boxes.classifier.best_boxes(features.cpu().numpy(), labels)
            boxes = np.concatenate([more.boxes, boxes])
            rated = np.diag(self.map_boxes.scores)[labels] * more.scores[:, None]
            scores = np.concatenate([rated, scores])
        # Equal boxes would all take the first one's scores.
        boxes, owners = np.unique(boxes, axis=0, return_inverse=True)
        merged = np.zeros((len(boxes), scores.shape[1]), np.float32)
        np.maximum.at(merged, owners, scores)
        for label in labels:
            as_class = Detections.of(boxes, merged[:, label], [label] * len(boxes))
            merged[is_answered(as_class, image), label] = 0
        if image.key in self.memory:
            self.memory.replace_proposals(image.key, boxes)
        else:
            self.memory.add(image.key, boxes, labels)
        self.memory.update(image.key, boxes, logit(merged.clip(MIN_SCORE, 1 - MIN_SCORE)))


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
