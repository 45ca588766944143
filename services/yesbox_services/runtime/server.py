"""One gRPC server, with health and reflection, for all the services of a process."""

import importlib
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from yesbox.channel import MAX_MESSAGE_BYTES
from yesbox.errors import NotReady
from yesbox_services.runtime.interceptors import ErrorInterceptor, TokenInterceptor

# A stream holds a thread for as long as it lasts. Threads are made only when needed.
_THREADS = 128
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Otherwise a second server on the same port would silently get half the calls.
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
    ("grpc.keepalive_time_ms", 60_000),
)


class Server:
    """Listens on loopback. `servicers` are by service name, such as "catalog"."""

    def __init__(self, servicers: Mapping[str, object], token: str, port: int = 0) -> None:
        self._server = grpc.server(
            ThreadPoolExecutor(_THREADS, thread_name_prefix="rpc"),
            interceptors=[TokenInterceptor(token), ErrorInterceptor()],
            options=_OPTIONS,
        )
        self._health = health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        full_names = [self._add(name, servicer) for name, servicer in servicers.items()]
        reflection.enable_server_reflection(
            [*full_names, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        try:
            self.address = f"127.0.0.1:{self._server.add_insecure_port(f'127.0.0.1:{port}')}"
        except RuntimeError:
            raise NotReady(f"Port {port} is taken. Choose another, or 0 for any.") from None
        self._server.start()

    def stop(self, grace_seconds: float) -> threading.Event:
        """Refuses new calls at once. The event is set when those in progress have ended."""
        self._health.enter_graceful_shutdown()
        return self._server.stop(grace_seconds)

    def _add(self, name: str, servicer: object) -> str:
        stubs = importlib.import_module(f"yesbox.v1.{name}_pb2_grpc")
        getattr(stubs, f"add_{name.title()}ServiceServicer_to_server")(servicer, self._server)
        full_name = f"yesbox.v1.{name.title()}Service"
        self._health.set(full_name, health_pb2.HealthCheckResponse.SERVING)
        return full_name
