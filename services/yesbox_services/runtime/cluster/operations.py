"""A replica's port for its operators: /healthz and /readyz are open, /metrics needs its token."""

import hmac
import json
import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from yesbox.errors import NotReady
from yesbox_services.runtime.cluster.settings import ReplicaSettings, host_and_port

logger = logging.getLogger(__name__)

# By the name of a dependency. One that raises has failed.
Checks = Mapping[str, Callable[[], object]]
_CHECK_SECONDS = 3.0


class Readiness:
    """Checks in the background, so that a probe is answered at once when a dependency hangs."""

    def __init__(self) -> None:
        self._states = {"serving": False}
        self._lock = threading.Lock()
        self._on_change: Callable[[bool], None] = lambda ready: None

    def states(self) -> dict[str, bool]:
        with self._lock:
            return dict(self._states)

    @contextmanager
    def serving(
        self, checks: Checks, on_change: Callable[[bool], None] = lambda ready: None
    ) -> Iterator[None]:
        ended = threading.Event()
        self._on_change = on_change
        for name, check in checks.items():
            self._note(name, False)
            arguments = name, check, ended
            threading.Thread(target=self._watch, args=arguments, name=name, daemon=True).start()
        self._note("serving", True)
        try:
            yield
        finally:
            ended.set()
            self._note("serving", False)

    def _watch(self, name: str, check: Callable[[], object], ended: threading.Event) -> None:
        failing = False
        while not ended.is_set():
            try:
                check()
                if failing:
                    logger.info("%s is back", name)
                failing = False
            except Exception as error:
                if not failing:
                    logger.warning("%s failed its check: %s", name, error)
                failing = True
            self._note(name, not failing)
            ended.wait(_CHECK_SECONDS)

    def _note(self, name: str, well: bool) -> None:
        with self._lock:
            self._states[name] = well
            self._on_change(all(self._states.values()))


@contextmanager
def operations_port(settings: ReplicaSettings) -> Iterator[Readiness]:
    """Alive from the start, and ready only inside `Readiness.serving`."""
    readiness = Readiness()

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def handle(self) -> None:
            with suppress(ConnectionError):  # A probe that has given up waiting.
                super().handle()

        def do_GET(self) -> None:
            shown = self.headers.get("Authorization", "")
            status, kind, body = _answer(self.path, shown, settings, readiness)
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            """Probes come every few seconds."""

    try:
        server = ThreadingHTTPServer(host_and_port(settings.operations_listen), Handler)
    except OSError as error:
        raise NotReady(f"Cannot listen on {settings.operations_listen}: {error}.") from None
    with server:
        threading.Thread(target=server.serve_forever, name="operations", daemon=True).start()
        try:
            yield readiness
        finally:
            server.shutdown()


def _answer(
    path: str, authorization: str, settings: ReplicaSettings, readiness: Readiness
) -> tuple[HTTPStatus, str, bytes]:
    if path == "/healthz":
        return HTTPStatus.OK, "text/plain", b"alive\n"
    if path == "/readyz":
        states = readiness.states()
        status = HTTPStatus.OK if all(states.values()) else HTTPStatus.SERVICE_UNAVAILABLE
        return status, "application/json", json.dumps(states).encode()
    token = settings.metrics_token
    expected = f"Bearer {token.get_secret_value()}" if token else ""
    if not (expected and hmac.compare_digest(authorization.encode(), expected.encode())):
        return HTTPStatus.UNAUTHORIZED, "text/plain", b"Show YESBOX_METRICS_TOKEN as a bearer.\n"
    if path == "/metrics":
        return HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest()
    return HTTPStatus.NOT_FOUND, "text/plain", b"There is /healthz, /readyz and /metrics.\n"
