"""What the page sends, checked and turned into the SDK's types."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from yesbox import Box, CorrectionAnswer, CropAnswer, DrawnBox, ImageEdit, Relabel, Verdict


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class TaskRequest(Body):
    held: list[str] = []
    max_crops: int | None = Field(None, ge=1, le=200)
    include_unlikely: bool = False
    sweep: bool = False


class Answer(Body):
    seconds_spent: float = Field(0, ge=0)


class Mark(Body):
    verdict: Literal["yes", "no", "loose", "skip", "relabel"]
    class_name: str = ""

    def to_sdk(self) -> CropAnswer:
        return Relabel(self.class_name) if self.verdict == "relabel" else Verdict(self.verdict)


class MarkedPage(Answer):
    answers: dict[str, Mark]


class Drawn(Body):
    class_name: str
    box: tuple[float, float, float, float]
    replaces: str = ""
    crowd: bool = False
    difficult: bool = False

    def to_sdk(self) -> DrawnBox:
        return DrawnBox(self.class_name, Box(*self.box), self.replaces, self.crowd, self.difficult)


class Edit(Answer):
    boxes: list[Drawn] = []
    removed_label_ids: list[str] = []
    complete: bool | None = None

    def to_sdk(self) -> ImageEdit:
        boxes = [drawn.to_sdk() for drawn in self.boxes]
        return ImageEdit(boxes, self.removed_label_ids, self.complete)


class Corrected(Answer):
    verdict: Literal["yes", "no", "skip"]
    drawn: Drawn | None = None

    @model_validator(mode="after")
    def _has_a_box_exactly_if_yes(self) -> Self:
        if (self.verdict == "yes") != (self.drawn is not None):
            raise ValueError("a yes comes with its box, and no other verdict does")
        return self

    def to_sdk(self) -> CorrectionAnswer:
        return self.drawn.to_sdk() if self.drawn else Verdict(self.verdict)


class ImageIds(Body):
    image_ids: list[str] = Field(max_length=200)


class NewClasses(Body):
    names: list[str] = Field(min_length=1)


class Named(Body):
    name: str


class ClassChange(Body):
    class_name: str
    name: str | None = None
    guideline: str | None = None


class ClassMerge(Body):
    class_name: str
    into: str


class Settings(Body):
    precision: float | None = None
    votes: int | None = Field(None, ge=0, lt=2**31)
    check_share: float | None = None


class Tags(Body):
    class_name: str
    # By image id: present, absent, or null for not stated.
    said: dict[str, bool | None] = Field(max_length=200)


class RoughBox(Body):
    box: tuple[float, float, float, float]


class NewCamera(Named):
    url: str
    password: str = Field("", repr=False)
    keep_per_minute: float | None = None
