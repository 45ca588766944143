"""A `quick` model in plain fp32 torch, with the same steps as its ONNX graph."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import nms, roi_align
from transformers import Dinov2Model

from yesbox_vision.boxes import Detections, Pixels
from yesbox_vision.detectors.quick import stages
from yesbox_vision.detectors.quick.backbone import Backbone
from yesbox_vision.detectors.quick.dense_head import DenseHead
from yesbox_vision.detectors.quick.feature_spec import (
    CELL,
    CROP_BLOCKS,
    CROP_CELLS,
    CROP_CONTEXT,
    FEATURE_WIDTH,
    TILE_CELLS,
)
from yesbox_vision.detectors.quick.model import MAX_REFINED, MIN_REFINED_SCORE, QuickModel
from yesbox_vision.detectors.quick.networks import weights_of
from yesbox_vision.detectors.quick.refiner import Refiner


class EagerQuick:
    def __init__(self, model: QuickModel) -> None:
        if model.spec.cells > TILE_CELLS:
            raise ValueError("Only models whose map is one tile are covered.")
        self._spec = model.spec
        self._backbone = Backbone(Dinov2Model.from_pretrained(model.spec.backbone)).eval()
        # Crops need only the earlier blocks.
        self._crop_backbone = copy.deepcopy(self._backbone)
        for index in range(max(CROP_BLOCKS), len(self._backbone.layers)):
            self._crop_backbone.layers[index] = nn.Identity()
        self._head = DenseHead(FEATURE_WIDTH, len(model.class_ids)).eval()
        self._refiner = Refiner(FEATURE_WIDTH).eval()
        for network, stored in ((self._head, model.head), (self._refiner, model.refiner)):
            weights = weights_of(stored)
            network.load_state_dict({name: weights[name] for name in network.state_dict()})

    @torch.inference_mode()
    def detect(self, image: Pixels) -> Detections:
        planes = torch.from_numpy(image).permute(2, 0, 1)[None].float()
        height, width = image.shape[:2]
        rows, columns = (
            round(side * self._spec.cells / max(height, width)) for side in (height, width)
        )
        size = rows * CELL, columns * CELL
        features, _ = self._backbone(
            functional.interpolate(planes, size, mode="bilinear", antialias=True)
        )
        logits, class_logits, boxes = (each[0] for each in self._head(features))
        boxes, scores = (boxes / torch.tensor([columns, rows] * 2)).clamp(0, 1), logits.sigmoid()
        kept = _suppress(boxes, scores, stages.DENSE_NMS_IOU)
        boxes, scores, shares = boxes[kept], scores[kept], class_logits[kept].softmax(dim=1)

        if count := min(int((scores > MIN_REFINED_SCORE).sum()), MAX_REFINED):
            first = self._look(planes, boxes[:count], mirrored=True)
            second = self._look(planes, first, mirrored=False)
            boxes[:count] = first.lerp(second, stages.SECOND_LOOK_WEIGHT)
        scores = scores * shares.amax(dim=1)
        kept = _suppress(boxes, scores, stages.REFINED_NMS_IOU)
        boxes = boxes * torch.tensor([width, height] * 2)
        return Detections.of(
            *(each[kept].numpy() for each in (boxes, scores, shares.argmax(dim=1)))
        )

    def _look(self, planes: Tensor, boxes: Tensor, *, mirrored: bool) -> Tensor:
        margins = (boxes[:, 2:] - boxes[:, :2]) * (CROP_CONTEXT - 1) / 2
        origins, sides = boxes[:, :2] - margins, boxes[:, 2:] - boxes[:, :2] + 2 * margins
        windows = torch.cat([origins, origins + sides], dim=1)
        scale = torch.tensor([planes.shape[3], planes.shape[2]] * 2)
        crops = roi_align(planes, [windows * scale], CROP_CELLS * CELL, aligned=True)
        edges = self._refiner(self._crop_backbone(crops.flip(3) if mirrored else crops)[1])
        if mirrored:
            edges = edges[:, [2, 1, 0, 3]] * torch.tensor([-1, 1, -1, 1]) + torch.tensor(
                [1, 0, 1, 0]
            )
        return (origins.repeat(1, 2) + edges * sides.repeat(1, 2)).clamp(0, 1)


def _suppress(boxes: Tensor, scores: Tensor, max_iou: float) -> Tensor:
    kept = nms(boxes, scores, max_iou)
    return kept[scores[kept] > stages.MIN_SCORE]
