"""The life of a replica of the review page. It holds no secret: each call bears a user's token."""

import logging
import socket
import threading
import time
from collections.abc import Callable

import uvicorn
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import yesbox
from yesbox.channel import REQUEST_ID_HEADER
from yesbox.errors import NotReady
from yesbox_services.runtime.cluster.operations import operations_port
from yesbox_services.runtime.cluster.settings import ReplicaSettings
from yesbox_services.runtime.logs import log_as_json, new_request
from yesbox_services.runtime.metrics import PAGE_SECONDS
from yesbox_services.runtime.process import wait_for_signal
from yesbox_services.runtime.settings import load

logger = logging.getLogger(__name__)

# Takes a token.
Connect = Callable[[str], yesbox.Client]


def serve(create_app: Callable[[Connect], ASGIApp]) -> None:
    """Runs until SIGTERM or Ctrl-C. Needs the main thread."""
    settings = load(ReplicaSettings)
    log_as_json("web", settings.log_level)
    listener = settings.listener

    def connect(token: str) -> yesbox.Client:
        return yesbox.connect(settings.peer_addresses, token=token, tls=settings.peer_tls)

    connect("").close()  # A mistyped address is refused now, and not at the first sign-in.
    config = uvicorn.Config(
        _Observed(create_app(connect)),
        ssl_certfile=listener.certificate,
        ssl_keyfile=listener.key,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        # Longer than a proxy keeps an idle connection, so that none is closed under a request.
        timeout_keep_alive=120,
        timeout_graceful_shutdown=int(settings.drain_seconds),
    )
    config.load()
    server = uvicorn.Server(config)
    with operations_port(settings) as readiness, _listen(listener.host, listener.port) as port:
        # On the main thread, uvicorn would take the signals and die of them after its drain.
        thread = threading.Thread(target=server.run, args=([port],), name="web")
        thread.start()
        with readiness.serving({}):
            wait_for_signal(
                lambda: logger.info("listening on %s", settings.listen), threading.Event()
            )
        server.should_exit = True
        thread.join()
    logger.info("stopped")


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise NotReady(f"Cannot listen on {host}:{port}: {error}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Observed:
    """Gives each request an id, and times it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def timed_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                PAGE_SECONDS.labels(message["status"]).observe(time.perf_counter() - started)
            await send(message)

        with new_request(Headers(scope=scope).get(REQUEST_ID_HEADER, "")):
            await self._app(scope, receive, timed_send)
