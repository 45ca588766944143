"""One gRPC server, with health and reflection, for all the services of a process."""

import importlib
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from yesbox.channel import MAX_MESSAGE_BYTES
from yesbox.errors import NotReady
from yesbox_services.runtime.access import Gate
from yesbox_services.runtime.interceptors import CallInterceptor

# A stream holds a thread for as long as it lasts. Threads are made only when needed.
_THREADS = 128
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Otherwise a second server on the same port would silently get half the calls.
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
    ("grpc.keepalive_time_ms", 60_000),
    # A balancer of connections spreads callers over new replicas only when they connect again.
    ("grpc.max_connection_age_ms", 300_000),
)


@dataclass(frozen=True)
class Listener:
    host: str = "127.0.0.1"
    # 0 takes a free one.
    port: int = 0
    # PEM files. With them, it speaks only TLS.
    certificate: Path | None = None
    key: Path | None = None


class Server:
    """`servicers` are by service name, such as "catalog". There is no server without a gate.

    Health for the empty name says that the process takes calls; for a service's full name, that
    its dependencies answer too.
    """

    def __init__(self, servicers: Mapping[str, object], gate: Gate, listener: Listener) -> None:
        self._server = grpc.server(
            ThreadPoolExecutor(_THREADS, thread_name_prefix="rpc"),
            interceptors=[CallInterceptor(gate)],
            options=_OPTIONS,
        )
        self._health = health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        self._full_names = [self._add(name, servicer) for name, servicer in servicers.items()]
        self.report_readiness(True)
        reflection.enable_server_reflection(
            [*self._full_names, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        self.address = f"{listener.host}:{self._listen(listener)}"
        self._server.start()

    def report_readiness(self, ready: bool) -> None:
        statuses = health_pb2.HealthCheckResponse
        for name in self._full_names:
            self._health.set(name, statuses.SERVING if ready else statuses.NOT_SERVING)

    def stop(self, grace_seconds: float) -> threading.Event:
        """Refuses new calls at once. The event is set when those in progress have ended."""
        self._health.enter_graceful_shutdown()
        return self._server.stop(grace_seconds)

    def _add(self, name: str, servicer: object) -> str:
        stubs = importlib.import_module(f"yesbox.v1.{name}_pb2_grpc")
        getattr(stubs, f"add_{name.title()}ServiceServicer_to_server")(servicer, self._server)
        return f"yesbox.v1.{name.title()}Service"

    def _listen(self, listener: Listener) -> int:
        address = f"{listener.host}:{listener.port}"
        try:
            if not (listener.key and listener.certificate):
                return self._server.add_insecure_port(address)
            pair = listener.key.read_bytes(), listener.certificate.read_bytes()
            return self._server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        except RuntimeError:
            other_cause = " Or the TLS key does not fit the certificate." if listener.key else ""
            raise NotReady(
                f"Port {listener.port} is taken. Choose another, or 0 for any.{other_cause}"
            ) from None
