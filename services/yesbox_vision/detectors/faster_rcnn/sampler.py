"""Algorithm 1's `sample` and `update`, with the same score memory in every process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torchvision.ops import box_iou

from yesbox_vision.boxes import Detections, Floats
from yesbox_vision.detectors.course import Course
from yesbox_vision.detectors.faster_rcnn.losses import Seen
from yesbox_vision.detectors.faster_rcnn.options import Options
from yesbox_vision.detectors.faster_rcnn.targets import View
from yesbox_vision.detectors.faster_rcnn.team import Team
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.semiweak.equations import propagate
from yesbox_vision.semiweak.memory import ScoreMemory
from yesbox_vision.semiweak.preparing import prepare


@dataclass(frozen=True)
class Sampler:
    boxed: Sequence[LabelledImage]
    tagged: Sequence[LabelledImage]
    memory: ScoreMemory
    options: Options
    team: Team

    @classmethod
    def for_course(cls, course: Course, options: Options, team: Team) -> Self:
        """The leader prepares for all, since a classifier may not come out the same twice."""

        def prepare_and_describe() -> Any:
            boxed, tagged, memory = prepare(
                course,
                options,
                selective_search=options.regions != "pretrained",
                pretrained=options.regions != "selective-search",
                head_start=options.recipe != "paper"
                if options.head_start is None
                else options.head_start,
            )
            tags = [(image.key, image.present, image.complete_labels) for image in tagged]
            return [image.key for image in boxed], tags, memory

        keys, tags, memory = team.from_leader(prepare_and_describe)
        untouched = course.list_untouched() if options.guess_tags else ()
        images = {image.key: image for image in (*untouched, *course.images)}
        tagged = [
            replace(images[key], present=present, complete_labels=complete)
            for key, present, complete in tags
        ]
        return cls([images[key] for key in keys], tagged, memory, options, team)

    def sample(self, views: Sequence[View], rng: np.random.Generator) -> list[Detections]:
        """Each image's pseudo boxes, in fractions of it as it is stored."""
        keys = [view.image.key for view in views]
        return [self.memory.sample(k, rng) if k in self.memory else Detections.of() for k in keys]

    def update(self, views: Sequence[View], seen: Sequence[Seen]) -> None:
        """Every process calls it at every step, and takes over the others' new scores."""
        if not self.tagged:
            return
        own = [
            (view.image.key, self._new_scores(view, regions))
            for view, regions in zip(views, seen, strict=True)
            if view.image.key in self.memory and view.image.unboxed
        ]
        for updates in self.team.from_all(own):
            for key, scores in updates:
                for label, column in scores.items():
                    self.memory.scores_of(key, label)[1][:] = column

    def _new_scores(self, view: View, seen: Seen) -> dict[int, Floats]:
        """`ScoreMemory.update`, but with the overlaps, nearly all of its work, on the device."""
        labels = sorted(view.image.unboxed)
        known = [self.memory.scores_of(view.image.key, label) for label in labels]
        proposals = torch.from_numpy(view.in_pixels(known[0][0])).to(seen.regions.device)
        overlaps = (box_iou(proposals, seen.regions) * seen.valid).cpu().numpy()
        old = np.stack([scores for _, scores in known], axis=1)
        new = propagate(old, overlaps, seen.logits.cpu().numpy()[:, labels], self.options)
        return dict(zip(labels, new.T, strict=True))
