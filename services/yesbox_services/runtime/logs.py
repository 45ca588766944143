"""Request ids, and a cluster's log format: one JSON object a line."""

import json
import logging
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from yesbox.channel import request_id

_REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)


@contextmanager
def new_request(given_id: str = "") -> Iterator[None]:
    """Marks what is logged and called inside with the caller's id, or else with a fresh one."""
    request_id.set(given_id if _REQUEST_ID.fullmatch(given_id) else secrets.token_hex(8))
    try:
        yield
    finally:
        # Not `reset`: the generator of a cancelled stream may be closed in another context.
        request_id.set("")


def set_level(level: str) -> None:
    """Libraries stay at warnings. Below that, some of them log what they send."""
    for package in ("yesbox_services", "yesbox_vision"):
        logging.getLogger(package).setLevel(level.upper())


def log_as_json(service: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(service))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    set_level(level)
    # While a server is away these report every attempt to connect; readiness says it once.
    for name in ("kafka.net", "kafka.cluster", "urllib3.connectionpool"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


class _JsonFormatter(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
            "exception": record.exc_info and self.formatException(record.exc_info),
        }
        return json.dumps({key: value for key, value in entry.items() if value not in ("", None)})
