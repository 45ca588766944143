import pytest


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """Threads draw their dropout in any order, and some of these tests compare bit for bit."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
