"""How the exception family travels over gRPC, in both directions."""

import re

import grpc

from yesbox.errors import (
    AccessDenied,
    AlreadyExists,
    InvalidInput,
    NotAllowed,
    NotFound,
    NotReady,
    Unavailable,
    YesboxError,
)

# A service adds this trailer to errors that it raised itself. That tells "the catalog cannot
# reach proposals" from "the catalog cannot be reached", which share a status code.
EXPLAINED_TRAILER = ("yesbox-explained", "1")

_CODES: dict[type[YesboxError], grpc.StatusCode] = {
    InvalidInput: grpc.StatusCode.INVALID_ARGUMENT,
    NotFound: grpc.StatusCode.NOT_FOUND,
    AlreadyExists: grpc.StatusCode.ALREADY_EXISTS,
    NotReady: grpc.StatusCode.FAILED_PRECONDITION,
    NotAllowed: grpc.StatusCode.PERMISSION_DENIED,
    AccessDenied: grpc.StatusCode.UNAUTHENTICATED,
    Unavailable: grpc.StatusCode.UNAVAILABLE,
}
_ERRORS = {code: kind for kind, code in _CODES.items()}
# How gRPC reports a proxy that has lost the service in the middle of a call.
_LOST_BEHIND_PROXY = re.compile("RST_STREAM|http2 header with status: 5|without trailers")


def status_code(error: YesboxError) -> grpc.StatusCode:
    codes = (code for kind, code in _CODES.items() if isinstance(error, kind))
    return next(codes, grpc.StatusCode.INTERNAL)


def is_connection_failure(error: grpc.RpcError) -> bool:
    # A server that stops cancels the calls that outlast its grace period.
    lost = error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
    lost = lost or bool(_LOST_BEHIND_PROXY.search(error.details() or ""))
    return lost and not _is_explained(error)


def translate(error: grpc.RpcError, service: str, address: str) -> YesboxError:
    """Turns a failed call into the exception that the caller sees."""
    code, details = error.code(), " ".join((error.details() or "").split())
    where = f"The {service} service at {address}"
    if is_connection_failure(error):
        return Unavailable(
            f"{where} cannot be reached. Check that it is running (yesbox serve), "
            "and that the address and the TLS setting are right."
        )
    if code == grpc.StatusCode.DEADLINE_EXCEEDED:
        return Unavailable(f"{where} did not answer in time. Try again.")
    if code == grpc.StatusCode.UNIMPLEMENTED:
        return YesboxError(f"{where} does not know this call. Check its address and its version.")
    if code in _ERRORS:
        return _ERRORS[code](details)
    return YesboxError(details if _is_explained(error) else f"{where} failed: {details}")


def _is_explained(error: grpc.RpcError) -> bool:
    return any(tuple(entry) == EXPLAINED_TRAILER for entry in error.trailing_metadata() or ())  # type: ignore[arg-type]
