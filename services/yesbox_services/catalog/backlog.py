"""The queue between an upload's reader and its writer."""

import threading
from collections import deque
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Backlog(Generic[Item]):
    """Bounded in items and in bytes, and emptied in batches."""

    def __init__(self, max_items: int, max_bytes: int, linger_seconds: float) -> None:
        self._max_items = max_items
        self._max_bytes = max_bytes
        self._linger_seconds = linger_seconds
        self._items: deque[Item] = deque()
        self._bytes = 0
        self._closed = False
        self._changed = threading.Condition()

    def put(self, item: Item, size: int) -> bool:
        """Adds an item, then waits until there is room for more. False once closed."""
        with self._changed:
            self._items.append(item)
            self._bytes += size
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._closed or not self._is_full())
            return not self._closed

    def take_batch(self) -> list[Item]:
        """Waits for an item, and briefly for more. Empty once closed and drained."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._items)
            self._changed.wait_for(lambda: self._closed or self._is_full(), self._linger_seconds)
            batch = list(self._items)
            self._items.clear()
            self._bytes = 0
            self._changed.notify_all()
            return batch

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _is_full(self) -> bool:
        return len(self._items) >= self._max_items or self._bytes >= self._max_bytes
