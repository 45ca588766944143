"""Works on several items of a stream at once, and keeps their order."""

import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result]:
    """Reads one item more than it has threads.

    No result waits for a later item, since that item's sender may be waiting for the result.
    """
    reader, workers, stream = ThreadPoolExecutor(1), ThreadPoolExecutor(threads), iter(items)

    def begin_next() -> Future[list[Result]]:
        """Its list is empty at the end of the stream."""
        read = reader.submit(list, itertools.islice(stream, 1))
        return workers.submit(lambda: list(map(work, read.result())))

    try:
        begun = deque(begin_next() for _ in range(threads + 1))
        while results := begun.popleft().result():
            yield from results
            begun.append(begin_next())
    finally:
        for pool in (reader, workers):
            pool.shutdown(wait=False, cancel_futures=True)
