"""The settings of `faster-rcnn`. Those left at None follow the recipe and the device."""

import re
from typing import Literal

from pydantic import Field, field_validator

from yesbox_vision.semiweak.settings import SemiWeakOptions

_BACKBONE = re.compile(r"(vgg1[69]|\w*resne[xt]\w*)(\.\w+)?")


class Options(SemiWeakOptions):
    recipe: Literal["default", "paper"] = "default"
    backbone: str | None = None
    # A folder or a Hugging Face model that holds the backbone's model.safetensors.
    weights: str | None = None
    # Channels of a ResNet's feature pyramid; 0 for none.
    pyramid_width: int | None = Field(default=None, ge=0, le=512)
    steps: int | None = Field(default=None, ge=1, le=10_000_000)
    # Images a step, over all GPUs.
    batch: int | None = Field(default=None, ge=1, le=1024)
    short_side: int | None = Field(default=None, ge=64, le=2048)
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    mixed_precision: bool | None = None
    # Where the proposals of tagged images come from.
    regions: Literal["selective-search", "pretrained", "both"] = "selective-search"
    # The activation maps' own boxes are proposals too, and start ahead. Not in `recipe=paper`.
    head_start: bool | None = None
    # "truth" is the paper's way. With "classes", they teach no box regression, and what lies
    # outside them is not sure background.
    pseudo_boxes: Literal["truth", "classes"] = "truth"

    @field_validator("backbone")
    @classmethod
    def _is_supported(cls, name: str | None) -> str | None:
        if name is not None and not _BACKBONE.fullmatch(name):
            raise ValueError("use vgg16, or timm's name of a ResNet, such as resnet101")
        return name
