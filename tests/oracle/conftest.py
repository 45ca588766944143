import contextlib
import uuid

import pytest
from tests.support.services import wait_until
from tests.support.uploads import noise_image, upload

import yesbox
from yesbox import DrawnBox, ImageEdit
from yesbox.errors import NotFound
from yesbox.types import Box
from yesbox.v1 import events_pb2 as events
from yesbox.v1 import resources_pb2, training_pb2, training_pb2_grpc
from yesbox.v1.oracle_pb2 import ImportedImage, ImportLabelsRequest, OfferCandidatesRequest
from yesbox_services.oracle import policy, service
from yesbox_services.runtime.service import Service


class ModelRegistry(training_pb2_grpc.TrainingServiceServicer):
    version = 0

    def __call__(self, context):
        return Service(self)

    def GetModel(self, request, context):
        if not self.version:
            raise NotFound("no model")
        return training_pb2.GetModelResponse(model=training_pb2.Model(version=self.version))


class Loop:
    """The real catalog and oracle. The test plays detection and training, event by event."""

    def __init__(self, start_services, image_count):
        self.registry = ModelRegistry()
        self.services = start_services("catalog", "oracle", training=self.registry)
        self.trainings = self.services.listen(events.TrainingWanted)
        self.minings = self.services.listen(events.CandidatesWanted)
        self.rankings = self.services.listen(events.RankingWanted)
        self.client = yesbox.connect(self.services.address, token=self.services.token)
        self.project = self.client.create_project("yard", ["cat", "dog"], start="examples")
        files = {f"{seed}.jpg": noise_image(seed, (400, 300)) for seed in range(image_count)}
        self.image_ids = [r.image.id for r in upload(self.services.stubs, self.project.id, files)]
        wait_until(lambda: self.project.progress().phase != "working")

    def draw_examples(self):
        while isinstance(task := self.project.next_task(), yesbox.Drawing):
            boxes = [DrawnBox("cat", Box(30 * i, 0, 30 * i + 20, 20)) for i in range(5)]
            self.project.answer_drawing(task, ImageEdit(boxes, complete=True))

    def finish_training(self):
        wanted = self.trainings.get()
        self.registry.version += 1
        self.services.publish(
            events.TrainingEnded(project_id=self.project.id, ticket=wanted.ticket)
        )
        wait_until(lambda: self.project.progress().model_version == self.registry.version)
        return wanted

    def mined(self, wanted, boxes):
        """`boxes` are (box, probability), for the first image asked about."""
        candidates = [
            resources_pb2.Candidate(
                id=uuid.uuid4().hex,
                image_id=wanted.image_ids[0],
                class_id=1,
                box=resources_pb2.Box(**Box(*box)._asdict()),
                probability=probability,
                source=resources_pb2.SOURCE_TRAINED,
                model_version=wanted.model_version,
            )
            for box, probability in boxes
        ]
        return events.CandidatesMined(
            project_id=self.project.id, mining=wanted, candidates=candidates
        )

    def work(self, find=lambda wanted: []):
        """Answers requests for mining and ranking until there is a task or training is awaited."""
        while True:
            minings, rankings = self.minings.drain(0.05), self.rankings.drain(0.05)
            for wanted in minings:
                self.services.publish(self.mined(wanted, find(wanted)))
            for wanted in rankings:
                ranked = events.CandidatesRanked(project_id=self.project.id, ticket=wanted.ticket)
                self.services.publish(ranked)
            if not minings and not rankings:
                task = self.project.next_task()
                if not isinstance(task, yesbox.Progress) or task.activity != "Looking for objects.":
                    return task

    def queue(self, boxes, image=0, class_id=1):
        """Queues boxes as imported predictions, best first."""
        predictions = [
            resources_pb2.ScoredBox(
                class_id=class_id,
                box=resources_pb2.Box(**Box(*box)._asdict()),
                score=0.99 - i / 1000,
            )
            for i, box in enumerate(boxes)
        ]
        imported = ImportedImage(image_id=self.image_ids[image], predictions=predictions)
        request = ImportLabelsRequest(project_id=self.project.id, images=[imported])
        return self.services.stubs.oracle.ImportLabels(request).predictions_added

    def offer(self, boxes_by_image, track="", probability=0.98, class_id=1, looks=()):
        """Queues boxes as a detector's, with nothing pinned."""
        looks = iter(looks)
        for image, boxes in boxes_by_image.items():
            candidates = [
                resources_pb2.Candidate(
                    class_id=class_id,
                    box=resources_pb2.Box(**Box(*box)._asdict()),
                    probability=probability - i / 10_000,
                    source=resources_pb2.SOURCE_TRAINED,
                    track=track,
                    look=next(looks, 0),
                )
                for i, box in enumerate(boxes)
            ]
            request = OfferCandidatesRequest(
                project_id=self.project.id, image_id=self.image_ids[image], candidates=candidates
            )
            self.services.stubs.oracle.OfferCandidates(request)

    def start(self):
        """Gets past the examples. The images that they completed go to the end of the list."""
        self.draw_examples()
        self.finish_training()
        self.drawn_on = {labels.image_id for labels in self.project.labels()}
        self.image_ids.sort(key=self.drawn_on.__contains__)

    def boxes(self, origin=None):
        found = (label for image in self.project.labels() for label in image.labels)
        return [label for label in found if origin in (None, label.origin)]

    def labels(self, image=0):
        (labels,) = self.project.labels([self.image_ids[image]])
        return labels


@pytest.fixture
def loop_of(start_services, monkeypatch):
    """`loop_of(image_count)` is past its examples, and hands out short pages at once."""
    monkeypatch.setattr(policy, "MIN_PAGE_CROPS", 1)
    monkeypatch.setattr(service, "LONG_POLL_SECONDS", 0)
    with contextlib.ExitStack() as running:

        def start(image_count):
            loop = Loop(start_services, image_count)
            running.callback(loop.client.close)
            loop.start()
            return loop

        yield start


@pytest.fixture
def loop(start_services):
    running = Loop(start_services, image_count=5)
    yield running
    running.client.close()


@pytest.fixture
def large_loop(start_services):
    running = Loop(start_services, image_count=200)
    yield running
    running.client.close()
