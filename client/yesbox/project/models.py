"""Training, model versions, and running a model on files."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from uuid import uuid4

from yesbox import from_wire, to_wire
from yesbox.detecting import detect_files
from yesbox.errors import InvalidInput
from yesbox.evaluating import evaluate_model
from yesbox.files import write_whole
from yesbox.formats import Dataset, FoundImages, Paths, find_images, read_dataset
from yesbox.project.base import ProjectBase
from yesbox.training_job import TrainingJob
from yesbox.types import Box, Evaluation, ImageDetections, Job, Model
from yesbox.v1 import detection_pb2, training_pb2

_MAX_VERSION = 2**31 - 1


def _version(version: int | None) -> int:
    """On the wire, 0 is the model in use."""
    if version is not None and not 1 <= version <= _MAX_VERSION:
        raise InvalidInput(f"There is no model version {version}; they count from 1.")
    return version or 0


class ProjectModels(ProjectBase):
    """A `version` of None is the model in use."""

    def train(self, detector: str | None = None, **options: object) -> TrainingJob:
        """Queues a full training on all that has been said. `NotReady` with no box and no tag.

        `options` are that detector's own settings, such as `backbone="vgg16"`.
        """
        request = training_pb2.StartJobRequest(
            project_id=self.id,
            request_id=uuid4().hex,
            detector=detector or "",
            options={name: str(value) for name, value in options.items()},
        )
        return self.job(self._stubs.training.StartJob(request).job.id)

    def job(self, job_id: str) -> TrainingJob:
        """A handle on a job, whoever started it."""
        return TrainingJob(self._stubs, self.id, job_id)

    def jobs(self, limit: int = 20) -> list[Job]:
        """The latest jobs, newest first."""
        request = training_pb2.ListJobsRequest(project_id=self.id, limit=limit)
        return [from_wire.job(job) for job in self._stubs.training.ListJobs(request).jobs]

    def models(self) -> list[Model]:
        """Every version, newest first."""
        response = self._stubs.training.ListModels(
            training_pb2.ListModelsRequest(project_id=self.id)
        )
        return [from_wire.model(model, self._classes) for model in response.models]

    def model(self, version: int | None = None) -> Model:
        """Raises `NotFound` if there is no such version, or no model yet."""
        request = training_pb2.GetModelRequest(project_id=self.id, version=_version(version))
        return from_wire.model(self._stubs.training.GetModel(request).model, self._classes)

    def use_model(self, version: int) -> Model:
        """Puts a version in use, which is how to roll back."""
        request = training_pb2.UseModelRequest(project_id=self.id, version=_version(version))
        return from_wire.model(self._stubs.training.UseModel(request).model, self._classes)

    def model_bytes(self, version: int | None = None) -> bytes:
        """The model as one self-contained file, in memory: ONNX, or for `hog` OpenCV's own."""
        request = training_pb2.DownloadModelRequest(project_id=self.id, version=_version(version))
        return b"".join(piece.data for piece in self._stubs.training.DownloadModel(request))

    def download_model(self, path: str | os.PathLike[str], version: int | None = None) -> Path:
        """Writes `model_bytes` to a file, which appears whole or not at all."""
        write_whole(Path(path), self.model_bytes(version))
        return Path(path)

    def detect(
        self, paths: Paths | FoundImages, *, version: int | None = None
    ) -> Iterator[ImageDetections]:
        """Runs one version on files, which are not stored. Yields a result for each, in order."""
        found = paths if isinstance(paths, FoundImages) else find_images(paths)
        # Pinned, because a model that is promoted meanwhile would take over halfway.
        pinned = self.model(version).version
        results = detect_files(self._stubs, self.id, pinned, found.images)
        return (from_wire.detections(result, self._classes) for result in results)

    def snap_box(self, image_id: str, box: Box) -> Box:
        """Tightens a rough box. `NotReady` until the project has a `quick` model."""
        request = detection_pb2.SnapBoxRequest(
            project_id=self.id, image_id=image_id, box=to_wire.box(box)
        )
        return from_wire.box(self._stubs.detection.SnapBox(request).box)

    def evaluate(
        self,
        truth: str | os.PathLike[str] | Dataset,
        *,
        class_map: Mapping[str, str] | None = None,
        version: int | None = None,
        on_progress: Callable[[int, int], object] | None = None,
    ) -> Evaluation:
        """Scores a model on a labelled set by the COCO, VOC and Caltech rules. Nothing is stored.

        Classes match by name; those that the model lacks are named and not scored.
        `on_progress` gets `(done, total)`.
        """
        dataset = truth if isinstance(truth, Dataset) else read_dataset(truth, class_map)
        model = self.model(version)
        return evaluate_model(self._stubs, self.id, self._classes, model, dataset, on_progress)
