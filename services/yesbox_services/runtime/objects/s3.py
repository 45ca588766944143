"""A cluster's object store: one bucket in MinIO or any other S3 service."""

import io
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from minio import Minio
from minio.deleteobjects import DeleteObject
from minio.error import S3Error

from yesbox.errors import NotFound, NotReady, Unavailable
from yesbox.s3 import CONNECTIONS, explaining_s3_errors, read_object
from yesbox_services.runtime.objects import checked_key, no_such_object


class S3Store:
    def __init__(self, s3: Minio, bucket: str) -> None:
        self._s3 = s3
        self._bucket = bucket

    def create_bucket(self) -> None:
        """Needs no right to create one where it exists already."""
        with self._asking():
            if not self._s3.bucket_exists(self._bucket):
                try:
                    self._s3.make_bucket(self._bucket)
                except S3Error:  # Another replica may have come first.
                    if not self._s3.bucket_exists(self._bucket):
                        raise

    def check(self) -> None:
        with self._asking():
            if not self._s3.bucket_exists(self._bucket):
                raise NotReady(f"There is no bucket {self._bucket}. Run `yesbox migrate`.")

    def put(self, key: str, data: bytes) -> None:
        with self._asking(key):
            self._s3.put_object(self._bucket, checked_key(key), io.BytesIO(data), len(data))

    def put_many(self, objects: Mapping[str, bytes]) -> None:
        with ThreadPoolExecutor(CONNECTIONS // 2, "s3-put") as pool:
            list(pool.map(self.put, objects.keys(), objects.values()))

    def get(self, key: str) -> bytes:
        with self._asking(key):
            return read_object(self._s3, self._bucket, checked_key(key))

    def exists(self, key: str) -> bool:
        with suppress(NotFound), self._asking(key):
            self._s3.stat_object(self._bucket, checked_key(key))
            return True
        return False

    def delete(self, key: str) -> None:
        with self._asking(key):
            self._s3.remove_object(self._bucket, checked_key(key))

    def delete_prefix(self, prefix: str) -> None:
        folder = checked_key(prefix.removesuffix("/")) + "/"
        with self._asking(folder):
            listed = self._s3.list_objects(self._bucket, folder, recursive=True)
            doomed = (DeleteObject(each.object_name) for each in listed if each.object_name)
            for failure in self._s3.remove_objects(self._bucket, doomed):
                raise Unavailable(f"S3 did not delete {failure.name}: {failure.message}")

    @contextmanager
    def _asking(self, key: str = "") -> Iterator[None]:
        with explaining_s3_errors(f"{self._bucket}/{key}"):
            try:
                yield
            except S3Error as error:
                if error.code == "NoSuchKey":
                    raise no_such_object(key) from None
                # The pool repeats no POST, so a busy server's answer to a deletion arrives here.
                if error.response.status >= 500:
                    raise Unavailable(f"S3 is not available ({error.code}).") from error
                raise
