"""What the benchmarks share."""

import json
import os
import platform
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psutil

COMMAND = (sys.executable, "-m", "yesbox")

Result = TypeVar("Result")


class Figure(NamedTuple):
    work: str
    measured: str
    target: str
    met: bool


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def run_command(*arguments: object) -> float:
    """Returns the seconds that `yesbox` took."""
    command = [*COMMAND, *map(str, arguments)]
    return timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))[1]


def simulate(truth: Path, out: Path, *options: str) -> dict[str, Any]:
    """Runs the command as a user would, unless `out` holds its report already."""
    if not (out / "report.json").exists():
        if out.exists():
            sys.exit(f"{out} holds an unfinished run, whose time would mislead. Delete it.")
        run_command("simulate", truth, "--out", out, *options)
    return dict(json.loads((out / "report.json").read_bytes()))


@contextmanager
def watching_memory() -> Iterator[list[float]]:
    """Samples the resident gigabytes of all the processes that this one has started."""
    samples: list[float] = []
    done = threading.Event()

    def sample() -> None:
        while not done.wait(0.5):
            with suppress(psutil.NoSuchProcess):
                children = psutil.Process().children(recursive=True)
                samples.append(sum(child.memory_info().rss for child in children) / 1e9)

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


def describe_machine() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        details = Path("/proc/cpuinfo").read_text()
        features = dict.fromkeys(re.findall(r"\b(avx2|avx512f|\w*vnni|\w*bf16)\b", details))
        processor = " ".join([re.findall(r"model name\s*: (.*)", details)[0], *features])
    names = ("torch", "transformers", packages_distributions()["onnxruntime"][0])
    libraries = ", ".join(f"{name} {version(name)}" for name in names)
    return f"{os.cpu_count()} cores, {processor}, {platform.system()}, {libraries}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
