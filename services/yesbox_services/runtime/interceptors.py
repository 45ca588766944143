"""What happens around every call: the token is checked, and exceptions become status codes."""

import hmac
import logging
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import grpc

from yesbox.errors import AccessDenied, YesboxError
from yesbox.status_codes import EXPLAINED_TRAILER, status_code

logger = logging.getLogger(__name__)

_OPEN_METHODS = ("/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch")
# Details travel in a header, and gRPC replaces one of over 8 kB with an error of its own.
_MAX_DETAILS_BYTES = 2000

_Behaviour = Callable[[Any, grpc.ServicerContext], Any]


class TokenInterceptor(grpc.ServerInterceptor):
    """Refuses every call without the token, but for the methods listed as open."""

    def __init__(self, token: str) -> None:
        self._expected = f"Bearer {token}".encode()

    def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Any], call: grpc.HandlerCallDetails
    ) -> Any:
        presented = dict(call.invocation_metadata).get("authorization", "")
        if call.method in _OPEN_METHODS or hmac.compare_digest(
            str(presented).encode(), self._expected
        ):
            return continuation(call)
        return grpc.stream_stream_rpc_method_handler(_refuse)


class ErrorInterceptor(grpc.ServerInterceptor):
    def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Any], call: grpc.HandlerCallDetails
    ) -> Any:
        handler = continuation(call)
        if handler is None or not call.method.startswith("/yesbox."):
            return handler
        kind = "_".join(
            "stream" if streaming else "unary"
            for streaming in (handler.request_streaming, handler.response_streaming)
        )
        guard = _guard_stream if handler.response_streaming else _guard_unary
        return getattr(grpc, f"{kind}_rpc_method_handler")(
            guard(getattr(handler, kind), call.method),
            handler.request_deserializer,
            handler.response_serializer,
        )


def _guard_unary(behaviour: _Behaviour, method: str) -> _Behaviour:
    def guarded(request: Any, context: grpc.ServicerContext) -> Any:
        try:
            return behaviour(request, context)
        except Exception as error:
            _abort(context, _explained(error, method))

    return guarded


def _guard_stream(behaviour: _Behaviour, method: str) -> _Behaviour:
    def guarded(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
        try:
            yield from behaviour(request, context)
        except Exception as error:
            _abort(context, _explained(error, method))

    return guarded


def _explained(error: Exception, method: str) -> YesboxError:
    if isinstance(error, YesboxError):
        return error
    if isinstance(error, grpc.RpcError):  # From the request stream; our stubs never raise it.
        return YesboxError("The caller went away.")
    logger.error("%s failed", method, exc_info=error)
    cause = f"{type(error).__name__}: {error}".splitlines()[0]
    return YesboxError(f"{method.rpartition('/')[2]} failed with {cause}. The log has more.")


def _refuse(_requests: Any, context: grpc.ServicerContext) -> NoReturn:
    _abort(context, AccessDenied("The token is missing or wrong. Set it with YESBOX_TOKEN."))


def _abort(context: grpc.ServicerContext, error: YesboxError) -> NoReturn:
    context.set_trailing_metadata((EXPLAINED_TRAILER,))
    details = str(error).encode(errors="replace")[:_MAX_DETAILS_BYTES].decode(errors="ignore")
    context.abort(status_code(error), details)
