"""A camera's address: what FFmpeg is given, and what everybody else may see.

No message here repeats the address, since any part of a mistyped one may be a password.
"""

import os
import re
import string
from dataclasses import dataclass, field
from enum import Enum, auto
from urllib.parse import quote, unquote_to_bytes

from yesbox.errors import InvalidInput, NotAllowed

DEVICE_PREFIX = "device:"
_MAX_LENGTH = 1000
# FFmpeg cuts longer ones short, without a word.
_MAX_CREDENTIALS = 127
_HOST = re.compile(r"([\w.-]+|\[[0-9a-f:.]+\])(:(?P<port>\d{1,5}))?(?=[/?]|$)", re.ASCII | re.I)
# Many cameras take their password in the query or the path.
_SECRET_KEY = re.compile(r"[?&;/_]\w*?(pass|pwd|pas|token|key|secret|auth|sig)\w*=", re.I)
_LEFT_AS_IT_IS = string.punctuation.replace("#", "")
_HOW_TO_WRITE = "Write it as rtsp://USER:PASSWORD@HOST:PORT/PATH, or with rtsps, http or https."


class Kind(Enum):
    RTSP = auto()
    HTTP = auto()
    FILE = auto()
    DEVICE = auto()


_SCHEMES = {"rtsp": Kind.RTSP, "rtsps": Kind.RTSP, "http": Kind.HTTP, "https": Kind.HTTP}


@dataclass(frozen=True)
class Address:
    kind: Kind
    # Holds the password. Parsing it gives the same address again.
    url: str = field(repr=False)
    shown: str


def parse_address(text: str, password: str = "", *, local: bool) -> Address:
    """`local` allows this machine's files and devices. `password` is taken letter for letter."""
    text = text.strip()
    if len(text) > _MAX_LENGTH or not text.isprintable():
        raise InvalidInput(
            f"The camera's address is longer than {_MAX_LENGTH} characters, or holds a control one."
        )
    scheme, separator, rest = text.partition("://")
    if separator and scheme.lower() in _SCHEMES:
        address = _network_address(scheme.lower(), rest, password)
        if len(address.url) > _MAX_LENGTH:
            raise InvalidInput(f"Once escaped, the address is over {_MAX_LENGTH} characters long.")
        return address
    if separator and scheme.lower() != "file":
        raise InvalidInput(f"The camera's address has a protocol that is not read. {_HOW_TO_WRITE}")
    if not local:
        raise NotAllowed(f"A camera on a server cannot be a file or a device. {_HOW_TO_WRITE}")
    return _local_address(rest if separator else text)


def require_presence(address: Address) -> None:
    """Tells a mistyped URL from a file, before it is stored and shown as a file's name."""
    if address.kind is Kind.FILE and not os.path.isfile(address.url):  # noqa: PTH113 (never raises)
        raise InvalidInput(f"The camera's address is neither a file nor a URL. {_HOW_TO_WRITE}")


def _local_address(text: str) -> Address:
    is_device = text.startswith((DEVICE_PREFIX, "/dev/video", "/dev/v4l/"))
    return Address(Kind.DEVICE if is_device else Kind.FILE, text, text)


def _network_address(scheme: str, rest: str, given_password: str) -> Address:
    secret = _SECRET_KEY.search(rest)
    open_part, secret_part = (rest[: secret.end()], rest[secret.end() :]) if secret else (rest, "")
    user, password, place = _split_credentials(open_part)
    host = _HOST.match(place)
    if not host or not 0 < int(host["port"] or 1) < 65536:
        raise InvalidInput(f"The camera's address has no valid host and port. {_HOW_TO_WRITE}")
    if given_password and not user:
        raise InvalidInput("A password needs a user. Write the address as rtsp://USER@HOST/PATH.")

    credentials = name = _escaped(user)
    if given_password or password is not None:
        credentials += ":" + (quote(given_password, safe="") or _escaped(password or ""))
    if len(credentials) > _MAX_CREDENTIALS:
        raise InvalidInput(
            f"Once escaped, the user and the password are over {_MAX_CREDENTIALS} characters long."
        )
    place, secret_part = (quote(part, safe=_LEFT_AS_IT_IS) for part in (place, secret_part))
    url = f"{scheme}://{credentials}{'@' if credentials else ''}{place}{secret_part}"
    # A name that comes alone is a token.
    shown_name = f"{name}@" if name and name != credentials else ""
    return Address(
        _SCHEMES[scheme], url, f"{scheme}://{shown_name}{place}{'***' if secret else ''}"
    )


def _split_credentials(text: str) -> tuple[str, str | None, str]:
    """Up to the last `@`, as people paste passwords that hold `@`, `#` and `/` unescaped."""
    credentials, _, place = text.rpartition("@")
    user, colon, password = credentials.partition(":")
    if "/" in user:  # The `@` is in the path.
        return "", None, text
    return user, password if colon else None, place


def _escaped(text: str) -> str:
    return quote(unquote_to_bytes(text), safe="")
