"""Takes in a stream of files.

Three stages overlap: a thread reads the stream, a small pool checks the files, and the call's own
thread stores them in batches. One commit and one event serve a whole batch.
"""

import hashlib
import itertools
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from threading import Thread
from typing import Any

from sqlalchemy import Row

from yesbox.errors import InvalidInput, NotFound
from yesbox.v1.catalog_pb2 import AddImagesRequest, AddImagesResponse
from yesbox.v1.resources_pb2 import Moment
from yesbox_services.catalog import images
from yesbox_services.catalog.backlog import Backlog
from yesbox_services.catalog.names import clean_file_name
from yesbox_services.catalog.projects import project_row
from yesbox_services.runtime.chunks import ReceivedFile, receive_files
from yesbox_services.runtime.objects import image_key
from yesbox_services.runtime.service import Context
from yesbox_vision.images import UnreadableImage, inspect_image

_SPLITS = ("", "train", "val", "test")
_EXTENSIONS = {"JPEG": ".jpg", "MPO": ".jpg", "HEIF": ".heic"}


@dataclass(frozen=True)
class _Checked:
    name: str
    arrival: images.Arrival | None = None
    data: bytes = b""
    # Whether the store holds the bytes already.
    stored: bool = False
    refusal: str = ""


class Uploads:
    def __init__(self, context: Context) -> None:
        self._database = context.database
        self._objects = context.objects
        self._max_file_bytes = context.settings.max_file_bytes
        self._checkers = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "image-check")

    def add(self, requests: Iterator[AddImagesRequest]) -> Iterator[AddImagesResponse]:
        first = next(requests, None)
        if first is None:
            return
        with self._database.read() as connection:
            project = project_row(connection, first.project_id)
        backlog = Backlog[Future[_Checked]](max_items=64, max_bytes=32 << 20, linger_seconds=0.1)
        failures: list[Exception] = []

        def read_stream() -> None:
            try:
                for file in receive_files(itertools.chain([first], requests), self._max_file_bytes):
                    check = self._checkers.submit(self._check, project, file)
                    if not backlog.put(check, len(file.data)):
                        return
            except Exception as failure:
                failures.append(failure)
            finally:
                backlog.close()

        Thread(target=read_stream, name="upload-reader", daemon=True).start()
        try:
            while batch := backlog.take_batch():
                yield from self._store(project, [check.result() for check in batch])
        finally:
            backlog.close()
        if failures:
            raise failures[0]

    def _check(self, project: Row[Any], file: ReceivedFile[AddImagesRequest]) -> _Checked:
        project_id = project.id
        if file.refusal:
            return _Checked(file.name, refusal=file.refusal)
        split = file.request.split
        try:
            if file.request.project_id not in ("", project_id):
                raise InvalidInput("it is for another project than the upload's first file")
            if split not in _SPLITS:
                raise InvalidInput(f"the split {split!r} is not train, val or test")
            name, moment = clean_file_name(file.name), _checked_moment(file.request.moment)
            image_id = hashlib.sha256(file.data).hexdigest()
            # Looking spares a known file its decoding, which does not pay in a first upload.
            if project.image_count and (row := self._find(project_id, image_id)):
                arrival = images.Arrival(
                    image_id, name, split, row.width, row.height, row.extension, moment
                )
                # Importing again mends a store that has lost the file.
                stored = self._objects.exists(image_key(project_id, image_id))
                return _Checked(file.name, arrival, file.data, stored)
            info = inspect_image(file.data)
        except (InvalidInput, UnreadableImage) as error:
            return _Checked(file.name, refusal=str(error))
        extension = _EXTENSIONS.get(info.format, f".{info.format.lower()}")
        arrival = images.Arrival(image_id, name, split, info.width, info.height, extension, moment)
        return _Checked(file.name, arrival, file.data)

    def _find(self, project_id: str, image_id: str) -> Row[Any] | None:
        with self._database.read() as connection:
            return images.find_row(connection, project_id, image_id)

    def _store(self, project: Row[Any], batch: Sequence[_Checked]) -> Iterator[AddImagesResponse]:
        """`project` is as it was when the upload began."""
        project_id = project.id
        files = {image_key(project_id, f.arrival.image_id): f for f in batch if f.arrival}
        # Bytes first: a crash may leave a file without a record, never a record without its file.
        self._objects.put_many({key: file.data for key, file in files.items() if not file.stored})
        arrivals = [file.arrival for file in batch if file.arrival]
        try:
            with self._database.write() as connection:
                outcomes = iter(images.record_arrivals(connection, project_id, arrivals))
                if project_row(connection, project_id).sweeps != project.sweeps:
                    # One of them may have been deleted a moment ago, and its new file freed.
                    lost = [key for key in files if not self._objects.exists(key)]
                    self._objects.put_many({key: files[key].data for key in lost})
        except NotFound:
            # The project was deleted under the upload, and may have been swept already.
            self._objects.delete_prefix(f"{project_id}/")
            raise
        for file in batch:
            if file.arrival:
                image, known = next(outcomes)
                yield AddImagesResponse(name=file.name, image=image, known=known)
            else:
                yield AddImagesResponse(name=file.name, refusal=file.refusal)


def _checked_moment(moment: Moment) -> Moment | None:
    if not moment.clip:
        return None
    if not (0 <= moment.seconds < 1e11 and 0 < moment.frame < 2**53):
        raise InvalidInput("its frame number or its time is out of range")
    moment.clip = clean_file_name(moment.clip)
    return moment
