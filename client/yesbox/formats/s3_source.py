"""Lists the objects under an `s3://BUCKET/PREFIX`, as a folder's files are listed."""

import io
import os
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple

from minio import Minio
from minio.credentials.providers import AWSConfigProvider, ChainedProvider, EnvAWSProvider, Provider

from yesbox.errors import InvalidInput, NotReady
from yesbox.s3 import explaining_s3_errors, open_s3

_AWS = "https://s3.amazonaws.com"
_PIECE_BYTES = 8 << 20


class S3Object(NamedTuple):
    # Its path below the prefix, or its last part if the URL names this very object.
    name: str
    size: int
    opener: Callable[[], IO[bytes]]


def list_objects(url: str) -> list[S3Object]:
    """Finds the service by the variables and the credentials file that AWS's own tools use."""
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    folder = f"{prefix.rstrip('/')}/" if prefix else ""
    endpoint = os.getenv("AWS_ENDPOINT_URL_S3") or os.getenv("AWS_ENDPOINT_URL") or _AWS
    region = os.getenv("AWS_REGION") or os.getenv("AWS_DEFAULT_REGION")
    try:
        s3 = open_s3(endpoint, _credentials(), region, os.getenv("AWS_CA_BUNDLE"))
        with explaining_s3_errors(url):
            listed = s3.list_objects(bucket, prefix, recursive=True)
            sizes = {each.object_name or "": each.size or 0 for each in listed}
    except ValueError as error:
        raise InvalidInput(f"{url}: {error}") from error
    except NotReady as error:
        raise InvalidInput(
            f"{error} Check AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        ) from error
    found = [
        S3Object(
            PurePosixPath(key).name if key == prefix else key.removeprefix(folder),
            size,
            partial(_open, s3, bucket, key, size),
        )
        for key, size in sizes.items()
        if (key == prefix or key.startswith(folder)) and not key.endswith("/")
    ]
    if not found:
        raise InvalidInput(f"There is nothing under {url}.")
    return found


def _credentials() -> Provider | None:
    provider = ChainedProvider([EnvAWSProvider(), AWSConfigProvider()])
    try:
        provider.retrieve()
    except ValueError:
        return None
    return provider


def _open(s3: Minio, bucket: str, key: str, size: int) -> IO[bytes]:
    return io.BufferedReader(_RangeReader(s3, bucket, key, size), _PIECE_BYTES)


class _RangeReader(io.RawIOBase):
    """Fetches only what is read, since a video may be larger than the memory."""

    def __init__(self, s3: Minio, bucket: str, key: str, size: int) -> None:
        self._fetch = partial(s3.get_object, bucket, key)
        self._url = f"s3://{bucket}/{key}"
        self._size, self._position = size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._size)[whence] + offset)
        return self._position

    def readall(self) -> bytes:
        return self._take(self._size)

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _take(self, most: int) -> bytes:
        if (length := min(most, self._size - self._position)) <= 0:
            return b""
        try:
            with explaining_s3_errors(self._url):
                response = self._fetch(offset=self._position, length=length)
                try:
                    data = response.read()
                finally:
                    response.release_conn()
        except NotReady as error:  # Only this object is lost, so the import goes on.
            raise OSError(str(error)) from error
        self._position += len(data)
        return data
