"""Finds the programs that deploy/install-servers.sh installs, or else the machine's own."""

import os
import shutil
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
TOOLS = REPOSITORY / ".tools"


class MissingProgram(Exception):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is not installed; see deploy/install-servers.sh")


def find_program(name: str) -> str | None:
    folders = [*map(str, sorted(TOOLS.glob("*/bin"))), os.environ.get("PATH", "")]
    return shutil.which(name, path=os.pathsep.join(folders))


def program(name: str) -> str:
    if path := find_program(name):
        return path
    raise MissingProgram(name)
