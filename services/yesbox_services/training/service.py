"""The training service's gRPC face and its subscriptions."""

from collections.abc import Iterator
from contextlib import suppress

import grpc

from yesbox.errors import InvalidInput, NotFound, NotReady, Unavailable
from yesbox.v1 import training_pb2 as pb
from yesbox.v1.events_pb2 import ProjectDeleted, TrainingWanted
from yesbox.v1.oracle_pb2 import GetProgressRequest
from yesbox.v1.training_pb2_grpc import TrainingServiceServicer
from yesbox_services.learning.failures import failure_reporter
from yesbox_services.learning.models import export_model, load_model
from yesbox_services.runtime.chunks import split_bytes
from yesbox_services.runtime.paging import page_size
from yesbox_services.runtime.peers import get_project
from yesbox_services.runtime.service import Context, Service, Subscription
from yesbox_services.training import jobs, registry, tables
from yesbox_services.training.snapshot import NO_BOXES
from yesbox_services.training.worker import Worker
from yesbox_vision.detectors import read_options

WATCH_SECONDS = 0.2


def create(context: Context) -> Service:
    worker = Worker(context)
    servicer = TrainingServicer(context, worker)
    requests = Subscription(
        "requests",
        {TrainingWanted: servicer.on_training_wanted, ProjectDeleted: servicer.on_project_deleted},
        failure_reporter(context, "Queueing the training"),
    )
    gauges = jobs.gauges(context.database)
    return Service(servicer, subscriptions=[requests], workers=[worker], gauges=gauges)


class TrainingServicer(TrainingServiceServicer):
    def __init__(self, context: Context, worker: Worker) -> None:
        self._context, self._database, self._worker = context, context.database, worker

    def StartJob(
        self, request: pb.StartJobRequest, context: grpc.ServicerContext
    ) -> pb.StartJobResponse:
        project = get_project(self._context.stubs, request.project_id)
        detector = request.detector or project.detector
        try:
            read_options(detector, request.options)
        except ValueError as error:
            raise InvalidInput(str(error)) from None
        progress = self._context.stubs.oracle.GetProgress(GetProgressRequest(project_id=project.id))
        if not (progress.progress.boxes or progress.progress.tags):
            raise NotReady(NO_BOXES)
        with self._database.write() as connection:
            job = jobs.submit(
                connection, project.id, request.request_id, detector, options=request.options
            )
        self._worker.woken.set()
        return pb.StartJobResponse(job=jobs.as_message(job))

    def WatchJob(
        self, request: pb.WatchJobRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.WatchJobResponse]:
        sent = None
        while context.is_active():
            with self._database.read() as connection:
                job = jobs.as_message(jobs.get(connection, request.project_id, request.job_id))
            if job != sent:
                yield pb.WatchJobResponse(job=(sent := job))
            if job.state not in jobs.UNFINISHED:
                return
            if self._context.stopping.wait(WATCH_SECONDS):
                raise Unavailable("The training service is stopping; the job will go on later.")

    def ListJobs(
        self, request: pb.ListJobsRequest, context: grpc.ServicerContext
    ) -> pb.ListJobsResponse:
        with self._database.read() as connection:
            rows = jobs.latest(connection, request.project_id, page_size(request.limit, default=20))
        return pb.ListJobsResponse(jobs=map(jobs.as_message, rows))

    def CancelJob(
        self, request: pb.CancelJobRequest, context: grpc.ServicerContext
    ) -> pb.CancelJobResponse:
        with self._database.write() as connection:
            job = jobs.get(connection, request.project_id, request.job_id)
            # The loop cannot go on without its model, so it waits for a retry.
            error = "The loop's training was cancelled. Retry to go on." if job.ticket else ""
            jobs.end(connection, job, pb.JOB_STATE_CANCELLED, error=error)
            job = jobs.get(connection, request.project_id, request.job_id)
        return pb.CancelJobResponse(job=jobs.as_message(job))

    def ListModels(
        self, request: pb.ListModelsRequest, context: grpc.ServicerContext
    ) -> pb.ListModelsResponse:
        with self._database.read() as connection:
            return pb.ListModelsResponse(models=registry.list_all(connection, request.project_id))

    def GetModel(
        self, request: pb.GetModelRequest, context: grpc.ServicerContext
    ) -> pb.GetModelResponse:
        with self._database.read() as connection:
            model = registry.get(connection, request.project_id, request.version)
        return pb.GetModelResponse(model=model)

    def UseModel(
        self, request: pb.UseModelRequest, context: grpc.ServicerContext
    ) -> pb.UseModelResponse:
        with self._database.write() as connection:
            model = registry.use(connection, request.project_id, request.version)
        return pb.UseModelResponse(model=model)

    def DownloadModel(
        self, request: pb.DownloadModelRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.DownloadModelResponse]:
        project = get_project(self._context.stubs, request.project_id)
        with self._database.read() as connection:
            model = registry.get(connection, project.id, request.version)
        for piece in split_bytes(export_model(load_model(self._context.objects, model), project)):
            yield pb.DownloadModelResponse(data=piece)

    def Evaluate(
        self, request_iterator: Iterator[pb.EvaluateRequest], context: grpc.ServicerContext
    ) -> pb.EvaluateResponse:
        from yesbox_services.training.scoring import score

        return score(request_iterator)

    def on_training_wanted(self, event: TrainingWanted) -> None:
        with suppress(NotFound):  # The project may have been deleted since.
            detector = get_project(self._context.stubs, event.project_id).detector
            with self._database.write() as connection:
                jobs.submit(
                    connection,
                    event.project_id,
                    f"ticket {event.ticket}",
                    detector,
                    ticket=event.ticket,
                    thorough=event.thorough,
                    from_source=event.from_source,
                )
            self._worker.woken.set()

    def on_project_deleted(self, event: ProjectDeleted) -> None:
        with self._database.write() as connection:
            for table in (tables.jobs, tables.models):
                connection.execute(table.delete().where(table.c.project_id == event.project_id))
