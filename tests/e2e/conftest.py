import json
import subprocess
import sys

import pytest

from yesbox_vision.virtual_world import write_street_dataset

YESBOX = [sys.executable, "-m", "yesbox"]


@pytest.fixture(scope="module", autouse=True)
def all_cores():
    """The services run as they do for users."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("OMP_NUM_THREADS", raising=False)
        yield


@pytest.fixture(scope="session")
def run_yesbox():
    def run(*words, status=0, env=None):
        command = [*YESBOX, *map(str, words)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=900, env=env)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return json.loads(result.stdout) if "--json" in words else result

    return run


@pytest.fixture(scope="session")
def street(tmp_path_factory):
    folder = tmp_path_factory.mktemp("street")
    write_street_dataset(folder, 14, seed=0)
    return folder
