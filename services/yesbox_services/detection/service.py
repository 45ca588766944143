"""The detection service's gRPC face and its subscriptions."""

import functools
import itertools
from collections.abc import Iterator

import grpc
from threadpoolctl import threadpool_limits

from yesbox.errors import NotFound, NotReady
from yesbox.v1 import detection_pb2 as pb
from yesbox.v1.detection_pb2_grpc import DetectionServiceServicer
from yesbox.v1.events_pb2 import CandidatesWanted, ProposalsReady, RankingWanted
from yesbox.v1.resources_pb2 import ScoredBox
from yesbox.v1.training_pb2 import GetModelRequest, Model
from yesbox_services.detection.miner import Miner
from yesbox_services.detection.ranking import rank
from yesbox_services.learning.failures import failure_reporter, project_work
from yesbox_services.learning.models import export_model, load_model
from yesbox_services.learning.wire import as_message
from yesbox_services.runtime.chunks import ReceivedFile, receive_files
from yesbox_services.runtime.peers import get_project
from yesbox_services.runtime.service import Context, Service, Subscription
from yesbox_vision.images import UnreadableImage, decode_image
from yesbox_vision.inference import Detector, open_exported
from yesbox_vision.sessions import inference_device


def create(context: Context) -> Service:
    # NumPy's products here are small, and its idle threads spin on cores that inference needs.
    threadpool_limits(1, user_api="blas")
    miner = Miner(context)
    mining = Subscription(
        "mining",
        {
            CandidatesWanted: project_work(context, miner.on_candidates_wanted),
            ProposalsReady: project_work(context, miner.on_proposals_ready),
        },
        failure_reporter(context, "Looking for objects"),
    )
    # Apart from mining, so that the next page reflects the last one within moments.
    ranking = Subscription(
        "ranking",
        {RankingWanted: project_work(context, functools.partial(rank, context))},
        failure_reporter(context, "Ranking the candidates"),
    )
    return Service(DetectionServicer(context), subscriptions=[mining, ranking])


class DetectionServicer(DetectionServiceServicer):
    def __init__(self, context: Context) -> None:
        self._context = context
        self._detector = functools.lru_cache(maxsize=1)(self._load_detector)

    def Detect(
        self, request_iterator: Iterator[pb.DetectRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.DetectResponse]:
        first = next(request_iterator, None)
        if first is None:
            return
        model = self._model(first.project_id, first.model_version)
        detector = self._detector(first.project_id, model.object_key)
        requests = itertools.chain([first], request_iterator)
        for file in receive_files(requests, self._context.settings.max_file_bytes):
            yield _detect(detector, model, file)

    def GetDevice(
        self, request: pb.GetDeviceRequest, context: grpc.ServicerContext
    ) -> pb.GetDeviceResponse:
        return pb.GetDeviceResponse(device=inference_device())

    def _model(self, project_id: str, version: int) -> Model:
        get_project(self._context.stubs, project_id)
        request = GetModelRequest(project_id=project_id, version=version)
        try:
            return self._context.stubs.training.GetModel(request).model
        except NotFound as error:
            if version:
                raise
            raise NotReady(str(error)) from None

    def _load_detector(self, project_id: str, object_key: str) -> Detector:
        # The very file that users export, so that the two cannot differ.
        model = load_model(self._context.objects, object_key)
        return open_exported(export_model(model, get_project(self._context.stubs, project_id)))


def _detect(
    detector: Detector, model: Model, file: ReceivedFile[pb.DetectRequest]
) -> pb.DetectResponse:
    if file.refusal:
        return pb.DetectResponse(name=file.name, refusal=file.refusal)
    try:
        image = decode_image(file.data)
    except UnreadableImage as error:
        return pb.DetectResponse(name=file.name, refusal=str(error))
    found = detector.detect(image)
    return pb.DetectResponse(
        name=file.name,
        width=image.shape[1],
        height=image.shape[0],
        detections=[
            ScoredBox(class_id=model.class_ids[label], box=as_message(box), score=score)
            for box, score, label in zip(found.boxes, found.scores, found.labels, strict=True)
        ],
    )
