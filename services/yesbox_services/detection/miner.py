"""Finds the candidates in the images that the oracle asks about."""

import functools
import hashlib
from concurrent.futures import ThreadPoolExecutor

from yesbox.v1 import events_pb2 as events
from yesbox.v1 import resources_pb2 as resources
from yesbox.v1.proposals_pb2 import GetProposalsRequest
from yesbox.v1.training_pb2 import GetModelRequest
from yesbox_services.learning import wire
from yesbox_services.learning.models import load_model
from yesbox_services.learning.pictures import Pictures
from yesbox_services.runtime.outbox import emit
from yesbox_services.runtime.peers import get_images, get_project, label_pages
from yesbox_services.runtime.service import Context
from yesbox_vision.boxes import Detections, scale_of
from yesbox_vision.detectors.quick.extractor import extractor_for
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec, precision_for
from yesbox_vision.detectors.quick.runner import QuickRunner
from yesbox_vision.mining import Known, mine
from yesbox_vision.sessions import images_at_once, inference_device

# Keeps an event under Kafka's default limit of 1 MB. The rest are found by the next mining.
MAX_CANDIDATES_AN_EVENT = 900


class Miner:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._runner = functools.lru_cache(maxsize=2)(self._load_runner)

    def on_candidates_wanted(self, wanted: events.CandidatesWanted) -> None:
        project = get_project(self._context.stubs, wanted.project_id)
        if not any(object_class.pretrained_label for object_class in project.classes):
            self._mine(project, wanted)
            return
        proposals_wanted = events.ProposalsWanted(
            project_id=project.id, pretrained_model=project.pretrained_model, mining=wanted
        )
        with self._context.database.write() as connection:
            emit(connection, proposals_wanted, key=str(wanted.ticket))

    def on_proposals_ready(self, ready: events.ProposalsReady) -> None:
        self._mine(get_project(self._context.stubs, ready.project_id), ready.mining)

    def _load_runner(self, project_id: str, version: int) -> QuickRunner:
        request = GetModelRequest(project_id=project_id, version=version)
        model = self._context.stubs.training.GetModel(request).model
        return QuickRunner(load_model(self._context.objects, model.object_key))

    def _mine(self, project: resources.Project, wanted: events.CandidatesWanted) -> None:
        stubs = self._context.stubs
        images = get_images(stubs, project.id, wanted.image_ids)
        pages = label_pages(stubs, project.id, wanted.image_ids)
        runner = self._runner(project.id, wanted.model_version) if wanted.model_version else None

        def mine_one(labels: resources.ImageLabels) -> list[resources.Candidate]:
            return self._mine_image(project, wanted, runner, images[labels.image_id], labels)

        with ThreadPoolExecutor(images_at_once()) as pool:
            by_image = pool.map(mine_one, [labels for page in pages for labels in page.images])
            candidates = sorted(
                (c for found in by_image for c in found), key=lambda c: -c.probability
            )
        mined = events.CandidatesMined(
            project_id=project.id, mining=wanted, candidates=candidates[:MAX_CANDIDATES_AN_EVENT]
        )
        with self._context.database.write() as connection:
            emit(connection, mined, key=wanted.image_ids[0])

    def _mine_image(
        self,
        project: resources.Project,
        wanted: events.CandidatesWanted,
        runner: QuickRunner | None,
        image: resources.Image,
        labels: resources.ImageLabels,
    ) -> list[resources.Candidate]:
        pictures = Pictures(self._context, project.id)
        spec = (
            runner.model.spec
            if runner
            else FeatureSpec(precision=precision_for(inference_device()))
        )
        accepted, rejected, undecided = (
            wire.in_fractions(wire.as_detections(boxes), image)
            for boxes in (labels.labels, labels.rejected, labels.undecided)
        )
        found = mine(
            lambda: pictures.pixels(image.id, spec.working_side),
            Known(accepted, rejected, undecided, labels.complete_class_ids),
            self._pretrained(project, image),
            (runner, pictures.features(image, spec)) if runner else None,
            extractor_for(spec),
            pretrained_class_ids=[each.id for each in project.classes if each.pretrained_label],
            thorough=wanted.thorough,
        )
        return [
            resources.Candidate(
                id=hashlib.sha256(f"{wanted.ticket} {image.id} {number}".encode()).hexdigest()[:32],
                image_id=image.id,
                class_id=each.class_id,
                box=wire.as_message(each.box * scale_of((image.width, image.height))),
                score=each.score,
                probability=each.evidence.prior,
                source=resources.SOURCE_PRETRAINED if each.pretrained else resources.SOURCE_TRAINED,
                model_version=0 if each.pretrained else wanted.model_version,
                evidence=each.evidence.to_bytes(),
            )
            for number, each in enumerate(found)
        ]

    def _pretrained(self, project: resources.Project, image: resources.Image) -> Detections:
        class_ids = {
            each.pretrained_label: each.id for each in project.classes if each.pretrained_label
        }
        if not class_ids:
            return Detections.of()
        request = GetProposalsRequest(
            project_id=project.id, image_id=image.id, pretrained_model=project.pretrained_model
        )
        boxes = [
            resources.ScoredBox(class_id=class_ids[each.label], box=each.box, score=each.score)
            for each in self._context.stubs.proposals.GetProposals(request).proposals
            if each.label in class_ids
        ]
        return wire.in_fractions(wire.as_detections(boxes), image)
