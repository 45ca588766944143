"""The review app on the real catalog and oracle, with stand-ins where a model would be needed."""

import io
import threading
from functools import cache
from uuid import uuid4

from PIL import Image
from tests.support.services import LabelsOnlyProposals, RunningServices

import yesbox
from yesbox import Box, NotFound
from yesbox.formats import Annotation, Dataset, LabelledImage, SourceFile, Summary
from yesbox.v1 import detection_pb2_grpc, training_pb2, training_pb2_grpc
from yesbox.v1 import events_pb2 as events
from yesbox_services.runtime.service import Service, Subscription
from yesbox_services.web import ReviewServer
from yesbox_vision.virtual_world import render_street

MODEL_BYTES = b"not really ONNX"


class Learning(training_pb2_grpc.TrainingServiceServicer):
    """Plays detection and training: it finds what it is told to, and trains only version 1."""

    def __init__(self):
        self.publish = None
        self.trained = set()
        # Projects whose trainings never end.
        self.stalled = set()
        # By project: what its next mining finds.
        self.findings = {}

    def as_detection(self, context):
        handlers = {events.CandidatesWanted: self._mine, events.RankingWanted: self._rank}
        servicer = detection_pb2_grpc.DetectionServiceServicer()
        return Service(servicer, [Subscription("work", handlers)])

    def as_training(self, context):
        return Service(self, [Subscription("work", {events.TrainingWanted: self._train})])

    def _mine(self, event):
        found = self.findings.pop(event.project_id, [])
        self.publish(
            events.CandidatesMined(project_id=event.project_id, mining=event, candidates=found)
        )

    def _rank(self, event):
        self.publish(events.CandidatesRanked(project_id=event.project_id, ticket=event.ticket))

    def _train(self, event):
        if event.project_id not in self.stalled:
            self.trained.add(event.project_id)
            self.publish(events.TrainingEnded(project_id=event.project_id, ticket=event.ticket))

    def _models(self, request):
        model = training_pb2.Model(version=1, in_use=True, training_boxes=12)
        return [model] if request.project_id in self.trained else []

    def ListModels(self, request, context):
        return training_pb2.ListModelsResponse(models=self._models(request))

    def GetModel(self, request, context):
        if not self._models(request):
            raise NotFound("There is no model yet.")
        return training_pb2.GetModelResponse(model=self._models(request)[0])

    def DownloadModel(self, request, context):
        self.GetModel(request, context)
        yield training_pb2.DownloadModelResponse(data=MODEL_BYTES)

    def ListJobs(self, request, context):
        job = training_pb2.Job(state=training_pb2.JOB_STATE_SUCCEEDED, model_version=1, seconds=4)
        if request.project_id in self.stalled:
            running = training_pb2.Job(state=training_pb2.JOB_STATE_RUNNING, stage="dense head")
            return training_pb2.ListJobsResponse(jobs=[running])
        return training_pb2.ListJobsResponse(jobs=[job for _ in self._models(request)])


class Backend:
    def __init__(self, root):
        self.learning = Learning()
        self.services = RunningServices(
            root,
            "catalog",
            "oracle",
            proposals=LabelsOnlyProposals(),
            detection=self.learning.as_detection,
            training=self.learning.as_training,
        )
        self.learning.publish = self.services.publish
        self.client = yesbox.connect(self.services.address, token=self.services.token)

    def project(self, classes=("person", "car"), *, images=3, crops=0, start=None, names=None):
        """With `crops`, that many boxes of the first class wait for a verdict, likeliest first.

        All but the last two are likelier than not.
        """
        start = start or ("pretrained" if crops and "person" in classes else "examples")
        project = self.client.create_project(uuid4().hex[:8], classes, start=start)
        scores = [0.9 - rank / 1000 - 0.5 * (rank >= crops - 2) for rank in range(crops)]
        entries = []
        for number in range(images):
            name = names[number] if names else f"street_{number}.jpg"
            predictions = [
                Annotation(classes[0], crop_box(rank), score=scores[rank])
                for rank in range(number, crops, images)
            ]
            file = SourceFile.from_bytes(name, street_jpeg(number))
            entries.append(LabelledImage(name, 640, 480, file=file, predictions=tuple(predictions)))
        if entries:
            project.import_dataset(
                Dataset("coco", tuple(classes), tuple(entries), Summary())
            ).wait()
        return project

    def stop(self):
        self.client.close()
        self.services.stop()


class RunningServer:
    def __init__(self, project, port=0):
        self._server = ReviewServer(project, port=port)
        self.url = self._server.url
        self.origin = self.url.partition("/?")[0]
        self._thread = threading.Thread(target=self._server.run)
        self._thread.start()

    def stop(self):
        self._server.stop()
        self._thread.join()


@cache
def street_jpeg(seed):
    file = io.BytesIO()
    Image.fromarray(render_street(seed).image).save(file, "JPEG")
    return file.getvalue()


def crop_box(rank):
    """No two overlap, and `rank_of` finds the rank again."""
    left, top = 10 + 60 * (rank % 10), 10 + 90 * (rank // 10)
    return Box(left, top, left + 40, top + 80)


def rank_of(box):
    return round((box.x1 - 10) / 60 + 10 * (box.y1 - 10) / 90)


def accepted(project):
    return [label for image in project.labels() for label in image.labels]


def accepted_ranks(project):
    return sorted(rank_of(label.box) for label in accepted(project))


def rejected_ranks(project):
    return sorted(rank_of(each.box) for image in project.labels() for each in image.rejected)
