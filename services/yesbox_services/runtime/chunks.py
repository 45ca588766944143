"""Files travel in pieces, because gRPC messages are small."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from yesbox.errors import InvalidInput
from yesbox.v1.resources_pb2 import FileChunk

CHUNK_BYTES = 1 << 20


class _CarriesChunk(Protocol):
    @property
    def chunk(self) -> FileChunk: ...


Request = TypeVar("Request", bound=_CarriesChunk)


@dataclass(frozen=True)
class ReceivedFile(Generic[Request]):
    # The one that began the file, for its other fields.
    request: Request
    name: str
    data: bytes = b""
    # Why there is no data, worded to follow the name and a colon.
    refusal: str = ""


def receive_files(requests: Iterable[Request], max_bytes: int) -> Iterator[ReceivedFile[Request]]:
    """Yields each file of a stream, in order.

    A file that is too large is refused as soon as it passes the limit, and its rest is dropped.
    """
    stream = iter(requests)
    for first in stream:
        name, buffer = first.chunk.name, io.BytesIO()
        chunks = _chunks_of_file(first, stream)
        for chunk in chunks:
            buffer.write(chunk.data)
            if buffer.tell() > max_bytes:
                buffer.close()
                refusal = f"larger than the limit of {max_bytes / 1e6:g} MB"
                yield ReceivedFile(first, name, refusal=refusal)
                break
        else:
            yield ReceivedFile(first, name, buffer.getvalue())
        for _ in chunks:
            pass


def split_bytes(data: bytes) -> Iterator[bytes]:
    """Yields pieces that each fit a message; always at least one, to carry the other fields."""
    for start in range(0, max(len(data), 1), CHUNK_BYTES):
        yield data[start : start + CHUNK_BYTES]


def _chunks_of_file(first: Request, rest: Iterator[Request]) -> Iterator[FileChunk]:
    chunk = first.chunk
    yield chunk
    while not chunk.last:
        request = next(rest, None)
        if request is None:
            raise InvalidInput(f"The upload ended in the middle of {first.chunk.name}.")
        chunk = request.chunk
        yield chunk
