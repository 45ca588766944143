"""Runs a pretrained detector once an image, and keeps its boxes."""

import functools
import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc

from yesbox.errors import NotFound
from yesbox.v1 import proposals_pb2 as pb
from yesbox.v1.events_pb2 import ProposalsReady, ProposalsWanted
from yesbox.v1.proposals_pb2_grpc import ProposalsServiceServicer
from yesbox_services.learning.failures import failure_reporter, needing_models, project_work
from yesbox_services.learning.pictures import Pictures
from yesbox_services.learning.wire import as_message
from yesbox_services.runtime.outbox import emit
from yesbox_services.runtime.peers import get_images
from yesbox_services.runtime.service import Context, Service, Subscription
from yesbox_vision.boxes import scale_of
from yesbox_vision.detectors.pretrained.detector import (
    LONG_SIDE,
    PretrainedDetector,
    model_revision,
    pretrained_labels,
)
from yesbox_vision.sessions import images_at_once


def create(context: Context) -> Service:
    servicer = ProposalsServicer(context)
    proposing = Subscription(
        "proposing",
        {ProposalsWanted: project_work(context, servicer.on_proposals_wanted)},
        failure_reporter(context, "Running the pretrained detector"),
    )
    return Service(servicer, subscriptions=[proposing])


@functools.lru_cache(maxsize=2)
def _load_detector(model: str, _revision: str) -> PretrainedDetector:
    return PretrainedDetector(model)


class ProposalsServicer(ProposalsServiceServicer):
    def __init__(self, context: Context) -> None:
        self._context = context
        self._loading = threading.Lock()

    def ListPretrainedLabels(
        self, request: pb.ListPretrainedLabelsRequest, context: grpc.ServicerContext
    ) -> pb.ListPretrainedLabelsResponse:
        with needing_models():
            return pb.ListPretrainedLabelsResponse(
                labels=pretrained_labels(request.pretrained_model)
            )

    def GetProposals(
        self, request: pb.GetProposalsRequest, context: grpc.ServicerContext
    ) -> pb.GetProposalsResponse:
        with needing_models():
            return self._proposals(request.project_id, request.image_id, request.pretrained_model)

    def on_proposals_wanted(self, event: ProposalsWanted) -> None:
        def propose(image_id: str) -> None:
            self._proposals(event.project_id, image_id, event.pretrained_model)

        with ThreadPoolExecutor(images_at_once()) as pool:
            list(pool.map(propose, event.mining.image_ids))
        ready = ProposalsReady(project_id=event.project_id, mining=event.mining)
        with self._context.database.write() as connection:
            emit(connection, ready, key=str(event.mining.ticket))

    def _proposals(self, project_id: str, image_id: str, model: str) -> pb.GetProposalsResponse:
        revision = model_revision(model)
        digest = hashlib.sha256(revision.encode()).hexdigest()[:16]
        key = f"{project_id}/proposals/{digest}/{image_id}"
        with suppress(NotFound):
            return pb.GetProposalsResponse.FromString(self._context.objects.get(key))

        image = get_images(self._context.stubs, project_id, [image_id])[image_id]
        with self._loading:
            detector = _load_detector(model, revision)
        found = detector.detect(Pictures(self._context, project_id).pixels(image_id, LONG_SIDE))
        boxes = found.boxes * scale_of((image.width, image.height))
        response = pb.GetProposalsResponse(
            proposals=[
                pb.Proposal(label=detector.labels[label], box=as_message(box), score=score)
                for box, score, label in zip(boxes, found.scores, found.labels, strict=True)
            ]
        )
        self._context.objects.put(key, response.SerializeToString())
        return response
