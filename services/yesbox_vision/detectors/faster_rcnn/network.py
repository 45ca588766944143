"""Builds torchvision's Faster R-CNN around a timm backbone."""

import math
from collections.abc import Sequence
from typing import Any, cast

import timm
from safetensors import SafetensorError
from safetensors.torch import load_file
from timm.models.resnet import ResNet
from timm.models.vgg import VGG
from torch import Tensor, nn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FasterRCNN, FastRCNNPredictor, TwoMLPHead
from torchvision.ops import FeaturePyramidNetwork, MultiScaleRoIAlign
from torchvision.ops.feature_pyramid_network import LastLevelMaxPool
from torchvision.ops.poolers import LevelMapper

from yesbox_vision.detectors.faster_rcnn import architecture as shape
from yesbox_vision.detectors.faster_rcnn.architecture import Architecture, Sides
from yesbox_vision.detectors.quick.stages import MAX_DETECTIONS, MIN_SCORE
from yesbox_vision.model_cache import ModelUnavailable, model_file

BACKGROUND_ODDS = 10

# torchvision has no annotations.
Network = Any


class Backbone(nn.Module):
    """Gives the maps of its last stages, one for each of `channels`, through any pyramid."""

    def __init__(self, stages: Sequence[nn.Module], channels: list[int], width: int) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)
        self.levels = len(channels)
        self.out_channels = width or channels[0]
        self.pyramid = (
            FeaturePyramidNetwork(channels, width, LastLevelMaxPool()) if width else nn.Identity()
        )

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        maps = []
        for stage in self.stages:
            maps.append(pixels := stage(pixels))
        return dict(self.pyramid({str(n): each for n, each in enumerate(maps[-self.levels :])}))


def load_classifier(name: str, weights: str | None) -> ResNet | VGG:
    """timm's network with its ImageNet weights, or with those in the folder or model named."""
    classifier = empty_classifier(name)
    config: Any = classifier.pretrained_cfg
    source = weights or config.get("hf_hub_id") or f"timm/{name}"
    try:
        found = load_file(model_file(source, "model.safetensors"))
        classifier.load_state_dict({key: found[key] for key in classifier.state_dict()})
    except (KeyError, RuntimeError, SafetensorError) as error:
        if isinstance(error, ModelUnavailable):
            raise
        raise ModelUnavailable(
            f"{source} does not hold timm's weights of {name}. Name the backbone that they are for."
        ) from error
    return classifier


def empty_classifier(name: str) -> ResNet | VGG:
    try:
        classifier = timm.create_model(name, num_classes=0)
    except RuntimeError:
        classifier = None
    if not isinstance(classifier, ResNet | VGG):
        raise ModelUnavailable(
            f"timm has no plain ResNet or VGG called {name}. Try resnet18, resnet101 or vgg16."
        )
    return classifier


def build_network(
    classifier: ResNet | VGG, architecture: Architecture, sides: Sides, class_count: int
) -> Network:
    """Called on images in evaluation mode, it detects as torchvision's always does."""
    backbone, box_head, head_width = _take_apart(classifier, architecture)
    # Edges and colours carry over to any set, and their gradients are the dearest.
    backbone.stages[0].requires_grad_(False)
    for norm in _batch_norms(classifier):
        norm.requires_grad_(False)
    anchor_sides = tuple(architecture.anchor_sides.values())
    return FasterRCNN(
        backbone,
        min_size=sides.short,
        max_size=sides.long,
        size_divisible=shape.PADDED_TO,
        rpn_anchor_generator=AnchorGenerator(
            anchor_sides, (shape.ANCHOR_SHAPES,) * len(anchor_sides)
        ),
        rpn_pre_nms_top_n_train=2 * architecture.candidates,
        rpn_pre_nms_top_n_test=architecture.candidates,
        rpn_post_nms_top_n_train=1000,
        rpn_post_nms_top_n_test=architecture.proposals,
        rpn_nms_thresh=shape.PROPOSAL_NMS_IOU,
        box_roi_pool=_pooler(architecture.pooled_strides),
        box_head=box_head,
        box_predictor=_predictor(head_width, class_count),
        box_score_thresh=MIN_SCORE,
        box_nms_thresh=shape.DETECTION_NMS_IOU,
        box_detections_per_img=MAX_DETECTIONS,
        bbox_reg_weights=shape.BOX_WEIGHTS,
    )


def start_training(network: Network) -> None:
    """Batch norms keep ImageNet's statistics: a detector's batches are too small to give any."""
    network.train()
    for norm in _batch_norms(network):
        norm.eval()


def _pooler(strides: Sequence[int]) -> nn.Module:
    names = [str(level) for level in range(len(strides))]
    pooler = MultiScaleRoIAlign(names, shape.POOLED_SIDE, shape.SAMPLES_A_BIN)
    # It would guess these from the first batch, and wrongly if much of that is padding.
    pooler.scales = [1 / stride for stride in strides]
    finest, coarsest = (int(math.log2(stride)) for stride in (strides[0], strides[-1]))
    pooler.map_levels = LevelMapper(finest, coarsest, shape.CANONICAL_SIDE)
    return cast(nn.Module, pooler)


def _predictor(width: int, class_count: int) -> nn.Module:
    """At first it moves no box and expects background, or a short training would leave noise."""
    predictor = FastRCNNPredictor(width, class_count + 1)
    nn.init.normal_(predictor.bbox_pred.weight, std=0.001)
    nn.init.zeros_(predictor.bbox_pred.bias)
    predictor.cls_score.bias.data[0] = math.log(BACKGROUND_ODDS * class_count)
    return cast(nn.Module, predictor)


def _batch_norms(network: nn.Module) -> list[nn.Module]:
    return [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]


def _take_apart(net: ResNet | VGG, architecture: Architecture) -> tuple[Backbone, nn.Module, int]:
    """The backbone, what turns a pooled region into a vector, and that vector's length."""
    if isinstance(net, VGG):
        pools = [n for n, layer in enumerate(net.features) if isinstance(layer, nn.MaxPool2d)]
        halves = [net.features[: pools[1]], net.features[pools[1] : pools[4]]]
        head = nn.Sequential(net.pre_logits, nn.Flatten())
        return Backbone(halves, [net.num_features], 0), head, net.head_hidden_size

    parts: Any = net
    first = nn.Sequential(parts.conv1, parts.bn1, parts.act1, parts.maxpool, parts.layer1)
    stages = [first, parts.layer2, parts.layer3, parts.layer4]
    channels = [info["num_chs"] for info in parts.feature_info[-4:]]
    if width := architecture.pyramid_width:
        backbone = Backbone(stages, channels[-len(architecture.pooled_strides) :], width)
        return backbone, TwoMLPHead(width * shape.POOLED_SIDE**2, 4 * width), 4 * width
    head = nn.Sequential(stages[3], nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return Backbone(stages[:3], channels[2:3], 0), head, channels[3]
