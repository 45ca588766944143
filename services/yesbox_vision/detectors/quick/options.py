"""The settings of `quick`."""

from pydantic import Field

from yesbox_vision.semiweak.settings import SemiWeakOptions


class Options(SemiWeakOptions):
    # Of the dense head. 0 chooses by the number of images.
    steps: int = Field(default=0, ge=0, le=1_000_000)
    # Without it, the model's boxes are the dense head's.
    refiner: bool = True
