"""Searches one picture for candidates, with a trained model and the pretrained detector."""

from collections.abc import Callable
from dataclasses import dataclass

from yesbox.transport import Stubs
from yesbox.v1 import resources_pb2 as resources
from yesbox.v1.proposals_pb2 import GetProposalsRequest
from yesbox_services.learning import wire
from yesbox_services.learning.models import LoadedModel, class_ids_now
from yesbox_vision.boxes import Detections, Pixels, scale_of
from yesbox_vision.detectors.quick.extractor import Features, best_precision, extractor_for
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec
from yesbox_vision.mining import Known, Mined, QuickView, mine


@dataclass(frozen=True)
class Picture:
    # Its size, and its id if it is stored.
    image: resources.Image
    # Decodes it, at no less than the given long side; None for its full size.
    pixels: Callable[[int | None], Pixels]
    features: Callable[[FeatureSpec], Features]
    # The file, if it is not stored.
    data: bytes = b""


@dataclass(frozen=True)
class Search:
    stubs: Stubs
    project: resources.Project
    model: LoadedModel | None
    model_version: int
    with_pretrained: bool = True
    thorough: bool = False

    def run(self, picture: Picture, known: Known) -> list[Mined]:
        spec = FeatureSpec(precision=best_precision())
        trained: QuickView | Detections | None = None
        if self.model and (runner := self.model.runner):
            spec, class_ids = runner.model.spec, class_ids_now(self.model.class_ids, self.project)
            trained = QuickView(runner, picture.features(spec), class_ids, runner.model.map_boxes)
        elif self.model:
            trained = self.model.propose(self.project, picture.pixels(None))
        class_ids_by_label = {
            each.pretrained_label: each.id
            for each in self.project.classes
            if each.pretrained_label and self.with_pretrained
        }
        return mine(
            lambda: picture.pixels(spec.working_side),
            known,
            self._pretrained(picture, class_ids_by_label),
            trained,
            lambda: extractor_for(spec),
            pretrained_class_ids=class_ids_by_label.values(),
            thorough=self.thorough,
        )

    def as_message(self, mined: Mined, image: resources.Image) -> resources.Candidate:
        return resources.Candidate(
            image_id=image.id,
            class_id=mined.class_id,
            box=wire.as_message(mined.box * scale_of((image.width, image.height))),
            score=mined.score,
            probability=mined.prior,
            source=resources.SOURCE_PRETRAINED if mined.pretrained else resources.SOURCE_TRAINED,
            model_version=0 if mined.pretrained else self.model_version,
            evidence=mined.evidence.to_bytes() if mined.evidence else b"",
            look=mined.evidence.look if mined.evidence else 0,
        )

    def _pretrained(self, picture: Picture, class_ids: dict[str, int]) -> Detections:
        if not class_ids:
            return Detections.of()
        request = GetProposalsRequest(
            project_id=self.project.id,
            image_id=picture.image.id,
            pretrained_model=self.project.pretrained_model,
            picture=picture.data,
        )
        boxes = [
            resources.ScoredBox(class_id=class_ids[each.label], box=each.box, score=each.score)
            for each in self.stubs.proposals.GetProposals(request).proposals
            if each.label in class_ids
        ]
        return wire.in_fractions(wire.as_detections(boxes), picture.image)
