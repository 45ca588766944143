"""Runs a pretrained detector or selective search once an image, and keeps the boxes."""

import functools
import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc
import numpy as np

from yesbox.errors import InvalidInput, NotFound
from yesbox.v1 import proposals_pb2 as pb
from yesbox.v1.catalog_pb2 import ListImagesRequest
from yesbox.v1.events_pb2 import ProposalsReady, ProposalsWanted
from yesbox.v1.proposals_pb2_grpc import ProposalsServiceServicer
from yesbox.v1.resources_pb2 import Image
from yesbox_services.learning.failures import failure_reporter, needing_models, project_work
from yesbox_services.learning.pictures import Pictures
from yesbox_services.learning.wire import as_message, corners
from yesbox_services.runtime.outbox import emit
from yesbox_services.runtime.service import Context, Service, Subscription
from yesbox_vision.boxes import Floats, Pixels, as_boxes, scale_of
from yesbox_vision.detectors.pretrained.detector import (
    LONG_SIDE,
    PretrainedDetector,
    model_revision,
    pretrained_labels,
)
from yesbox_vision.images import UnreadableImage, decode_image
from yesbox_vision.proposals import selective_search
from yesbox_vision.proposals.cam_filter import near_any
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
            if not request.picture:
                return self._stored(request.project_id, request.image_id, request.pretrained_model)
            try:
                pixels = decode_image(request.picture)
            except UnreadableImage as error:
                raise InvalidInput(f"The picture cannot be read: {error}.") from error
            return self._propose(request.pretrained_model, pixels, pixels.shape[1], pixels.shape[0])

    def GetRegions(
        self, request: pb.GetRegionsRequest, context: grpc.ServicerContext
    ) -> pb.GetRegionsResponse:
        project_id, parts = request.project_id, [as_boxes([])]
        if request.pretrained_model:
            with needing_models():
                found = self._stored(project_id, request.image_id, request.pretrained_model)
            # A box comes once for each class that it may be.
            parts.append(np.unique(corners(each.box for each in found.proposals), axis=0))
        if request.selective_search:
            parts.append(self._searched(project_id, request.image_id))
        regions = np.concatenate(parts)
        if request.near:
            regions = regions[near_any(regions, corners(request.near))]
        return pb.GetRegionsResponse(regions=map(as_message, regions))

    def on_proposals_wanted(self, event: ProposalsWanted) -> None:
        def propose(image_id: str) -> None:
            with suppress(NotFound):  # The image may have been deleted since.
                self._stored(event.project_id, image_id, event.pretrained_model)

        with ThreadPoolExecutor(images_at_once()) as pool:
            list(pool.map(propose, event.image_ids))
        ready = ProposalsReady(project_id=event.project_id, mining=event.mining)
        with self._context.database.write() as connection:
            emit(connection, ready, key=str(event.mining.ticket))

    def _stored(self, project_id: str, image_id: str, model: str) -> pb.GetProposalsResponse:
        digest = hashlib.sha256(model_revision(model).encode()).hexdigest()[:16]
        key = f"{project_id}/proposals/{digest}/{image_id}"
        with suppress(NotFound):
            return pb.GetProposalsResponse.FromString(self._context.objects.get(key))
        image, pixels = self._load(project_id, image_id, LONG_SIDE)
        response = self._propose(model, pixels, image.width, image.height)
        self._context.objects.put(key, response.SerializeToString())
        return response

    def _propose(
        self, model: str, pixels: Pixels, width: int, height: int
    ) -> pb.GetProposalsResponse:
        with self._loading:
            detector = _load_detector(model, model_revision(model))
        found = detector.detect(pixels)
        boxes = found.boxes * scale_of((width, height))
        return pb.GetProposalsResponse(
            proposals=[
                pb.Proposal(label=detector.labels[label], box=as_message(box), score=score)
                for box, score, label in zip(boxes, found.scores, found.labels, strict=True)
            ]
        )

    def _searched(self, project_id: str, image_id: str) -> Floats:
        key = f"{project_id}/proposals/selective-search/{image_id}"
        with suppress(NotFound):
            return as_boxes(np.frombuffer(self._context.objects.get(key), "<f4"))
        image, pixels = self._load(project_id, image_id, selective_search.LONG_SIDE)
        regions = selective_search.selective_search(pixels) * scale_of((image.width, image.height))
        self._context.objects.put(key, regions.astype("<f4").tobytes())
        return regions

    def _load(self, project_id: str, image_id: str, long_side: int) -> tuple[Image, Pixels]:
        request = ListImagesRequest(project_id=project_id, image_ids=[image_id])
        (image,) = self._context.stubs.catalog.ListImages(request).images
        return image, Pictures(self._context, project_id).pixels(image_id, long_side)
