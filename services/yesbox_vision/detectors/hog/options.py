"""The settings of `hog`."""

from pydantic import Field

from yesbox_vision.detectors import DetectorOptions


class Options(DetectorOptions):
    # The SVM score from which a window is a detection.
    threshold: float = Field(default=-1.0, ge=-5, le=5)
    # The SVM's cost of a window inside its margin.
    c: float = Field(default=0.01, gt=0, le=100)
    # Whether boxes that got a no are negatives, also where the class may be in the image.
    use_rejected: bool = True
    # Rounds of mining hard negatives. By default, more for a longer training.
    bootstrap_rounds: int | None = Field(default=None, ge=0, le=20)
