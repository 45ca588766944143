"""The review app on the real catalog and oracle, with stand-ins where a model would be needed."""

import io
import threading
from functools import cache
from uuid import uuid4

from PIL import Image
from tests.support.services import LabelsOnlyProposals, RunningServices, wait_until

import yesbox
from yesbox import Box, NotFound
from yesbox.formats import Annotation, Dataset, LabelledImage, SourceFile, Summary
from yesbox.importing import file_chunks
from yesbox.v1 import (
    catalog_pb2,
    detection_pb2,
    detection_pb2_grpc,
    oracle_pb2,
    resources_pb2,
    training_pb2,
    training_pb2_grpc,
)
from yesbox.v1 import events_pb2 as events
from yesbox_services.runtime.service import Service, Subscription
from yesbox_services.web import ReviewServer
from yesbox_vision.virtual_world import render_street

MODEL_BYTES = b"not really ONNX"
SNAP_PIXELS = 10


class Detecting(detection_pb2_grpc.DetectionServiceServicer):
    def WatchFrame(self, request, context):
        found = resources_pb2.Candidate(
            class_id=1, box=box_message(crop_box(0)), score=0.9, probability=0.9
        )
        return detection_pb2.WatchFrameResponse(candidates=[found])

    def SnapBox(self, request, context):
        rough, step = request.box, SNAP_PIXELS
        box = Box(rough.x1 + step, rough.y1 + step, rough.x2 - step, rough.y2 - step)
        return detection_pb2.SnapBoxResponse(box=box_message(box))


class Learning(training_pb2_grpc.TrainingServiceServicer):
    """Plays detection and training: it finds what it is told to, and trains only version 1."""

    def __init__(self):
        self.services = None
        self.trained = set()
        # Projects whose trainings never end.
        self.stalled = set()
        # By project: what its next mining finds.
        self.findings = {}
        # Projects in whose every image it finds 50 boxes of two looks, and is sure of them all.
        self.sure = set()

    def as_detection(self, context):
        handlers = {
            events.CandidatesWanted: self._mine,
            events.RankingWanted: self._rank,
            events.DoubtsWanted: self._doubt,
        }
        return Service(Detecting(), [Subscription("work", handlers)])

    def as_training(self, context):
        return Service(self, [Subscription("work", {events.TrainingWanted: self._train})])

    def publish(self, event):
        self.services.publish(event)

    def _mine(self, event):
        found = self.findings.pop(event.project_id, [])
        if event.project_id in self.sure:
            found = [
                resources_pb2.Candidate(
                    id=uuid4().hex,
                    image_id=image_id,
                    class_id=1,
                    box=box_message(crop_box(rank)),
                    probability=0.95,
                    evidence=b"?",
                    look=1 if rank % 2 else 2**62 - 1,
                )
                for image_id in event.image_ids
                for rank in range(50)
            ]
        self.publish(
            events.CandidatesMined(project_id=event.project_id, mining=event, candidates=found)
        )

    def _rank(self, event):
        ranked = events.CandidatesRanked(project_id=event.project_id, ticket=event.ticket)
        if event.project_id in self.sure:
            request = oracle_pb2.ListCandidatesRequest(project_id=event.project_id)
            for each in self.services.stubs.oracle.ListCandidates(request).candidates:
                ranked.ranks.add(
                    candidate_id=each.candidate.id, class_id=1, probability=0.95, certainty=0.9
                )
        self.publish(ranked)

    def _doubt(self, event):
        """The further to the right a box lies, the more it is doubted."""
        request = oracle_pb2.ListLabelsRequest(
            project_id=event.project_id, image_ids=event.image_ids
        )
        images = self.services.stubs.oracle.ListLabels(request).images
        doubts = {label.id: label.box.x1 / 640 for image in images for label in image.labels}
        self.publish(events.DoubtsFound(project_id=event.project_id, request=event, doubts=doubts))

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
    def __init__(self, root, *more_services):
        self.learning = Learning()
        self.services = RunningServices(
            root,
            "catalog",
            "oracle",
            *more_services,
            proposals=LabelsOnlyProposals(),
            detection=self.learning.as_detection,
            training=self.learning.as_training,
        )
        self.learning.services = self.services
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

    def add_frames(self, project, count):
        """Returns the ids of that many frames of one camera. Only their bytes differ."""
        requests = (
            catalog_pb2.AddImagesRequest(
                project_id=project.id,
                chunk=chunk,
                moment=resources_pb2.Moment(clip="gate", frame=n + 1, seconds=n / 5, live=True),
            )
            for n in range(count)
            for chunk in file_chunks(f"gate_{n}.jpg", street_jpeg(0) + bytes(n))
        )
        return [each.image.id for each in self.services.stubs.catalog.AddImages(requests)]

    def offer(self, project, image_id, boxes, **fields):
        """Queues candidates of the first class. A field's list has a value for each box."""
        request = oracle_pb2.OfferCandidatesRequest(project_id=project.id, image_id=image_id)
        for place, box in enumerate(boxes):
            own = {k: v[place] if isinstance(v, list) else v for k, v in fields.items()}
            box = box_message(box)
            request.candidates.add(id=uuid4().hex, image_id=image_id, class_id=1, box=box, **own)
        self.services.stubs.oracle.OfferCandidates(request)

    def publish_model(self, project):
        self.learning.trained.add(project.id)
        self.services.publish(events.ModelPublished(project_id=project.id, model_version=1))
        wait_until(lambda: project.progress().model_version)

    def connect_as_reviewer(self, project):
        token = self.client.admin.create_token(uuid4().hex[:8], "reviewer", projects=[project.name])
        return yesbox.connect(self.services.address, token=token)

    def stop(self):
        self.client.close()
        self.services.stop()


class RunningServer:
    def __init__(self, client, project):
        self._server = ReviewServer(client, client.project_with_id(project.id))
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


def box_message(corners):
    return resources_pb2.Box(**Box(*corners)._asdict())


def rank_of(box):
    return round((box.x1 - 10) / 60 + 10 * (box.y1 - 10) / 90)


def image_ids(project):
    return [image.id for image in project.images()]


def accepted(project):
    return [label for image in project.labels() for label in image.labels]


def accepted_ranks(project):
    return sorted(rank_of(label.box) for label in accepted(project))


def rejected_ranks(project):
    return sorted(rank_of(each.box) for image in project.labels() for each in image.rejected)
