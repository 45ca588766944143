"""Tells users why background work stopped."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from yesbox.errors import NotFound, NotReady, YesboxError
from yesbox.v1.events_pb2 import WorkFailed
from yesbox_services.runtime.outbox import emit
from yesbox_services.runtime.peers import get_project
from yesbox_services.runtime.service import Context
from yesbox_vision.model_cache import ModelUnavailable


@contextmanager
def needing_models() -> Iterator[None]:
    try:
        yield
    except ModelUnavailable as error:
        raise NotReady(str(error)) from error


def one_line(error: Exception, work: str) -> str:
    if isinstance(error, YesboxError):
        return str(error)
    cause = f"{type(error).__name__}: {error}".splitlines()[0][:200]
    return f"{work} failed ({cause}). The service's log has the details."


def failure_reporter(context: Context, work: str) -> Callable[[Any, Exception], None]:
    """An `on_failure` hook that lets the oracle know, so that the loop does not wait for ever."""

    def report(event: Any, error: Exception) -> None:
        failed = WorkFailed(project_id=event.project_id, problem=one_line(error, work))
        with context.database.write() as connection:
            emit(connection, failed)

    return report


def sweep_if_deleted(context: Context, project_id: str) -> bool:
    """Frees what work in progress stored after the catalog had cleaned up."""
    try:
        get_project(context.stubs, project_id)
    except NotFound:
        context.objects.delete_prefix(f"{project_id}/")
        return True
    return False


def project_work(context: Context, handle: Callable[[Any], None]) -> Callable[[Any], None]:
    """An event handler whose project may be deleted at any moment."""

    def guarded(event: Any) -> None:
        try:
            with needing_models():
                handle(event)
        except NotFound:
            if not sweep_if_deleted(context, event.project_id):
                raise
        else:
            sweep_if_deleted(context, event.project_id)

    return guarded
