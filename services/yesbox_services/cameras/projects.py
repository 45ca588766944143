"""What the cameras need of a project from the other services."""

import hashlib
import threading
import time
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

import numpy as np
from cachetools import TTLCache, cached

from yesbox.errors import InvalidInput
from yesbox.v1.catalog_pb2 import AddImagesRequest, ListImagesRequest
from yesbox.v1.oracle_pb2 import ListCandidatesRequest, OfferCandidatesRequest
from yesbox.v1.resources_pb2 import Candidate, FileChunk, Moment
from yesbox_services.cameras.tables import frames
from yesbox_services.runtime.database import insert_or_ignore
from yesbox_services.runtime.peers import get_project
from yesbox_services.runtime.service import Context
from yesbox_vision.boxes import Integers

_NAMES_SECONDS = 10
_LOOKS_SECONDS = 60
_JUDGED_LOOKS = 500
_CALL_SECONDS = 30
_EXTENSIONS = {b"\xff\xd8": ".jpg", b"\x89P": ".png"}


class Projects:
    """Shared by all cameras of a replica, so that they ask once between them."""

    def __init__(self, context: Context) -> None:
        self._stubs, self._database = context.stubs, context.database
        self._names = cached(TTLCache(1024, _NAMES_SECONDS), lock=threading.Lock())(self._ask_names)
        self.judged_looks = cached(TTLCache(1024, _LOOKS_SECONDS), lock=threading.Lock())(
            self._ask_looks
        )

    def class_names(self, project_id: str, class_ids: Collection[int]) -> dict[int, str]:
        if not class_ids:
            return {}
        names = self._names(project_id)
        return names if names.keys() >= set(class_ids) else self._ask_names(project_id)

    def keep(
        self,
        project_id: str,
        file: bytes,
        moment: Moment,
        candidates: Sequence[Candidate],
        standing: float,
    ) -> str:
        """Makes a frame's candidates reviewable. Returns its id, or "" if the project had it."""
        image_id = hashlib.sha256(file).hexdigest()
        # A photo that somebody imported must not begin to expire because it was also pushed.
        asked = ListImagesRequest(project_id=project_id, image_ids=[image_id], allow_missing=True)
        if self._stubs.catalog.ListImages(asked, timeout=_CALL_SECONDS).images:
            return ""
        # Before it is stored, so that a crash leaves no frame that would never expire.
        with self._database.write() as connection:
            row = {"camera": moment.clip, "kept_at": time.time(), "standing": standing}
            insert_or_ignore(
                connection, frames, {"project_id": project_id, "image_id": image_id} | row
            )
        chunk = FileChunk(name=_file_name(moment, file), data=file, last=True)
        upload = [AddImagesRequest(project_id=project_id, chunk=chunk, moment=moment)]
        (added,) = self._stubs.catalog.AddImages(iter(upload), timeout=_CALL_SECONDS)
        if added.refusal:
            raise InvalidInput(f"The catalog refused a frame: {added.refusal}.")
        self._stubs.oracle.OfferCandidates(
            OfferCandidatesRequest(project_id=project_id, image_id=image_id, candidates=candidates),
            timeout=_CALL_SECONDS,
        )
        return image_id

    def _ask_names(self, project_id: str) -> dict[int, str]:
        return {each.id: each.name for each in get_project(self._stubs, project_id).classes}

    def _ask_looks(self, project_id: str) -> Integers:
        request = ListCandidatesRequest(project_id=project_id, judged=True, limit=_JUDGED_LOOKS)
        listed = self._stubs.oracle.ListCandidates(request, timeout=_CALL_SECONDS).candidates
        return np.array([each.candidate.look for each in listed if each.candidate.look], np.int64)


def _file_name(moment: Moment, file: bytes) -> str:
    """With no colon, so that an export can be written on Windows."""
    when = f"{datetime.fromtimestamp(moment.seconds, UTC):%Y%m%d-%H%M%S-%f}"[:-3]
    return f"{moment.clip}/{moment.clip}_{when}{_EXTENSIONS.get(file[:2], '')}"
