"""The method's settings. Where the paper and its authors' code differ, the code's are defaults."""

from enum import StrEnum

from pydantic import Field

from yesbox_vision.detectors import DetectorOptions


class Propagation(StrEnum):
    """Table 1: which detections a proposal takes its score from."""

    ALL = "all"
    BEST = "best"
    # The best, if it overlaps by more than `propagation_iou`.
    THRESHOLD = "threshold"


class SemiWeakOptions(DetectorOptions):
    # Learn from tags, if there are any.
    tags: bool = True
    # §4.2: a classifier tags the images about which nothing has been said.
    guess_tags: bool = False
    # §4.1: keep only proposals near a class's activation map.
    cam: bool = True
    # §3.3: r, the share of boxed images in training.
    ratio: float = Field(default=0.7, ge=0, le=1)
    # K, the pseudo boxes drawn for each class.
    samples: int = Field(default=5, ge=1, le=100)
    temperature: float = Field(default=2.5, gt=0)
    propagation: Propagation = Propagation.THRESHOLD
    propagation_iou: float = Field(default=0.3, ge=0, le=1)
    # Equations 5 and 7 as printed: scores are divided by the temperature, not multiplied, and a
    # detection's weight is its whole IoU, not 0.9 of it.
    paper_form: bool = False
