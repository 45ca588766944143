"""The oracle's gRPC face and its subscriptions."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any

import grpc

from yesbox.errors import NotFound
from yesbox.v1 import events_pb2 as events
from yesbox.v1 import oracle_pb2 as pb
from yesbox.v1.catalog_pb2 import ListImagesRequest
from yesbox.v1.oracle_pb2_grpc import OracleServiceServicer
from yesbox.v1.training_pb2 import GetModelRequest
from yesbox_services.oracle import answers, edits, images, leases, progress, queue, reactions
from yesbox_services.oracle.planner import plan
from yesbox_services.oracle.scope import Scope, reading, writing
from yesbox_services.oracle.tables import projects
from yesbox_services.runtime.peers import get_project
from yesbox_services.runtime.service import Context, Gauge, Service, Subscription

# A caller that waits for the learning is answered as soon as it ends, or after this long.
LONG_POLL_SECONDS = 1.0


def create(context: Context) -> Service:
    oracle = OracleServicer(context)
    handlers: dict[Any, Callable[[Any], None]] = {
        events.ImagesAdded: oracle.reaction(reactions.images_added),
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


class OracleServicer(OracleServiceServicer):
    def __init__(self, context: Context) -> None:
        self._database, self._stubs = context.database, context.stubs
        self._may_have_tasks = threading.Condition()

    def LeaseTask(
        self, request: pb.LeaseTaskRequest, context: grpc.ServicerContext
    ) -> pb.LeaseTaskResponse:
        deadline = time.monotonic() + LONG_POLL_SECONDS * request.wait_for_learning
        while True:
            with writing(self._database, get_project(self._stubs, request.project_id)) as scope:
                if task := leases.lease(scope, request):
                    return pb.LeaseTaskResponse(task=task)
            with self._reading(request.project_id) as scope:
                report = progress.report(scope, nothing_to_hand_out=True)
            left = deadline - time.monotonic()
            with self._may_have_tasks:
                if report.phase != pb.PHASE_WORKING or not self._may_have_tasks.wait(max(left, 0)):
                    return pb.LeaseTaskResponse(progress=report)

    def ReleaseTask(
        self, request: pb.ReleaseTaskRequest, context: grpc.ServicerContext
    ) -> pb.ReleaseTaskResponse:
        with self._changing(request.project_id) as scope:
            leases.release(scope, leases.get(scope, request.task_id))
        return pb.ReleaseTaskResponse()

    def AnswerTask(
        self, request: pb.AnswerTaskRequest, context: grpc.ServicerContext
    ) -> pb.AnswerTaskResponse:
        with self._changing(request.project_id) as scope:
            answers.answer(scope, request)
        return pb.AnswerTaskResponse(log_position=scope.state.log_position)

    def UndoTask(
        self, request: pb.UndoTaskRequest, context: grpc.ServicerContext
    ) -> pb.UndoTaskResponse:
        with self._changing(request.project_id) as scope:
            return pb.UndoTaskResponse(task=answers.undo(scope, request.task_id))

    def EditImage(
        self, request: pb.EditImageRequest, context: grpc.ServicerContext
    ) -> pb.EditImageResponse:
        with self._changing(request.project_id, [request.image_id]) as scope:
            return pb.EditImageResponse(image=edits.edit_image(scope, request))

    def ImportLabels(
        self, request: pb.ImportLabelsRequest, context: grpc.ServicerContext
    ) -> pb.ImportLabelsResponse:
        image_ids = {image.image_id for image in request.images}
        with self._changing(request.project_id, image_ids) as scope:
            return edits.import_labels(scope, request.images)

    def ListLabels(
        self, request: pb.ListLabelsRequest, context: grpc.ServicerContext
    ) -> pb.ListLabelsResponse:
        with self._reading(request.project_id) as scope:
            return images.list_labels(scope, request)

    def ListCandidates(
        self, request: pb.ListCandidatesRequest, context: grpc.ServicerContext
    ) -> pb.ListCandidatesResponse:
        with self._reading(request.project_id) as scope:
            listed = queue.list_for_ranking(scope, judged=request.judged, limit=request.limit)
        return pb.ListCandidatesResponse(candidates=listed)

    def GetProgress(
        self, request: pb.GetProgressRequest, context: grpc.ServicerContext
    ) -> pb.GetProgressResponse:
        with self._reading(request.project_id) as scope:
            return pb.GetProgressResponse(progress=progress.report(scope))

    def RetryWork(
        self, request: pb.RetryWorkRequest, context: grpc.ServicerContext
    ) -> pb.RetryWorkResponse:
        with self._changing(request.project_id) as scope:
            reactions.retry(scope)
        return pb.RetryWorkResponse()

    def reaction(self, react: Callable[[Scope, Any], None]) -> Callable[[Any], None]:
        def handle(event: Any) -> None:
            # The project may have been deleted since.
            with suppress(NotFound), self._changing(event.project_id) as scope:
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
        with suppress(NotFound), self._changing(event.project_id) as scope:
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

    def _reading(self, project_id: str) -> AbstractContextManager[Scope]:
        return reading(self._database, get_project(self._stubs, project_id))

    @contextmanager
    def _changing(self, project_id: str, image_ids: Collection[str] = ()) -> Iterator[Scope]:
        """`image_ids` are fetched from the catalog, as their event may still be on its way."""
        project = get_project(self._stubs, project_id)
        request = ListImagesRequest(project_id=project_id, image_ids=image_ids)
        fetched = self._stubs.catalog.ListImages(request).images if image_ids else ()
        with writing(self._database, project) as scope:
            images.register(scope, fetched)
            yield scope
            current = plan(scope, act=True)
        state = scope.state
        if state.problem or not (current.mining or state.training_ticket or state.ranking_ticket):
            with self._may_have_tasks:
                self._may_have_tasks.notify_all()
