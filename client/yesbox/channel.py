"""A channel for generated stubs that adds the token, deadlines, retries and our exceptions."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextvars import ContextVar
from functools import partial
from typing import Any

import grpc

from yesbox.errors import Unavailable
from yesbox.status_codes import is_connection_failure, translate

REQUEST_ID_HEADER = "x-request-id"
# Set by a service while it handles a call or an event, so that its own calls are logged as part.
request_id = ContextVar("request_id", default="")

MAX_MESSAGE_BYTES = 32 << 20
# Generous, because a first call may wait for another service to load its libraries.
DEFAULT_DEADLINE_SECONDS = 180.0
_RETRY_PAUSES = (0.05, 0.15, 0.4, 0.8, 1.2)
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Streams last as long as an import or a training, so pings stand in for their deadline.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
)


class ServiceChannel:
    """The way to one service, whose address `locate` gives anew for each attempt.

    Every call that sends a single request is safe to repeat, by the protocol's design, and is
    repeated when the connection fails before any response.
    """

    def __init__(
        self,
        service: str,
        locate: Callable[[], str],
        token: str | None,
        credentials: grpc.ChannelCredentials | None,
    ) -> None:
        self._service = service
        self._locate = locate
        self._authorization = (("authorization", f"Bearer {token}"),) if token else ()
        self._credentials = credentials
        self._channels: dict[str, grpc.Channel] = {}
        self._closed = False
        self._lock = threading.Lock()

    def unary_unary(self, method: str, **codecs: Any) -> Callable[..., Any]:
        return partial(self._call, lambda channel: channel.unary_unary(method, **codecs))

    def unary_stream(self, method: str, **codecs: Any) -> Callable[..., Any]:
        return partial(self._download, lambda channel: channel.unary_stream(method, **codecs))

    def stream_stream(self, method: str, **codecs: Any) -> Callable[..., Any]:
        return partial(self._exchange, lambda channel: channel.stream_stream(method, **codecs))

    def stream_unary(self, method: str, **codecs: Any) -> Callable[..., Any]:
        # On the wire a single response is a stream of one.
        exchange = self.stream_stream(method, **codecs)

        def upload(requests: Iterable[Any], timeout: float | None = None) -> Any:
            (response,) = exchange(requests, timeout)
            return response

        return upload

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for channel in self._channels.values():
                channel.close()

    def _call(
        self, bind: Callable[[grpc.Channel], Any], request: Any, timeout: float | None = None
    ) -> Any:
        deadline = time.monotonic() + (DEFAULT_DEADLINE_SECONDS if timeout is None else timeout)
        pauses = iter(_RETRY_PAUSES)
        while True:
            address, channel = self._connect()
            try:
                remaining = deadline - time.monotonic()
                return bind(channel)(request, timeout=remaining, metadata=self._metadata())
            except grpc.RpcError as error:
                self._pause_or_raise(error, address, pauses)

    def _download(
        self, bind: Callable[[grpc.Channel], Any], request: Any, timeout: float | None = None
    ) -> Iterator[Any]:
        pauses: Iterator[float] = iter(_RETRY_PAUSES)
        while True:
            address, channel = self._connect()
            call = bind(channel)(request, timeout=timeout, metadata=self._metadata())
            try:
                for response in call:
                    pauses = iter(())  # A repeat would now yield responses twice.
                    yield response
                return
            except grpc.RpcError as error:
                self._pause_or_raise(error, address, pauses)
            finally:
                call.cancel()

    def _exchange(
        self,
        bind: Callable[[grpc.Channel], Any],
        requests: Iterable[Any],
        timeout: float | None = None,
    ) -> Iterator[Any]:
        started: Future[Any] = Future()
        failures: list[Exception] = []

        def guarded_requests() -> Iterator[Any]:
            # gRPC reads requests on its own thread, where it would log and swallow an exception.
            try:
                yield from requests
            except Exception as failure:
                failures.append(failure)
                started.result().cancel()

        address, channel = self._connect()
        call = bind(channel)(guarded_requests(), timeout=timeout, metadata=self._metadata())
        started.set_result(call)
        try:
            yield from call
        except grpc.RpcError as error:
            if failures:
                raise failures[0] from None
            raise translate(error, self._service, address) from None
        finally:
            call.cancel()

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        cause = request_id.get()
        return (*self._authorization, (REQUEST_ID_HEADER, cause)) if cause else self._authorization

    def _pause_or_raise(self, error: grpc.RpcError, address: str, pauses: Iterator[float]) -> None:
        pause = next(pauses, None) if is_connection_failure(error) else None
        if pause is None:
            raise translate(error, self._service, address) from error
        time.sleep(pause)

    def _connect(self) -> tuple[str, grpc.Channel]:
        self._require_open()
        address = self._locate()
        with self._lock:
            self._require_open()
            if address not in self._channels:
                self._channels[address] = self._open(address)
            return address, self._channels[address]

    def _open(self, address: str) -> grpc.Channel:
        if self._credentials is not None:
            return grpc.secure_channel(address, self._credentials, _OPTIONS)
        # A proxy from the environment would see the token in the clear.
        return grpc.insecure_channel(address, (*_OPTIONS, ("grpc.enable_http_proxy", 0)))

    def _require_open(self) -> None:
        if self._closed:
            raise Unavailable("This client has been closed. Connect again.")
