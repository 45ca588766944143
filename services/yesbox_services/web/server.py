"""Serves the review page on loopback."""

import os
import secrets
import socket
from collections.abc import Callable

import uvicorn

from yesbox import Client, InvalidInput, Project
from yesbox_services.web.app import review_app
from yesbox_services.web.guard import LinkGuard

_HOST = "127.0.0.1"


class ReviewServer:
    """Listens from the moment that it is made, and answers once `run` is called."""

    def __init__(self, client: Client, project: Project, *, port: int = 0) -> None:
        self._socket = _listen(port)
        port, secret = self._socket.getsockname()[1], secrets.token_urlsafe(32)
        self.url = f"http://{_HOST}:{port}/?key={secret}"
        config = uvicorn.Config(
            LinkGuard(review_app(), client, project, secret, port),
            log_config=None,
            # The first request's address holds the secret.
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            # Longer than the page's polling, so that its connections are not closed under it.
            timeout_keep_alive=30,
            timeout_graceful_shutdown=3,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Blocks until `stop`. On the main thread Ctrl-C ends it too, and is raised afterwards."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def serve_review(
    client: Client, project_name: str, *, port: int = 0, on_ready: Callable[[str], None]
) -> None:
    """Passes `on_ready` the address to open, which carries the secret, and serves until Ctrl-C."""
    server = ReviewServer(client, client.get_project(project_name), port=port)
    on_ready(server.url)
    server.run()


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InvalidInput(f"There is no port {port}; they run up to 65535.")
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InvalidInput(f"Cannot listen on port {port}: {reason}. Choose another.") from error
    # asyncio sets this only on sockets of its own; without it each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
