"""Puts a project's tasks to an oracle until verifying stops paying."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ParamSpec, Protocol, TypeVar, runtime_checkable

from yesbox import to_wire
from yesbox.errors import InvalidInput, NotReady, Unavailable
from yesbox.tasks import (
    Correction,
    CorrectionAnswer,
    Drawing,
    ImageEdit,
    Page,
    PageAnswer,
    Relabel,
    Task,
    Verdict,
)
from yesbox.types import Phase, Progress, Start

if TYPE_CHECKING:
    from yesbox.project.reviewing import ProjectReviewing

POLL_SECONDS = 0.05
REPORT_SECONDS = 0.5
DEFAULT_PAGE_CROPS = 48
OUTAGE_PAUSE_SECONDS = 0.5

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@runtime_checkable
class Oracle(Protocol):
    """Anything that answers pages: a person's UI, a script or a model."""

    def answer_page(self, page: Page, /) -> PageAnswer: ...


@runtime_checkable
class Draws(Protocol):
    """An optional ability. Without it, drawings are skipped, or `NotReady` if no example exists."""

    def draw(self, drawing: Drawing, /) -> ImageEdit: ...


@runtime_checkable
class Corrects(Protocol):
    """An optional ability. Without it, corrections are skipped, so loose boxes stay undecided."""

    def correct(self, correction: Correction, /) -> CorrectionAnswer: ...


@runtime_checkable
class HearsBack(Protocol):
    """An optional ability, for oracles that keep records: told once an answer is durable."""

    def acknowledged(self, task: Task, /) -> None: ...


@dataclass(frozen=True)
class Budget:
    """The loop ends at the first limit that it reaches, after the task in hand."""

    crops: int | None = None
    tasks: int | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class LoopReport:
    """What one call of `run_loop` did, and where that leaves the project."""

    progress: Progress
    wall_seconds: float
    tasks: int = 0
    pages: int = 0
    crops_shown: int = 0
    accepted: int = 0
    rejected: int = 0
    relabelled: int = 0
    loose: int = 0
    skipped: int = 0
    images_shown: int = 0
    boxes_drawn: int = 0
    boxes_corrected: int = 0

    @property
    def finished(self) -> bool:
        """False while the loop runs, and if the budget ended it early."""
        return self.progress.phase is Phase.FINISHED


_TALLY_OF_VERDICT = {
    Verdict.YES: "accepted",
    Verdict.NO: "rejected",
    Verdict.LOOSE: "loose",
    Verdict.SKIP: "skipped",
}


class Loop:
    """One run; `Project.run_loop` describes the arguments."""

    def __init__(
        self,
        project: "ProjectReviewing",
        oracle: Oracle,
        *,
        budget: Budget,
        on_progress: Callable[[LoopReport], None] | None,
        reviewer: str,
        max_crops: int | None,
        wait_for_learning: bool,
        patience: float,
        sweep: bool,
    ) -> None:
        if not isinstance(oracle, Oracle):
            raise InvalidInput(f"An oracle needs an answer_page(page) method; {oracle!r} has none.")
        if sweep and not isinstance(oracle, Draws):
            raise InvalidInput(f"A sweep needs an oracle with a draw(drawing) method: {oracle!r}.")
        self._project = project
        self._sweep = sweep
        self._oracle = oracle
        self._budget = budget
        self._on_progress = on_progress
        self._reviewer = reviewer
        self._max_crops = max_crops
        self._wait_for_learning = wait_for_learning
        self._patience = patience
        self._tally: Counter[str] = Counter()
        self._started = time.monotonic()
        self._next_report = 0.0

    def run(self) -> LoopReport:
        self._project.retry()
        report = self._run_stage(sweep=False)
        if self._sweep and report.finished:
            self._run_stage(sweep=True)
            # What the sweep has added may be worth one more training.
            report = self._run_stage(sweep=False)
        return report

    def _run_stage(self, *, sweep: bool) -> LoopReport:
        while not self._budget_spent():
            leased = self._patiently(
                self._project.next_task,
                reviewer=self._reviewer,
                max_crops=self._page_size(),
                wait_for_learning=self._wait_for_learning,
                sweep=sweep,
            )
            if not isinstance(leased, Progress):
                self._answer(leased)
                if self._on_progress:
                    self._report(self._patiently(self._project.progress))
            elif sweep or leased.phase is Phase.FINISHED:
                return self._report(leased)
            else:
                self._wait(leased)
        return self._report(self._patiently(self._project.progress))

    def _patiently(
        self, call: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Repeats the very call, so that an answer is not asked for again because of an outage."""
        deadline = None
        while True:
            try:
                return call(*args, **kwargs)
            except Unavailable:
                deadline = deadline or time.monotonic() + self._patience
                if time.monotonic() >= deadline:
                    raise
            time.sleep(OUTAGE_PAUSE_SECONDS)

    def _budget_spent(self) -> bool:
        limits_and_spent = (
            (self._budget.crops, self._tally["crops_shown"]),
            (self._budget.tasks, self._tally["tasks"]),
            (self._budget.seconds, time.monotonic() - self._started),
        )
        return any(limit is not None and spent >= limit for limit, spent in limits_and_spent)

    def _page_size(self) -> int | None:
        if self._budget.crops is None:
            return self._max_crops
        left = self._budget.crops - self._tally["crops_shown"]
        return min(left, self._max_crops or DEFAULT_PAGE_CROPS)

    def _wait(self, progress: Progress) -> None:
        if progress.phase is Phase.BLOCKED:
            raise NotReady(progress.problem)
        if progress.phase is Phase.EMPTY:
            # The catalog may hold images that the oracle service has yet to hear of.
            info = self._patiently(self._project.info)
            if not (info.image_count and info.classes):
                lacking = "classes" if info.image_count else "images"
                raise NotReady(f"Project {info.name!r} has no {lacking}; add some first.")
            if info.start is Start.TAGS and not progress.tags:
                raise NotReady(progress.activity)
        if time.monotonic() >= self._next_report:
            self._report(progress)
        time.sleep(POLL_SECONDS)

    def _report(self, progress: Progress) -> LoopReport:
        now = time.monotonic()
        self._next_report = now + REPORT_SECONDS
        report = LoopReport(progress, now - self._started, **self._tally)
        if self._on_progress:
            self._on_progress(report)
        return report

    def _answer(self, task: Task) -> None:
        match task:
            case Page():
                self._answer_page(task)
            case Drawing():
                self._answer_drawing(task)
            case Correction():
                self._answer_correction(task)
        self._tally["tasks"] += 1
        if isinstance(self._oracle, HearsBack):
            self._oracle.acknowledged(task)

    def _answer_page(self, page: Page) -> None:
        shown = time.monotonic()
        answers = to_wire.answers_by_crop(page, self._patiently(self._oracle.answer_page, page))
        self._patiently(
            self._project.answer_page, page, answers, seconds_spent=time.monotonic() - shown
        )
        self._tally.update(pages=1, crops_shown=len(page.crops))
        for crop in page.crops:
            answer = answers.get(crop.id, Verdict.SKIP)
            if isinstance(answer, Relabel):
                self._tally["relabelled"] += 1
            else:
                self._tally[_TALLY_OF_VERDICT[to_wire.as_verdict(answer)]] += 1

    def _answer_drawing(self, drawing: Drawing) -> None:
        if not isinstance(self._oracle, Draws):
            self._pass_over(drawing)
            return
        shown = time.monotonic()
        edit = self._patiently(self._oracle.draw, drawing)
        self._patiently(
            self._project.answer_drawing, drawing, edit, seconds_spent=time.monotonic() - shown
        )
        self._tally["images_shown"] += 1
        self._tally.update("boxes_corrected" if b.replaces else "boxes_drawn" for b in edit.boxes)

    def _pass_over(self, drawing: Drawing) -> None:
        """With some examples to learn from, the loop can do without further drawings."""
        classes = self._patiently(self._project.progress).classes
        if not any(each.boxes for each in classes if each.class_name in drawing.class_names):
            self._patiently(self._project.release, drawing)
            raise NotReady(
                f"The loop needs examples of {', '.join(drawing.class_names)}: give the oracle a "
                "draw(drawing) method, or first import a few boxes or draw them in `yesbox label`."
            )
        self._patiently(self._project.answer_drawing, drawing, ImageEdit())

    def _answer_correction(self, correction: Correction) -> None:
        shown = time.monotonic()
        answer: CorrectionAnswer = Verdict.SKIP
        if isinstance(self._oracle, Corrects):
            answer = self._patiently(self._oracle.correct, correction)
        self._patiently(
            self._project.answer_correction,
            correction,
            answer,
            seconds_spent=time.monotonic() - shown,
        )
        if not isinstance(answer, str):
            self._tally["boxes_corrected"] += 1
