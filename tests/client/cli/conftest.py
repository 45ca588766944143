import pytest
from tests.support.scripted_server import pets, project, server  # noqa: F401
from typer.testing import CliRunner

from yesbox.cli import app


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    """Runs a command in an empty folder. An exception that would be a traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0, **variables):
        words = list(map(str, words))
        result = CliRunner().invoke(app, words, env=variables, catch_exceptions=False)
        assert result.exit_code == status, result.output
        if status == 1:
            assert result.stdout == ""
            assert result.stderr.splitlines()[-1].startswith("Error: ")
        return result

    return run


@pytest.fixture
def yesbox(invoke, server):  # noqa: F811
    """As `invoke`, on the scripted server."""

    def run(*words, **more):
        return invoke(*words, YESBOX_SERVER=server.address, YESBOX_TOKEN=server.token, **more)

    return run
