import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

_NO_REAL_DATA = "set YESBOX_TEST_DATA to the folder of labelled sets"


def pytest_configure():
    # A developer's own server or workspace must never be the target of a test.
    for name in ("SERVER", "WORKSPACE", "PROJECT", "TOKEN", "PORT", "CA_FILE"):
        os.environ.pop(f"YESBOX_{name}", None)
    if "PYTEST_XDIST_WORKER" in os.environ:
        # The workers fill the cores already, and idle threads of torch and ONNX Runtime spin.
        os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not os.environ.get("YESBOX_TEST_DATA"):
        pytest.skip(_NO_REAL_DATA)


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds pennfudan, chess and the other labelled sets."""
    if not os.environ.get("YESBOX_TEST_DATA"):
        pytest.skip(_NO_REAL_DATA)
    return Path(os.environ["YESBOX_TEST_DATA"])


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """A `LocalCluster` with nothing started. See tests/support/servers.py."""
    from tests.support.servers import local_cluster

    with local_cluster(tmp_path_factory.mktemp("cluster-logs")) as cluster:
        yield cluster


@pytest.fixture
def start_services(tmp_path):
    """`start_services("catalog", proposals=stand_in)` returns `RunningServices`.

    All calls in a test share one workspace, so `stop()` and another call make a restart.
    """
    from tests.support.services import RunningServices

    started = []

    def start(*names, **options):
        started.append(RunningServices(tmp_path / "workspace", *names, **options))
        return started[-1]

    yield start
    for services in reversed(started):
        services.stop()
