"""Results go to standard output; warnings and progress go to standard error.

Names come from users' files, so text is never read as markup and cannot steer the terminal.
"""

import json
import sys
import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

# Takes a few words on the step, and how much of it is done out of how much, if that is known.
Bar = Callable[[str, float, float | None], None]

_LOG_SECONDS = 30.0


def _plain(text: object) -> str:
    return "".join(
        ascii(letter)[1:-1] if unicodedata.category(letter) in ("Cc", "Cs") else letter
        for letter in str(text)
    )


def say(line: str = "") -> None:
    # A Windows pipe or a C locale cannot encode every file name.
    encoding = sys.stdout.encoding or "utf-8"
    print(_plain(line).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def warn(line: str) -> None:
    print(_plain(line), file=sys.stderr, flush=True)


def warn_refused(refused: Mapping[str, str]) -> None:
    for name, cause in refused.items():
        warn(f"Refused {name}: {cause}")


def warn_notes(notes: Iterable[str]) -> None:
    for note in notes:
        warn(f"Note: {note}")


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, default=datetime.isoformat))


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith(("x", "s")) else "s"
    return f"{count:,} {noun}{ending}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Lines are never wrapped or cut, so that they can be searched and piped."""
    from rich.cells import cell_len, set_cell_size

    lines = [[_plain(cell) for cell in row] for row in (header, *rows) if row]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(map(set_cell_size, line, widths)).rstrip())


@contextmanager
def progress_bar(first_step: str) -> Iterator[Bar]:
    """A bar that leaves no trace. Where there is no terminal, a line every half minute."""
    if not sys.stderr.isatty():
        yield _occasional_lines()
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[count]}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True, markup=False, highlight=False, emoji=False),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(first_step, total=None, count="")

        def update(step: str, done: float, total: float | None) -> None:
            # Rich stops the clock of a bar that has once been full, but more steps may follow.
            share = min(done / total, 0.999) if total else 0
            count = _count(done, total)
            bar.update(task, description=_plain(step), completed=share, total=1, count=count)

        yield update


def _count(done: float, total: float | None) -> str:
    return f"{done:,.0f}/{total:,.0f}" if total else ""


def _occasional_lines() -> Bar:
    last = time.monotonic()

    def update(step: str, done: float, total: float | None) -> None:
        nonlocal last
        if time.monotonic() - last >= _LOG_SECONDS:
            last = time.monotonic()
            warn(f"{step} {_count(done, total)}".rstrip())

    return update
