"""Typed stubs for every service, as used by the SDK and by services that call each other."""

import ipaddress
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Self, cast

import grpc

from yesbox.channel import ServiceChannel
from yesbox.errors import InvalidInput
from yesbox.supervisor import Supervisor
from yesbox.v1.cameras_pb2_grpc import CamerasServiceStub
from yesbox.v1.catalog_pb2_grpc import CatalogServiceStub
from yesbox.v1.detection_pb2_grpc import DetectionServiceStub
from yesbox.v1.oracle_pb2_grpc import OracleServiceStub
from yesbox.v1.proposals_pb2_grpc import ProposalsServiceStub
from yesbox.v1.training_pb2_grpc import TrainingServiceStub
from yesbox.workspace import SERVICE_NAMES, Workspace


class Stubs:
    """Generated stubs whose calls take `(request, timeout=None)` and raise only `YesboxError`.

    A call that streams its responses returns a generator: it starts at the first `next`, and
    closing it cancels the call. Safe to share between threads.
    """

    def __init__(self, open_channel: Callable[[str], ServiceChannel]) -> None:
        self._resources = ExitStack()

        def channel(service: str) -> grpc.Channel:
            opened = open_channel(service)
            self._resources.callback(opened.close)
            return cast(grpc.Channel, opened)

        self.catalog = CatalogServiceStub(channel("catalog"))
        self.proposals = ProposalsServiceStub(channel("proposals"))
        self.detection = DetectionServiceStub(channel("detection"))
        self.oracle = OracleServiceStub(channel("oracle"))
        self.training = TrainingServiceStub(channel("training"))
        self.cameras = CamerasServiceStub(channel("cameras"))

    @classmethod
    def connect(
        cls,
        address: str | Mapping[str, str],
        *,
        token: str | None = None,
        tls: bool | str | os.PathLike[str] | None = None,
    ) -> Self:
        """Reaches a server at one `host:port`, or at one for each service name.

        `tls` is on, off, or the PEM file of a private authority. By default it is on for every
        address but loopback, so that a token does not cross a network in the clear.
        """
        addresses = _address_by_service(address)
        if token and not (token.isascii() and token.isprintable()):
            raise InvalidInput("The token holds a line break or another character that none has.")

        def locate(service: str) -> str:
            if service not in addresses:
                raise InvalidInput(f"No address was given for the {service} service.")
            return addresses[service]

        def open_channel(service: str) -> ServiceChannel:
            credentials = _credentials(addresses[service], tls) if service in addresses else None
            return ServiceChannel(service, partial(locate, service), token, credentials)

        return cls(open_channel)

    @classmethod
    def local(
        cls, workspace: str | os.PathLike[str], *, services: Iterable[str] = SERVICE_NAMES
    ) -> Self:
        """Attaches to a workspace, and keeps `services` running until `close`."""
        folder = Workspace(workspace)
        supervisor = Supervisor(folder, services)
        stubs = cls._of_workspace(folder, supervisor.locate)
        stubs._resources.callback(supervisor.close)
        return stubs

    @classmethod
    def peers(cls, workspace: Workspace, *, patience: float = 15.0) -> Self:
        """Reaches what runs in a workspace, starting nothing and keeping nothing alive.

        A call waits `patience` seconds for a service that is not running to appear.
        """
        return cls._of_workspace(workspace, partial(workspace.locate, patience=patience))

    @classmethod
    def _of_workspace(cls, workspace: Workspace, locate: Callable[[str], str]) -> Self:
        return cls(lambda name: ServiceChannel(name, partial(locate, name), workspace.token, None))

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _address_by_service(address: str | Mapping[str, str]) -> Mapping[str, str]:
    addresses = dict.fromkeys(SERVICE_NAMES, address) if isinstance(address, str) else dict(address)
    for service, target in addresses.items():
        if service not in SERVICE_NAMES:
            raise InvalidInput(f"There is no service {service!r}. Use {', '.join(SERVICE_NAMES)}.")
        host, _, port = target.rpartition(":")
        if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
            raise InvalidInput(f"{target!r} is not a server address. Write it as HOST:PORT.")
    return addresses


def _credentials(
    address: str, tls: bool | str | os.PathLike[str] | None
) -> grpc.ChannelCredentials | None:
    if tls is None:
        tls = not _is_loopback(address)
    if isinstance(tls, bool):
        return grpc.ssl_channel_credentials() if tls else None
    try:
        return grpc.ssl_channel_credentials(Path(tls).read_bytes())
    except OSError as error:
        raise InvalidInput(f"Cannot read the certificate {tls}: {error.strerror}.") from error


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
