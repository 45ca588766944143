"""Page sizes and tokens for list calls. A token holds the sort key of the last row sent."""

import base64
import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from yesbox.errors import InvalidInput

Item = TypeVar("Item")


def page_size(requested: int, *, default: int = 500, maximum: int = 2000) -> int:
    if requested < 0:
        raise InvalidInput(f"page_size must not be negative, but is {requested}.")
    return min(requested or default, maximum)


def encode_token(*values: int | str) -> str:
    return base64.urlsafe_b64encode(json.dumps(values).encode()).decode()


def decode_token(token: str, *first_page: int | str) -> tuple[Any, ...]:
    """Returns the token's values, or `first_page` for an empty one. Their types must agree."""
    if not token:
        return first_page
    try:
        values = tuple(json.loads(base64.urlsafe_b64decode(token)))
    except (ValueError, TypeError, RecursionError):
        values = ()
    if list(map(type, values)) != list(map(type, first_page)) or any(
        isinstance(value, int) and abs(value) >= 2**63 for value in values
    ):
        raise InvalidInput("The page token is not one that this call gave out.")
    return values


def split_page(
    rows: Sequence[Item], size: int, key: Callable[[Item], Sequence[int | str]]
) -> tuple[Sequence[Item], str]:
    """Takes rows fetched with a limit of `size + 1`; returns the page and the next token."""
    if len(rows) <= size:
        return rows, ""
    return rows[:size], encode_token(*key(rows[size - 1]))
