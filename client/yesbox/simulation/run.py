"""A simulation from start to end: import, loop, final model, report."""

import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from yesbox.client import Client
from yesbox.errors import AlreadyExists, InvalidInput, NotFound
from yesbox.formats import read_dataset
from yesbox.loop import Budget, LoopReport
from yesbox.project import Project
from yesbox.simulation.entries import REVIEWER, send_answer
from yesbox.simulation.folder import RunFolder, describe_run
from yesbox.simulation.journal import JournalledOracle
from yesbox.simulation.oracle import SimulatedOracle
from yesbox.simulation.report import Outcome, Report, build_report, model_file_name
from yesbox.simulation.scoring import score_labels, unaided_ious
from yesbox.simulation.settings import SimulationSettings
from yesbox.simulation.truth import Truth, classes_with_boxes, split_dataset, without_labels
from yesbox.types import Evaluation, Start

# Takes a few words on the step, and how much of it is done out of how much, if that is known.
Watcher = Callable[[str, float, float | None], object]


class Simulation:
    """Reads the truth at once, so that a fault in it is raised before anything starts."""

    def __init__(
        self,
        truth: str | os.PathLike[str],
        out: str | os.PathLike[str],
        settings: SimulationSettings | None = None,
        *,
        class_map: Mapping[str, str] | None = None,
    ) -> None:
        self._started = time.monotonic()
        self._title = Path(truth).resolve().name
        self._folder = RunFolder(Path(out))
        self._settings = settings = settings or SimulationSettings()
        self.dataset = read_dataset(truth, class_map)
        self._pool, self._test = split_dataset(self.dataset, settings.test_share, settings.seed)
        if not classes_with_boxes(self.dataset):
            raise InvalidInput(f"{truth} has no true box for the oracle to answer from.")
        if settings.test_share:
            classes = set(classes_with_boxes(self._pool))
            if not classes.intersection(classes_with_boxes(self._test)):
                raise InvalidInput(
                    f"A test share of {settings.test_share} leaves no class with true boxes on "
                    "both sides. Choose another share or seed."
                )

    def run(
        self,
        client: Client,
        project_name: str = "default",
        *,
        budget: Budget | None = None,
        on_progress: Watcher = lambda step, done, total: None,
    ) -> Report:
        """Runs the loop, or resumes it after any interruption, and writes the output files."""
        with self._folder.locked():
            project = self._open_project(client, project_name)
            project.update(precision=self._settings.precision)
            if self._settings.negatives:
                project.add_negatives(self._settings.negatives).wait()
            job = project.import_dataset(without_labels(self._pool))
            imported = job.wait(partial(on_progress, "Importing images"))
            truth = Truth.of(self._pool, imported.image_ids)

            journal = self._folder.journal
            journal.recover(partial(send_answer, project))
            # Wall time goes on from the last answer of an interrupted run.
            started = self._started - max((e.wall_seconds for e in journal.entries()), default=0)
            loop = self._run_loop(project, truth, started, budget, on_progress)

            labels = {image.image_id: image for image in project.labels()}
            self._folder.write_labels(truth, labels)
            test = self._finish_model(project, on_progress) if loop.progress.boxes else None
            scored = list(score_labels(truth, {key: each.labels for key, each in labels.items()}))
            outcome = Outcome(
                finished=loop.finished,
                scored=scored,
                entries=journal.entries(),
                models=project.models(),
                audits=project.audits(),
                test=test,
                refused={**imported.refused, **(test.refused if test else {})},
                wall_seconds=time.monotonic() - started,
            )
            report = build_report(truth, self._settings, outcome)
            self._folder.write_report(self._title, report, unaided_ious(scored))
            return report

    def _open_project(self, client: Client, name: str) -> Project:
        settings, run = self._settings, describe_run(self.dataset, self._settings)
        try:
            project = client.get_project(name)
        except NotFound:
            project = client.create_project(
                name,
                classes_with_boxes(self._pool),
                start=settings.start,
                detector=settings.detector,
                pretrained_model=settings.pretrained_model,
                seed=settings.seed,
                source=client.import_source(name, settings.source) if settings.source else None,
            )
        if not self._folder.resumes(project.id, run):
            info = project.info()
            # An empty project that fits is what a kill just after its creation leaves.
            wanted = (0, classes_with_boxes(self._pool), settings.start, settings.seed)
            if (info.image_count, info.class_names, info.start, info.seed) != wanted:
                raise AlreadyExists(
                    f"Project {name!r} is not from the run in {self._folder.path}. "
                    "A simulation needs a project of its own; name a new one with --project."
                )
            self._folder.begin(project.id, run)
        return project

    def _run_loop(
        self,
        project: Project,
        truth: Truth,
        started: float,
        budget: Budget | None,
        on_progress: Watcher,
    ) -> LoopReport:
        oracle = SimulatedOracle(
            truth,
            project.labels,
            min_iou=self._settings.oracle_iou,
            error=self._settings.oracle_error,
            seed=self._settings.seed,
        )
        true_boxes = sum(len(image.boxes) for image in truth.images.values())

        def watch(report: LoopReport) -> None:
            on_progress(report.progress.activity, report.progress.boxes, true_boxes)

        journalled = JournalledOracle(oracle, self._folder.journal, truth, started)
        if self._settings.start == Start.TAGS:
            journalled.tag(project)
        return project.run_loop(
            journalled,
            sweep=self._settings.sweep,
            budget=budget,
            on_progress=watch,
            reviewer=REVIEWER,
            # An outage would count in the wall time that is reported, and a run can be resumed.
            patience=0,
        )

    def _finish_model(self, project: Project, on_progress: Watcher) -> Evaluation | None:
        if not any(model.in_use for model in project.models()):
            # A budget, or a pretrained start on few images, ended the loop before any round.
            project.train().wait(lambda job: on_progress("Training", 100 * job.fraction_done, 100))
        model = project.model()
        on_progress("Exporting the model", 0, None)
        project.download_model(self._folder.path / model_file_name(model), model.version)
        if not self._test.images:
            return None
        scoring = partial(on_progress, "Scoring held-out images")
        return project.evaluate(self._test, version=model.version, on_progress=scoring)
