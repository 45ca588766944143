"""Brings images and labelled sets into a project, in the background."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import asdict, dataclass, field

from yesbox import from_wire, to_wire
from yesbox.errors import InvalidInput, NotReady, Unavailable
from yesbox.formats import (
    Dataset,
    FoundImages,
    LabelledImage,
    Note,
    Paths,
    SourceFile,
    find_images,
    read_dataset,
)
from yesbox.formats.builder import class_key
from yesbox.formats.finding import images_among
from yesbox.formats.frames import DEFAULT_FPS, EVERY_FRAME
from yesbox.formats.sources import BadFile, is_junk, name_parts
from yesbox.transport import Stubs
from yesbox.v1 import catalog_pb2, oracle_pb2, resources_pb2

CHUNK_BYTES = 1 << 20
_IMAGES_PER_BATCH = 100
_BOXES_PER_BATCH = 5000
_LISTED_AT_ONCE = 2000
_UPLOAD_ATTEMPTS = 3
_ABOUT_TRUTH = (Note.EMPTY, Note.SCORED)


@dataclass
class ImportSummary:
    format: str = ""  # Empty for plain images.
    class_names: tuple[str, ...] = ()
    images_added: int = 0
    images_known: int = 0  # Files whose bytes the project already held.
    labels_added: int = 0
    predictions_added: int = 0
    image_ids: dict[str, str] = field(default_factory=dict)  # By the name of each file taken.
    refused: dict[str, str] = field(default_factory=dict)  # File names, with the cause.
    notes: tuple[str, ...] = ()  # A line for each kind of thing mended or passed over.


class ImportJob:
    """An import under way. If it is cut short, the same import again doubles nothing."""

    def __init__(self, total: int, summary: ImportSummary) -> None:
        self.total = total
        self.done = 0  # Files dealt with so far, refused ones too.
        self._summary = summary
        self._cancelled = threading.Event()
        self._outcome: Future[ImportSummary] = Future()

    @property
    def ended(self) -> bool:
        return self._outcome.done()

    def wait(self, on_progress: Callable[[int, int], object] | None = None) -> ImportSummary:
        """Returns the summary, or raises what ended the import. Reports `(done, total)`."""
        while True:
            # Short waits also let Ctrl-C through on Windows.
            ended = wait([self._outcome], timeout=0.1).done
            if on_progress:
                on_progress(self.done, self.total)
            if ended:
                return self._outcome.result()

    def cancel(self) -> None:
        """Sends no further file. What has been stored stays, and `wait` raises `NotReady`."""
        self._cancelled.set()

    def _start(self, work: Callable[[], object]) -> "ImportJob":
        def run() -> None:
            try:
                work()
                if self.done < self.total:
                    raise NotReady("The import was cancelled. Run it again to finish it.")
                self._outcome.set_result(self._summary)
            except Exception as error:
                self._outcome.set_exception(error)

        threading.Thread(target=run, name="yesbox-import", daemon=True).start()
        return self


def add_images(
    stubs: Stubs,
    project_id: str,
    paths: Paths | FoundImages,
    fps: float = DEFAULT_FPS,
    absent_class_ids: Sequence[int] = (),
) -> ImportJob:
    """Adds the images of folders, globs, zips and files. Raises at once if there is none."""
    found = paths if isinstance(paths, FoundImages) else find_images(paths, fps=fps)
    summary = ImportSummary(notes=found.notes)
    job = ImportJob(len(found.images), summary)
    messages = (
        oracle_pb2.ImportedImage(image_id=image_id, complete_class_ids=absent_class_ids)
        for _, image_id in _upload(stubs, project_id, [(file, "") for file in found.images], job)
    )
    return job._start(lambda: _import_labels(stubs, project_id, messages, summary))


def upload(stubs: Stubs, project_id: str, files: Iterable[tuple[str, bytes]]) -> ImportSummary:
    wanted = [
        SourceFile.from_bytes(name, data)
        for name, data in files
        if not any(map(is_junk, name_parts(name)))
    ]
    return add_images(stubs, project_id, images_among(wanted, DEFAULT_FPS)).wait()


def add_negatives(
    stubs: Stubs, project_id: str, paths: Paths | FoundImages, fps: float = DEFAULT_FPS
) -> ImportJob:
    project = stubs.catalog.GetProject(catalog_pb2.GetProjectRequest(project_id=project_id)).project
    if not (class_ids := [each.id for each in project.classes]):
        raise InvalidInput("Negatives show none of the project's classes, so name those first.")
    return add_images(stubs, project_id, paths, fps, class_ids)


def import_dataset(
    stubs: Stubs,
    project_id: str,
    source: str | os.PathLike[str] | Dataset,
    class_map: Mapping[str, str] | None = None,
    as_predictions: bool = False,
    fps: float = EVERY_FRAME,
) -> ImportJob:
    """Adds a labelled set's classes, images and boxes; `as_predictions` queues them for verdicts.

    The labels are read first, so a fault in them is raised at once and changes nothing. They may
    refer by name to images that the project already holds. A path with no labels raises `NoLabels`.
    """
    if isinstance(source, Dataset):
        dataset = source
    else:
        held = map(from_wire.image, list_images(stubs, project_id))
        dataset = read_dataset(source, class_map, held=held, fps=fps)
    request = catalog_pb2.AddClassesRequest(project_id=project_id, class_names=dataset.class_names)
    ids = {class_key(c.name): c.id for c in stubs.catalog.AddClasses(request).project.classes}
    class_ids = {name: ids[class_key(name)] for name in dataset.class_names}
    summary = ImportSummary(
        dataset.format,
        dataset.class_names,
        refused=dict(dataset.summary.refused),
        notes=tuple(dataset.summary.lines(_ABOUT_TRUTH if as_predictions else ())),
    )
    job = ImportJob(len(dataset.images), summary)
    messages = (
        _imported_image(image_id, image, class_ids, as_predictions)
        for image, image_id in _store(stubs, project_id, dataset.images, job)
    )
    return job._start(lambda: _import_labels(stubs, project_id, messages, summary))


def list_images(stubs: Stubs, project_id: str) -> Iterator[resources_pb2.Image]:
    """All of a project's images, in the order that they were added."""
    request = catalog_pb2.ListImagesRequest(project_id=project_id, page_size=_LISTED_AT_ONCE)
    while True:
        response = stubs.catalog.ListImages(request)
        yield from response.images
        if not response.next_page_token:
            return
        request.page_token = response.next_page_token


def file_chunks(name: str, data: bytes) -> Iterator[resources_pb2.FileChunk]:
    """An empty file is one chunk too, so that the service can refuse it by name."""
    for start in range(0, max(len(data), 1), CHUNK_BYTES):
        end = start + CHUNK_BYTES
        yield resources_pb2.FileChunk(
            name="" if start else name, data=data[start:end], last=end >= len(data)
        )


def _store(
    stubs: Stubs, project_id: str, images: Sequence[LabelledImage], job: ImportJob
) -> Iterator[tuple[LabelledImage, str]]:
    """Yields each image with its id as soon as the project holds it."""
    new: dict[SourceFile, LabelledImage] = {}
    for image in images:
        if image.file and not image.stored_id:
            new[image.file] = image
            continue
        job.done += 1
        job._summary.images_known += 1
        job._summary.image_ids[image.name] = image.stored_id
        yield image, image.stored_id
    uploads = [(file, image.split) for file, image in new.items()]
    for file, image_id in _upload(stubs, project_id, uploads, job):
        yield new[file], image_id


def _upload(
    stubs: Stubs, project_id: str, uploads: Sequence[tuple[SourceFile, str]], job: ImportJob
) -> Iterator[tuple[SourceFile, str]]:
    """Sends files with their splits, and yields those that were stored, with their ids."""
    summary, done_before, answered = job._summary, job.done, 0

    def requests(first: int, sent: deque[int]) -> Iterator[catalog_pb2.AddImagesRequest]:
        for index, (file, split) in enumerate(uploads[first:], first):
            if job._cancelled.is_set():
                return
            try:
                data = file.read()
            except BadFile as error:
                summary.refused[error.name] = error.cause
                continue
            sent.append(index)
            moment = resources_pb2.Moment(**asdict(file.moment)) if file.moment else None
            for chunk in file_chunks(file.name, data):
                yield catalog_pb2.AddImagesRequest(
                    project_id=project_id, chunk=chunk, split=split, moment=moment
                )

    # The channel cannot repeat a stream, so a broken one is resumed here.
    for attempts_left in reversed(range(_UPLOAD_ATTEMPTS)):
        sent: deque[int] = deque()
        try:
            for response in stubs.catalog.AddImages(requests(answered, sent)):
                answered = sent.popleft() + 1
                job.done, file = done_before + answered, uploads[answered - 1][0]
                if response.WhichOneof("outcome") == "refusal":
                    summary.refused[file.name] = response.refusal
                    continue
                summary.images_known += response.known
                summary.images_added += not response.known
                summary.image_ids[file.name] = response.image.id
                yield file, response.image.id
            break
        except Unavailable:
            if not attempts_left:
                raise
            # This call is repeated until the service is back, and fails if it stays away.
            stubs.catalog.GetProject(catalog_pb2.GetProjectRequest(project_id=project_id))
    if not job._cancelled.is_set():
        job.done = done_before + len(uploads)


def _imported_image(
    image_id: str, image: LabelledImage, class_ids: Mapping[str, int], as_predictions: bool
) -> oracle_pb2.ImportedImage:
    truth = () if as_predictions else image.annotations
    predictions = (*image.predictions, *(image.annotations if as_predictions else ()))
    return oracle_pb2.ImportedImage(
        image_id=image_id,
        labels=[
            resources_pb2.Label(
                class_id=class_ids[each.class_name],
                box=to_wire.box(each.box),
                origin=resources_pb2.ORIGIN_IMPORTED,
                crowd=each.crowd,
                difficult=each.difficult,
            )
            for each in truth
        ],
        predictions=[
            resources_pb2.ScoredBox(
                class_id=class_ids[each.class_name],
                box=to_wire.box(each.box),
                score=1.0 if each.score is None else min(max(each.score, 0.0), 1.0),
            )
            for each in predictions
        ],
        # A set says nothing about classes that it does not have.
        complete_class_ids=class_ids.values() if image.complete and not as_predictions else (),
    )


def _import_labels(
    stubs: Stubs,
    project_id: str,
    images: Iterator[oracle_pb2.ImportedImage],
    summary: ImportSummary,
) -> None:
    for batch in _batches(images):
        response = stubs.oracle.ImportLabels(
            oracle_pb2.ImportLabelsRequest(project_id=project_id, images=batch)
        )
        summary.labels_added += response.labels_added
        summary.predictions_added += response.predictions_added


def _batches(
    images: Iterator[oracle_pb2.ImportedImage],
) -> Iterator[list[oracle_pb2.ImportedImage]]:
    batch: list[oracle_pb2.ImportedImage] = []
    boxes = 0
    for image in images:
        if image.labels or image.predictions or image.complete_class_ids:
            batch.append(image)
            boxes += len(image.labels) + len(image.predictions)
        if len(batch) >= _IMAGES_PER_BATCH or boxes >= _BOXES_PER_BATCH:
            yield batch
            batch, boxes = [], 0
    if batch:
        yield batch
