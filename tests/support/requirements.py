"""What a test does when a program, a model or the real data is missing."""

import os
from pathlib import Path

import pytest
from deploy.local_cluster.programs import find_program

REPOSITORY = Path(__file__).resolve().parents[2]


def require(available, reason):
    """Returns `available` if it is true. Otherwise skips, or fails where CI is set."""
    if available:
        return available
    if os.environ.get("CI"):
        pytest.fail(f"CI must not skip this test: {reason}", pytrace=False)
    pytest.skip(reason)


def require_program(*names):
    """Returns the path of the first of `names` among the tools of `.ci/run` or on PATH."""
    found = map(find_program, names)
    return require(next(filter(None, found), None), f"{names[0]} is not installed; see .ci/run")
