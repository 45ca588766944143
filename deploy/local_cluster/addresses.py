"""Stands in for a container network: each HOST:PORT becomes a port of its own on loopback."""

import random
import re
import socket
from collections.abc import Collection

# Below the ports that systems give to outgoing connections, which could take one during a restart.
_PORTS = range(20000, 32000)
_OWN_HOSTS = ("0.0.0.0", "127.0.0.1")
_ADDRESS = re.compile(r"(?<![\w.-])([\w.-]+):(\d+)\b")
_handed_out: set[int] = set()


def free_port() -> int:
    while True:
        # Not the module's generator, which a test may have seeded.
        port = random.SystemRandom().choice(_PORTS)
        if port not in _handed_out and _is_free(port):
            _handed_out.add(port)
            return port


class Network:
    def __init__(self, hosts: Collection[str]) -> None:
        self.hosts = set(hosts)
        self._ports: dict[tuple[str, int], int] = {}

    def pin(self, host: str, port: int, local_port: int) -> None:
        self._ports[host, port] = local_port
        _handed_out.add(local_port)

    def port(self, host: str, port: int) -> int:
        # In one step, as containers are set up side by side.
        return self._ports.get((host, port)) or self._ports.setdefault((host, port), free_port())

    def address(self, host: str, port: int) -> str:
        return f"127.0.0.1:{self.port(host, port)}"

    def rewrite(self, text: str, seen_from: str) -> str:
        def local(match: re.Match[str]) -> str:
            host = seen_from if match[1] in _OWN_HOSTS else match[1]
            known = host == seen_from or host in self.hosts
            return self.address(host, int(match[2])) if known else match[0]

        return _ADDRESS.sub(local, text)


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True
