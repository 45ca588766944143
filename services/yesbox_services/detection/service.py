"""The detection service's gRPC face and its subscriptions."""

import functools
import itertools
from collections.abc import Iterator

import grpc
from threadpoolctl import threadpool_limits

from yesbox.cameras import MAX_FRAME_BYTES
from yesbox.errors import InvalidInput, NotFound, NotReady
from yesbox.v1 import detection_pb2 as pb
from yesbox.v1.catalog_pb2 import ListImagesRequest
from yesbox.v1.detection_pb2_grpc import DetectionServiceServicer
from yesbox.v1.events_pb2 import CandidatesWanted, DoubtsWanted, ProposalsReady, RankingWanted
from yesbox.v1.resources_pb2 import Image, ScoredBox
from yesbox.v1.training_pb2 import GetModelRequest
from yesbox_services.detection.miner import Miner
from yesbox_services.detection.ranking import rank
from yesbox_services.detection.search import Picture, Search
from yesbox_services.detection.versions import Versions
from yesbox_services.learning.failures import failure_reporter, needing_models, project_work
from yesbox_services.learning.models import LoadedModel
from yesbox_services.learning.pictures import Pictures
from yesbox_services.learning.wire import as_message, corners
from yesbox_services.runtime.chunks import ReceivedFile, receive_files
from yesbox_services.runtime.peers import get_project
from yesbox_services.runtime.service import Context, Service, Subscription
from yesbox_vision.boxes import Pixels, box_sides, scale_of
from yesbox_vision.detectors.quick.extractor import extractor_for
from yesbox_vision.images import UnreadableImage, decode_image
from yesbox_vision.mining import Known
from yesbox_vision.sessions import devices_in_use, images_at_once
from yesbox_vision.side_by_side import map_ahead


def create(context: Context) -> Service:
    # NumPy's products here are small, and its idle threads spin on cores that inference needs.
    threadpool_limits(1, user_api="blas")
    versions = Versions(context)
    miner = Miner(context, versions)
    mining = Subscription(
        "mining",
        {
            CandidatesWanted: project_work(context, miner.on_candidates_wanted),
            ProposalsReady: project_work(context, miner.on_proposals_ready),
            DoubtsWanted: project_work(context, miner.on_doubts_wanted),
        },
        failure_reporter(context, "Looking for objects"),
    )
    # Apart from mining, so that the next page reflects the last one within moments.
    ranking = Subscription(
        "ranking",
        {RankingWanted: project_work(context, functools.partial(rank, context))},
        failure_reporter(context, "Ranking the candidates"),
    )
    return Service(DetectionServicer(context, versions), subscriptions=[mining, ranking])


class DetectionServicer(DetectionServiceServicer):
    def __init__(self, context: Context, versions: Versions) -> None:
        self._context, self._versions = context, versions

    def Detect(
        self, request_iterator: Iterator[pb.DetectRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.DetectResponse]:
        first = next(request_iterator, None)
        if first is None:
            return
        model = self._model(first.project_id, first.model_version)
        requests = itertools.chain([first], request_iterator)
        files = receive_files(requests, self._context.settings.max_file_bytes)
        for name, image in map_ahead(_decode, files, images_at_once()):
            yield _detect(model, name, image)

    def WatchFrame(
        self, request: pb.WatchFrameRequest, context: grpc.ServicerContext
    ) -> pb.WatchFrameResponse:
        if len(request.picture) > MAX_FRAME_BYTES:
            raise InvalidInput(f"A frame has at most {MAX_FRAME_BYTES // 10**6} MB.")
        try:
            pixels = decode_image(request.picture)
        except UnreadableImage as error:
            raise InvalidInput(f"The frame cannot be read: {error}.") from error
        project = get_project(self._context.stubs, request.project_id)
        version = self._versions.in_use(project.id)
        model = self._versions.get(project.id, version) if version else None
        image = Image(width=pixels.shape[1], height=pixels.shape[0])
        picture = Picture(
            image,
            lambda _: pixels,
            lambda spec: extractor_for(spec).lone_image_features(pixels),
            request.picture,
        )
        search = Search(self._context.stubs, project, model, version, with_pretrained=not model)
        with needing_models():
            found = sorted(search.run(picture, Known()), key=lambda mined: -mined.prior)
        candidates = [search.as_message(mined, image) for mined in found]
        return pb.WatchFrameResponse(candidates=candidates, model_version=version)

    def SnapBox(
        self, request: pb.SnapBoxRequest, context: grpc.ServicerContext
    ) -> pb.SnapBoxResponse:
        runner = self._model(request.project_id, 0).runner
        if runner is None:
            raise NotReady("Only the quick detector can tighten boxes, and it is not in use.")
        listing = ListImagesRequest(project_id=request.project_id, image_ids=[request.image_id])
        (image,) = self._context.stubs.catalog.ListImages(listing).images
        scale = scale_of((image.width, image.height))
        rough = (corners([request.box]) / scale).clip(0, 1)
        if not (box_sides(rough) > 0).all():
            raise InvalidInput("The box covers nothing of its image.")
        pictures = Pictures(self._context, request.project_id)
        pixels = pictures.pixels(image.id, runner.model.spec.working_side)
        with needing_models():
            (box,) = runner.refine(pixels, rough).boxes
        return pb.SnapBoxResponse(box=as_message(box * scale))

    def GetDevice(
        self, request: pb.GetDeviceRequest, context: grpc.ServicerContext
    ) -> pb.GetDeviceResponse:
        return pb.GetDeviceResponse(device=devices_in_use())

    def _model(self, project_id: str, version: int) -> LoadedModel:
        get_project(self._context.stubs, project_id)
        request = GetModelRequest(project_id=project_id, version=version)
        try:
            version = self._context.stubs.training.GetModel(request).model.version
        except NotFound as error:
            if version:
                raise
            raise NotReady(str(error)) from None
        return self._versions.get(project_id, version)


def _decode(file: ReceivedFile[pb.DetectRequest]) -> tuple[str, Pixels | str]:
    """Its name, and its pixels or why it has none."""
    try:
        return file.name, file.refusal or decode_image(file.data)
    except UnreadableImage as error:
        return file.name, str(error)


def _detect(model: LoadedModel, name: str, image: Pixels | str) -> pb.DetectResponse:
    if isinstance(image, str):
        return pb.DetectResponse(name=name, refusal=image)
    found = model.exported.detect(image)
    return pb.DetectResponse(
        name=name,
        width=image.shape[1],
        height=image.shape[0],
        detections=[
            ScoredBox(class_id=model.class_ids[label], box=as_message(box), score=score)
            for box, score, label in zip(found.boxes, found.scores, found.labels, strict=True)
        ],
    )
