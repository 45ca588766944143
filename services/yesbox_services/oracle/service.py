"""The oracle's gRPC face and its subscriptions."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import grpc

from yesbox.errors import NotFound
from yesbox.v1 import events_pb2 as events
from yesbox.v1 import oracle_pb2 as pb
from yesbox.v1.training_pb2 import GetModelRequest
from yesbox_services.oracle import (
    answers,
    doubts,
    edits,
    images,
    leases,
    progress,
    queue,
    reactions,
    removals,
    tags,
)
from yesbox_services.oracle.census import Censuses
from yesbox_services.oracle.oversight_service import OversightServicer
from yesbox_services.oracle.planner import Plan, plan
from yesbox_services.oracle.scope import Scope, reading
from yesbox_services.oracle.tables import projects
from yesbox_services.oracle.transactions import Transactions
from yesbox_services.runtime.service import Context, Gauge, Service, Subscription

# A caller that waits for the learning is answered as soon as it ends, or after this long.
LONG_POLL_SECONDS = 1.0


def create(context: Context) -> Service:
    oracle = OracleServicer(context)
    handlers: dict[Any, Callable[[Any], None]] = {
        events.ImagesAdded: oracle.on_images_changed,
        events.ImagesRemoved: oracle.on_images_changed,
        events.DoubtsFound: oracle.reaction(doubts.on_found),
        events.CandidatesMined: oracle.reaction(reactions.candidates_mined),
        events.CandidatesRanked: oracle.reaction(reactions.candidates_ranked),
        events.WorkFailed: oracle.reaction(reactions.work_failed),
        events.TrainingEnded: oracle.on_model_news,
        events.ModelPublished: oracle.on_model_news,
        events.EventsLost: oracle.on_model_news,
        events.ProjectDeleted: oracle.on_project_deleted,
    }
    depth = partial(queue.depth_by_state, context.database)
    return Service(
        oracle,
        subscriptions=[Subscription("loop", handlers, oracle.on_failure)],
        gauges=[Gauge("yesbox_candidates", "Candidates that await a verdict.", "state", depth)],
    )


class OracleServicer(OversightServicer):
    def __init__(self, context: Context) -> None:
        super().__init__(Transactions(context))
        self._database, self._stubs = context.database, context.stubs
        self._censuses = Censuses()

    def LeaseTask(
        self, request: pb.LeaseTaskRequest, context: grpc.ServicerContext
    ) -> pb.LeaseTaskResponse:
        waits = request.wait_for_learning and not request.sweep
        deadline = time.monotonic() + LONG_POLL_SECONDS * waits
        while True:
            with self._records.writing(request.project_id) as scope:
                leased = leases.lease(scope, request)
            if isinstance(leased, pb.Task):
                return pb.LeaseTaskResponse(task=leased)
            current = leased if request.sweep else progress.without_a_task(scope, leased)
            left = deadline - time.monotonic()
            if not (progress.is_working(current) and self._records.wait_for_tasks(left)):
                with reading(self._database, scope.project) as scope:
                    return pb.LeaseTaskResponse(progress=self._report(scope, current))

    def ReleaseTask(
        self, request: pb.ReleaseTaskRequest, context: grpc.ServicerContext
    ) -> pb.ReleaseTaskResponse:
        with self._records.changing(request.project_id) as scope:
            leases.release(scope, leases.get(scope, request.task_id))
        return pb.ReleaseTaskResponse()

    def AnswerTask(
        self, request: pb.AnswerTaskRequest, context: grpc.ServicerContext
    ) -> pb.AnswerTaskResponse:
        with self._records.changing(request.project_id) as scope:
            answers.answer(scope, request)
        return pb.AnswerTaskResponse(log_position=scope.state.log_position)

    def UndoTask(
        self, request: pb.UndoTaskRequest, context: grpc.ServicerContext
    ) -> pb.UndoTaskResponse:
        with self._records.changing(request.project_id) as scope:
            return pb.UndoTaskResponse(task=answers.undo(scope, request.task_id))

    def EditImage(
        self, request: pb.EditImageRequest, context: grpc.ServicerContext
    ) -> pb.EditImageResponse:
        with self._records.changing(request.project_id, [request.image_id]) as scope:
            return pb.EditImageResponse(image=edits.edit_image(scope, request))

    def ImportLabels(
        self, request: pb.ImportLabelsRequest, context: grpc.ServicerContext
    ) -> pb.ImportLabelsResponse:
        image_ids = {image.image_id for image in request.images}
        with self._records.changing(request.project_id, image_ids) as scope:
            return edits.import_labels(scope, request.images)

    def ListLabels(
        self, request: pb.ListLabelsRequest, context: grpc.ServicerContext
    ) -> pb.ListLabelsResponse:
        with self._records.reading(request.project_id) as scope:
            return images.list_labels(scope, request)

    def ListCandidates(
        self, request: pb.ListCandidatesRequest, context: grpc.ServicerContext
    ) -> pb.ListCandidatesResponse:
        with self._records.reading(request.project_id) as scope:
            return queue.list_for_ranking(scope, request)

    def GetProgress(
        self, request: pb.GetProgressRequest, context: grpc.ServicerContext
    ) -> pb.GetProgressResponse:
        with self._records.reading(request.project_id) as scope:
            return pb.GetProgressResponse(progress=self._report(scope, plan(scope, act=False)))

    def RetryWork(
        self, request: pb.RetryWorkRequest, context: grpc.ServicerContext
    ) -> pb.RetryWorkResponse:
        with self._records.changing(request.project_id) as scope:
            reactions.retry(scope)
        return pb.RetryWorkResponse()

    def SetTags(
        self, request: pb.SetTagsRequest, context: grpc.ServicerContext
    ) -> pb.SetTagsResponse:
        image_ids = {image.image_id for image in request.images}
        with self._records.changing(request.project_id, image_ids) as scope:
            return tags.set_tags(scope, request)

    def OfferCandidates(
        self, request: pb.OfferCandidatesRequest, context: grpc.ServicerContext
    ) -> pb.OfferCandidatesResponse:
        with self._records.changing(request.project_id, [request.image_id]) as scope:
            edits.offer_candidates(scope, request)
        return pb.OfferCandidatesResponse()

    def ReleaseImages(
        self, request: pb.ReleaseImagesRequest, context: grpc.ServicerContext
    ) -> pb.ReleaseImagesResponse:
        with self._records.changing(request.project_id, request.image_ids) as scope:
            return removals.release(scope, request)

    def _report(self, scope: Scope, current: Plan) -> pb.Progress:
        return progress.report(scope, current, self._censuses.of(scope))

    def on_images_changed(self, event: events.ImagesAdded | events.ImagesRemoved) -> None:
        """The two may overtake each other, so the catalog is asked which images it has now."""
        removed = getattr(event, "image_ids", ())
        image_ids = [*removed, *(image.id for image in getattr(event, "images", ()))]
        with suppress(NotFound), self._records.changing(event.project_id, image_ids) as scope:
            removals.take_in_again(scope, removed)

    def reaction(self, react: Callable[[Scope, Any], None]) -> Callable[[Any], None]:
        def handle(event: Any) -> None:
            # The project may have been deleted since.
            with suppress(NotFound), self._records.changing(event.project_id) as scope:
                react(scope, event)

        return handle

    def on_model_news(
        self, event: events.TrainingEnded | events.ModelPublished | events.EventsLost
    ) -> None:
        # Asked afresh, since after a rollback the highest version is not the one in use.
        in_use = 0
        with suppress(NotFound):
            request = GetModelRequest(project_id=event.project_id)
            in_use = self._stubs.training.GetModel(request).model.version
        with suppress(NotFound), self._records.changing(event.project_id) as scope:
            scope.state.model_version = in_use
            if isinstance(event, events.TrainingEnded):
                reactions.training_ended(scope, event)
            elif isinstance(event, events.EventsLost):
                reactions.forget_requests(scope)

    def on_project_deleted(self, event: events.ProjectDeleted) -> None:
        with self._database.write() as connection:
            connection.execute(projects.delete().where(projects.c.id == event.project_id))

    def on_failure(self, event: Any, error: Exception) -> None:
        problem = f"The oracle service could not handle {type(event).__name__}; see its log."
        failed = events.WorkFailed(project_id=event.project_id, problem=problem)
        self.reaction(reactions.work_failed)(failed)
