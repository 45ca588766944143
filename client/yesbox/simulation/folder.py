"""The output folder of a simulation: which run it belongs to, and the files that users read."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout

from yesbox.errors import AlreadyExists, InvalidInput, NotReady
from yesbox.files import write_whole
from yesbox.formats import Annotation, Dataset, LabelledImage, write_coco
from yesbox.simulation.journal import Journal
from yesbox.simulation.report import Report
from yesbox.simulation.settings import SimulationSettings
from yesbox.simulation.truth import Truth
from yesbox.types import ImageLabels, ImageState

_RESULTS = ("labels.json", "model.onnx", "model.json", "report.json", "report.html")


def describe_run(dataset: Dataset, settings: SimulationSettings) -> dict[str, object]:
    """What two runs must share for one to resume the other. The truth's location is no part."""
    digest = hashlib.sha256()
    for image in dataset.images:
        digest.update(
            repr((image.name, image.file and image.file.size, image.annotations)).encode()
        )
    run = {**asdict(settings), "truth": digest.hexdigest()}
    del run["sweep"]  # It may follow a run that has ended.
    return run


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal = Journal(path)
        self._record = path / "run.json"

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise NotReady(f"Another simulation is writing to {self.path}.") from None
        except OSError as error:
            raise InvalidInput(f"{self.path} cannot be written: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def resumes(self, project_id: str, run: Mapping[str, object]) -> bool:
        """Whether the folder holds a run on this project. Raises if that run is another one."""
        recorded = json.loads(self._record.read_bytes()) if self._record.exists() else {}
        if recorded.get("project_id") != project_id:
            return False
        changed = [key.replace("_", " ") for key in run if recorded.get(key) != run[key]]
        if changed:
            raise AlreadyExists(
                f"{self.path} holds a run with another {' and '.join(changed)}. "
                "Repeat its command to resume it, or choose another folder with --out."
            )
        return True

    def begin(self, project_id: str, run: Mapping[str, object]) -> None:
        """The record comes last, so that it never vouches for an earlier run's files."""
        for name in _RESULTS:
            (self.path / name).unlink(missing_ok=True)
        self.journal.clear()
        write_whole(self._record, json.dumps({"project_id": project_id, **run}, indent=2).encode())

    def write_labels(self, truth: Truth, labels: Mapping[str, ImageLabels]) -> None:
        """Lists every source file, so identical files each get the boxes of their one image."""
        files = []
        for image_id, image in truth.images.items():
            said = labels.get(image_id)
            boxes = tuple(
                Annotation(label.class_name, label.box, origin=label.origin.value)
                for label in (said.labels if said else ())
            )
            complete = said is not None and said.state is ImageState.COMPLETE
            files += [
                LabelledImage(name, image.width, image.height, boxes, complete)
                for name in image.names
            ]
        info = {"description": "Boxes accepted by yesbox's simulated oracle."}
        write_coco(self.path / "labels.json", truth.class_names, files, info=info)

    def write_report(self, title: str, report: Report, ious: Sequence[float]) -> None:
        # matplotlib takes half a second to load, and only this step needs it.
        from yesbox.simulation.report_page import render_page

        write_whole(self.path / "report.html", render_page(title, report, ious).encode())
        # Last, so that its presence means that the other files are there.
        write_whole(self.path / "report.json", json.dumps(asdict(report), indent=2).encode())
