"""What the benchmarks share."""

import json
import os
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any


def simulate(truth: Path, out: Path, *options: str) -> dict[str, Any]:
    """Runs the command as a user would, unless `out` holds its report already."""
    if not (out / "report.json").exists():
        if out.exists():
            sys.exit(f"{out} holds an unfinished run, whose time would mislead. Delete it.")
        command = [sys.executable, "-m", "yesbox", "simulate", str(truth), "--out", str(out)]
        subprocess.run([*command, *options], check=True, stdout=subprocess.DEVNULL)
    return dict(json.loads((out / "report.json").read_bytes()))


def describe_machine() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("torch", "onnx"))
    return f"{os.cpu_count()} cores, {platform.machine()}, {platform.system()}, {libraries}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
