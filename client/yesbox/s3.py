"""The way to MinIO or any other S3 service, for imports and for a cluster's object store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import certifi
import urllib3
from minio import Minio
from minio.credentials.providers import Provider
from minio.error import MinioException, S3Error

from yesbox.errors import InvalidInput, NotReady, Unavailable

CONNECTIONS = 16


def open_s3(
    endpoint: str,
    credentials: Provider | None,
    region: str | None = None,
    ca_file: str | os.PathLike[str] | None = None,
) -> Minio:
    """Sends nothing yet. Without credentials, only public buckets can be read."""
    url = urlsplit(endpoint)
    if url.scheme not in ("http", "https") or not url.netloc or url.path.strip("/") or url.username:
        raise InvalidInput("Write the S3 endpoint as http://HOST:PORT or https://HOST.")
    # The library's own pool would wait five minutes, six times over, for a host that is gone.
    pool = urllib3.PoolManager(
        timeout=urllib3.Timeout(connect=5, read=60),
        maxsize=CONNECTIONS,
        ca_certs=os.fspath(ca_file or os.environ.get("SSL_CERT_FILE") or certifi.where()),
        retries=urllib3.Retry(3, backoff_factor=0.2, status_forcelist=(500, 502, 503, 504)),
    )
    secure = url.scheme == "https"
    return Minio(
        url.netloc, secure=secure, region=region, credentials=credentials, http_client=pool
    )


@contextmanager
def explaining_s3_errors(place: str) -> Iterator[None]:
    try:
        yield
    except S3Error as error:
        raise NotReady(f"S3 refused a request for {place}: {error.message}") from error
    except (MinioException, urllib3.exceptions.HTTPError) as error:
        cause = type(getattr(error, "reason", None) or error).__name__
        raise Unavailable(f"S3 is not available for {place} ({cause}).") from error


def read_object(s3: Minio, bucket: str, key: str) -> bytes:
    response = s3.get_object(bucket, key)
    try:
        return response.read()
    finally:
        response.release_conn()
