"""Each step of the loop as a call of its own, and the loop that strings them together."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from uuid import uuid4

from yesbox import from_wire, loop, to_wire
from yesbox.project.base import ProjectBase
from yesbox.tasks import (
    DEFAULT_REVIEWER,
    Correction,
    CorrectionAnswer,
    Drawing,
    ImageEdit,
    Page,
    PageAnswer,
    Task,
)
from yesbox.types import ImageLabels, Progress
from yesbox.v1 import oracle_pb2


def _id_of(task: Task | str) -> str:
    return task if isinstance(task, str) else task.id


class ProjectReviewing(ProjectBase):
    """Wherever a task is asked for, its id will do. Sending an answer twice changes nothing."""

    def next_task(
        self,
        *,
        reviewer: str = DEFAULT_REVIEWER,
        max_crops: int | None = None,
        wait_for_learning: bool = False,
        include_unlikely: bool = False,
        held: Sequence[Task | str] = (),
        sweep: bool = False,
    ) -> Task | Progress:
        """Leases the most useful task, or returns the progress whose phase says why there is none.

        The reviewer's oldest unanswered task comes again, unless it is among those `held`.
        With `wait_for_learning` there is no task while mining or training is under way.
        With `include_unlikely` it goes on past the point at which verifying stops paying.
        With `sweep` it hands out only whole images, the likeliest to hide a miss first.
        """
        response = self._stubs.oracle.LeaseTask(
            oracle_pb2.LeaseTaskRequest(
                project_id=self.id,
                request_id=uuid4().hex,
                reviewer=reviewer,
                max_crops=max_crops or 0,
                wait_for_learning=wait_for_learning,
                include_unlikely=include_unlikely,
                held_task_ids=[_id_of(task) for task in held],
                sweep=sweep,
            )
        )
        if response.HasField("task"):
            return self._task(response.task)
        return from_wire.progress(response.progress, self._classes)

    def answer_page(
        self, page: Page | str, answers: PageAnswer, *, seconds_spent: float = 0.0
    ) -> None:
        """Records verdicts, given in the crops' order or by crop id. They are durable on return."""
        answer = to_wire.page_answer(to_wire.answers_by_crop(page, answers), self._classes)
        self._answer(page, oracle_pb2.AnswerTaskRequest(page=answer, seconds_spent=seconds_spent))

    def answer_drawing(
        self, drawing: Drawing | str, edit: ImageEdit, *, seconds_spent: float = 0.0
    ) -> None:
        """Records drawn boxes. `edit.complete` speaks for the task's classes only."""
        answer = to_wire.image_edit(edit, self._classes)
        self._answer(
            drawing, oracle_pb2.AnswerTaskRequest(drawing=answer, seconds_spent=seconds_spent)
        )

    def answer_correction(
        self, correction: Correction | str, answer: CorrectionAnswer, *, seconds_spent: float = 0.0
    ) -> None:
        """Records the tight box, or `Verdict.NO` or `Verdict.SKIP`."""
        message = to_wire.correction_answer(answer, self._classes)
        self._answer(
            correction,
            oracle_pb2.AnswerTaskRequest(correction=message, seconds_spent=seconds_spent),
        )

    def release(self, task: Task | str) -> None:
        """Gives a task back unanswered."""
        request = oracle_pb2.ReleaseTaskRequest(project_id=self.id, task_id=_id_of(task))
        self._stubs.oracle.ReleaseTask(request)

    def undo(self, task: Task | str) -> Task:
        """Takes back an answer, and returns the same question under a new id."""
        request = oracle_pb2.UndoTaskRequest(project_id=self.id, task_id=_id_of(task))
        return self._task(self._stubs.oracle.UndoTask(request).task)

    def edit_image(
        self, image_id: str, edit: ImageEdit, *, reviewer: str = DEFAULT_REVIEWER
    ) -> ImageLabels:
        """Draws, changes or removes boxes on any image. `edit.complete` speaks for all classes."""
        request = oracle_pb2.EditImageRequest(
            project_id=self.id,
            request_id=uuid4().hex,
            reviewer=reviewer,
            image_id=image_id,
            edit=to_wire.image_edit(edit, self._classes),
        )
        return from_wire.image_labels(self._stubs.oracle.EditImage(request).image, self._classes)

    def labels(self, image_ids: Sequence[str] | None = None) -> Iterator[ImageLabels]:
        """What has been said about these images, or all that are not untouched, at one moment."""
        if image_ids is not None and not image_ids:
            return  # The service would take no ids to mean all images.
        request = oracle_pb2.ListLabelsRequest(
            project_id=self.id, image_ids=to_wire.names(image_ids or ())
        )
        while True:
            response = self._stubs.oracle.ListLabels(request)
            for image in response.images:
                yield from_wire.image_labels(image, self._classes)
            if not response.next_page_token:
                return
            request.page_token = response.next_page_token

    def progress(self) -> Progress:
        request = oracle_pb2.GetProgressRequest(project_id=self.id)
        return from_wire.progress(self._stubs.oracle.GetProgress(request).progress, self._classes)

    def retry(self) -> None:
        """Tries again the background work that blocked the project."""
        self._stubs.oracle.RetryWork(oracle_pb2.RetryWorkRequest(project_id=self.id))

    def run_loop(
        self,
        oracle: loop.Oracle,
        *,
        budget: loop.Budget | None = None,
        on_progress: Callable[[loop.LoopReport], None] | None = None,
        reviewer: str = DEFAULT_REVIEWER,
        max_crops: int | None = None,
        wait_for_learning: bool = True,
        patience: float = 120,
        sweep: bool = False,
    ) -> loop.LoopReport:
        """Puts tasks to `oracle` until verifying stops paying or the budget is spent.

        `on_progress` gets the report so far, after each answer and twice a second while waiting.
        Raises `NotReady` if the project is empty or blocked, or has no example and the oracle
        cannot draw. After any interruption, the same call goes on from the unanswered task.
        Once it has begun, it waits up to `patience` seconds for a service that is `Unavailable`.
        With `sweep`, the oracle then draws what is missing in each image that is not complete.
        """
        return loop.Loop(
            self,
            oracle,
            budget=budget or loop.Budget(),
            on_progress=on_progress,
            reviewer=reviewer,
            max_crops=max_crops,
            wait_for_learning=wait_for_learning,
            patience=patience,
            sweep=sweep,
        ).run()

    def _task(self, message: oracle_pb2.Task) -> Task:
        return from_wire.task(
            message, self._classes, lambda image_id: partial(self._render, image_id)
        )

    def _answer(self, task: Task | str, request: oracle_pb2.AnswerTaskRequest) -> None:
        request.project_id, request.task_id = self.id, _id_of(task)
        self._stubs.oracle.AnswerTask(request)
