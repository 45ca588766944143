"""Streams files through the detection service."""

from collections import deque
from collections.abc import Iterator, Sequence

from yesbox.formats import SourceFile
from yesbox.formats.sources import BadFile
from yesbox.importing import file_chunks
from yesbox.transport import Stubs
from yesbox.v1.detection_pb2 import DetectRequest, DetectResponse


def detect_files(
    stubs: Stubs, project_id: str, version: int, files: Sequence[SourceFile]
) -> Iterator[DetectResponse]:
    """Yields one response for each file, in order, also for a file that cannot be opened."""
    causes: deque[str] = deque()

    def requests() -> Iterator[DetectRequest]:
        for file in files:
            try:
                data, cause = file.read(), ""
            except BadFile as error:
                # Sent as an empty file, whose refusal keeps its place among the responses.
                data, cause = b"", error.cause
            causes.append(cause)
            for chunk in file_chunks(file.name, data):
                yield DetectRequest(project_id=project_id, model_version=version, chunk=chunk)

    for response in stubs.detection.Detect(requests()):
        response.refusal = causes.popleft() or response.refusal
        yield response
