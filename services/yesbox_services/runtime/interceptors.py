"""What happens around every call: it is admitted, timed and logged, and errors become statuses."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NoReturn

import grpc

from yesbox.channel import REQUEST_ID_HEADER
from yesbox.errors import Unavailable, YesboxError
from yesbox.status_codes import EXPLAINED_TRAILER, status_code
from yesbox_services.runtime.access import OPEN_METHODS, ROOT, Caller, Gate, current_caller
from yesbox_services.runtime.logs import new_request
from yesbox_services.runtime.metrics import CALL_SECONDS

logger = logging.getLogger(__name__)

# Details travel in a header, and gRPC replaces one of over 8 kB with an error of its own.
_MAX_DETAILS_BYTES = 2000
# How often a stream's token is looked at again.
RECHECK_SECONDS = 5.0

_Behaviour = Callable[[Any, grpc.ServicerContext], Any]


class CallInterceptor(grpc.ServerInterceptor):
    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Any], call: grpc.HandlerCallDetails
    ) -> Any:
        """Runs on the server's only polling thread, so all that may wait is left to the handler."""
        handler = continuation(call)
        if handler is None or call.method in OPEN_METHODS:
            return handler
        guarded = _GuardedCall(self._gate, call, handler.request_streaming)
        if not self._gate.could_know(guarded.secret):
            return grpc.stream_unary_rpc_method_handler(guarded.refuse)
        kind = "_".join(
            "stream" if streaming else "unary"
            for streaming in (handler.request_streaming, handler.response_streaming)
        )
        run = guarded.stream if handler.response_streaming else guarded.answer
        return getattr(grpc, f"{kind}_rpc_method_handler")(
            partial(run, getattr(handler, kind)),
            handler.request_deserializer,
            handler.response_serializer,
        )


class _GuardedCall:
    def __init__(self, gate: Gate, call: grpc.HandlerCallDetails, streams_requests: bool) -> None:
        headers = dict(call.invocation_metadata)
        self.secret = str(headers.get("authorization", "")).removeprefix("Bearer ")
        self._request_id = str(headers.get(REQUEST_ID_HEADER, ""))
        self._gate = gate
        self._method = call.method.rpartition("/")[2]
        self._streams_requests = streams_requests
        self._recheck_at = time.monotonic() + RECHECK_SECONDS

    def answer(self, behaviour: _Behaviour, request: Any, context: grpc.ServicerContext) -> Any:
        with self._serving(context) as caller:
            return behaviour(self._admitted(caller, request), context)

    def stream(
        self, behaviour: _Behaviour, request: Any, context: grpc.ServicerContext
    ) -> Iterator[Any]:
        with self._serving(context) as caller:
            for response in behaviour(self._admitted(caller, request), context):
                self._refuse_if_revoked()
                yield response

    def refuse(self, _unread: Any, context: grpc.ServicerContext) -> None:
        with self._serving(context):
            raise AssertionError("the gate let in a token that it could not know")

    def _admitted(self, caller: Caller, request: Any) -> Any:
        if self._streams_requests:
            return self._admitted_stream(caller, request)
        caller.admit(self._method, request)
        return request

    def _admitted_stream(self, caller: Caller, requests: Iterator[Any]) -> Iterator[Any]:
        for number, request in enumerate(requests):
            # Only the first request of a stream needs to name the project.
            project_id = getattr(request, "project_id", "")
            if number == 0 or project_id:
                caller.admit(self._method, request)
            self._refuse_if_revoked()
            yield request

    def _refuse_if_revoked(self) -> None:
        """A stream may last for days. One that has begun outlasts a restart of the catalog."""
        if time.monotonic() >= self._recheck_at:
            with suppress(Unavailable):
                self._gate.identify(self.secret)
            self._recheck_at = time.monotonic() + RECHECK_SECONDS

    @contextmanager
    def _serving(self, context: grpc.ServicerContext) -> Iterator[Caller]:
        """gRPC gives each call context variables of its own."""
        started, caller, code = time.perf_counter(), None, grpc.StatusCode.CANCELLED
        with new_request(self._request_id):
            try:
                caller = self._gate.identify(self.secret)
                current_caller.set(caller)
                yield caller
                code = grpc.StatusCode.OK
            except Exception as error:
                explained = self._explained(error)
                code = status_code(explained)
                _abort(context, code, str(explained))
            finally:
                self._record(caller, code, time.perf_counter() - started)

    def _record(self, caller: Caller | None, code: grpc.StatusCode, seconds: float) -> None:
        CALL_SECONDS.labels(self._method, code.name).observe(seconds)
        fields = {
            "method": self._method,
            "code": code.name,
            "caller": caller and caller.name,
            "seconds": round(seconds, 4),
        }
        level = logging.DEBUG if caller is ROOT else logging.INFO
        logger.log(level, "%s %s", self._method, code.name, extra={"fields": fields})

    def _explained(self, error: Exception) -> YesboxError:
        if isinstance(error, YesboxError):
            return error
        if isinstance(error, grpc.RpcError):  # From the request stream; our stubs never raise it.
            return YesboxError("The caller went away.")
        logger.error("%s failed", self._method, exc_info=error)
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        return YesboxError(f"{self._method} failed with {cause}. The log has more.")


def _abort(context: grpc.ServicerContext, code: grpc.StatusCode, message: str) -> NoReturn:
    context.set_trailing_metadata((EXPLAINED_TRAILER,))
    details = message.encode(errors="replace")[:_MAX_DETAILS_BYTES].decode(errors="ignore")
    context.abort(code, details)
