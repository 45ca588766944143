"""Keeps `answers.jsonl` so that it holds each acknowledged answer once, wherever a kill falls.

An answer is first set aside, with the length that the journal had. It is appended only once the
service has acknowledged it. A run that finds one set aside cannot know whether it arrived, so it
sends it again, which is harmless, and appends it at that length, over any torn earlier attempt.
"""

import json
import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from yesbox.errors import InvalidInput, NotFound, NotReady
from yesbox.files import write_whole
from yesbox.project import Project
from yesbox.simulation.entries import (
    Entry,
    correction_entries,
    drawing_entries,
    page_entries,
    send_answer,
    tag_entries,
)
from yesbox.simulation.oracle import SimulatedOracle
from yesbox.simulation.truth import Truth
from yesbox.tasks import Correction, Drawing, ImageEdit, Page, Relabel, Task, Verdict
from yesbox.types import Box


class Journal:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "answers.jsonl"
        self._pending = folder / ".answer-in-flight.json"

    def clear(self) -> None:
        self._pending.unlink(missing_ok=True)
        write_whole(self._path, b"")

    def entries(self) -> list[Entry]:
        try:
            lines = self._path.read_text("ascii").splitlines()
            return [Entry.from_line(line) for line in lines]
        except (OSError, ValueError, TypeError) as error:
            raise InvalidInput(
                f"{self._path} is missing or has been changed, so this run cannot be resumed. "
                "Choose another folder with --out."
            ) from error

    def set_aside(self, entries: Iterable[Entry]) -> None:
        lines = [entry.as_line() for entry in entries]
        pending = {"offset": self._path.stat().st_size, "lines": lines}
        write_whole(self._pending, json.dumps(pending).encode())

    def commit(self) -> None:
        pending = json.loads(self._pending.read_bytes())
        with self._path.open("r+b") as journal:
            journal.seek(pending["offset"])
            journal.write("".join(pending["lines"]).encode("ascii"))
            journal.flush()
            os.fsync(journal.fileno())
        self._pending.unlink()

    def recover(self, send_again: Callable[[Sequence[Entry]], None]) -> None:
        if not self._pending.exists():
            return
        lines = json.loads(self._pending.read_bytes())["lines"]
        try:
            send_again([Entry.from_line(line) for line in lines])
        except (NotFound, NotReady):
            self._pending.unlink()  # It never arrived, and the task has since been withdrawn.
        else:
            self.commit()


class JournalledOracle:
    """Answers as `oracle` does. `started` is the `time.monotonic` that wall times count from."""

    def __init__(
        self, oracle: SimulatedOracle, journal: Journal, truth: Truth, started: float
    ) -> None:
        self._oracle = oracle
        self._journal = journal
        self._truth = truth
        self._started = started

    def answer_page(self, page: Page) -> list[Verdict | Relabel]:
        answers = self._oracle.answer_page(page)
        self._set_aside(page_entries(page, answers))
        return answers

    def draw(self, drawing: Drawing) -> ImageEdit:
        edit = self._oracle.draw(drawing)
        self._set_aside(drawing_entries(drawing, edit))
        return edit

    def correct(self, correction: Correction) -> Box | Verdict:
        answer = self._oracle.correct(correction)
        self._set_aside(correction_entries(correction, answer))
        return answer

    def tag(self, project: Project) -> None:
        """Tags every image, unless an earlier run has."""
        if not any(entry.kind == "tag" for entry in self._journal.entries()):
            self._set_aside(tag_entries(self._oracle.tags()))
            self._journal.recover(partial(send_answer, project))

    def acknowledged(self, task: Task) -> None:
        self._journal.commit()

    def _set_aside(self, entries: Iterable[Entry]) -> None:
        now = round(time.monotonic() - self._started, 2)
        self._journal.set_aside(
            replace(entry, file_name=self._truth.images[entry.image_id].names[0], wall_seconds=now)
            for entry in entries
        )
