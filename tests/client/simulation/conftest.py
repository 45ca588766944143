import pytest
from tests.support.scripted_server import pets, project, server  # noqa: F401


@pytest.fixture
def no_plots(monkeypatch):
    """They take most of a short run's time."""
    monkeypatch.setattr("yesbox.simulation.report_page._plot", lambda title, draw: "")
