"""Embedded mode, with real processes."""

import importlib.util
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from tests.support.services import wait_until
from tests.support.uploads import create_project

from yesbox import supervisor
from yesbox.errors import InvalidInput, NotReady, Unavailable
from yesbox.transport import Stubs
from yesbox.v1.catalog_pb2 import ListProjectsRequest
from yesbox.workspace import SERVICE_NAMES, Workspace

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs modes, signals or sessions")


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "my workspace")


def attach(workspace):
    return Stubs.local(workspace.root, services=["catalog"])


def project_names(stubs):
    return [each.name for each in stubs.catalog.ListProjects(ListProjectsRequest()).projects]


@posix_only
def test_the_token_is_private_stable_and_the_workspaces_own(workspace, tmp_path):
    assert (workspace.root / "token").stat().st_mode & 0o777 == 0o600
    assert Workspace(workspace.root).token == workspace.token != Workspace(tmp_path / "b").token


def test_a_file_is_not_a_workspace(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InvalidInput, match="--workspace"):
        Workspace(tmp_path / "file")


def test_a_stale_address_is_never_given_out_even_while_others_test_the_lock(workspace):
    claim = workspace.claim("catalog")
    claim.publish("127.0.0.1:1")
    assert workspace.claim("catalog") is None
    assert workspace.locate("catalog", patience=0) == "127.0.0.1:1"
    claim.release()

    def look(_):
        own = Workspace(workspace.root)
        return {own.presence("catalog") for _ in range(100)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(look, range(4))) == [{None}] * 4
    with pytest.raises(Unavailable, match="yesbox serve catalog"):
        workspace.locate("catalog", patience=0)
    claim = workspace.claim("catalog")
    assert workspace.presence("catalog").address is None


def test_clients_share_a_service_that_is_restarted_and_leaves_with_the_last(workspace):
    with attach(workspace) as second:
        with attach(workspace) as first:
            create_project(first, "yard")
            assert project_names(second) == ["yard"]
        killed = workspace.presence("catalog").pid
        psutil.Process(killed).kill()

        assert project_names(second) == ["yard"]
        pid = workspace.presence("catalog").pid
        assert pid != killed
    assert workspace.presence("catalog") is None
    assert not psutil.pid_exists(pid)


def test_services_leave_when_their_client_is_killed(workspace):
    script = (
        "import sys; from yesbox.transport import Stubs;"
        "stubs = Stubs.local(sys.argv[1], services=['catalog']); input()"
    )
    command = [sys.executable, "-c", script, workspace.root]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as client:
        try:
            workspace.locate("catalog", patience=30)
        finally:
            client.kill()
    wait_until(lambda: workspace.presence("catalog") is None)


@posix_only
def test_three_processes_start_apart_from_the_terminal_and_need_not_be_waited_for(workspace):
    with Stubs.local(workspace.root):
        wait_until(lambda: all(map(workspace.presence, SERVICE_NAMES)))
        pids = {name: workspace.presence(name).pid for name in SERVICE_NAMES}
        assert pids["catalog"] == pids["oracle"] != pids["detection"] == pids["proposals"]
        assert pids["cameras"] == pids["detection"]
        assert [os.getsid(pid) for pid in pids.values()] == list(pids.values())
        niceness = [psutil.Process(pid).nice() for pid in pids.values()]
    assert niceness == [min(19, os.nice(0) + step) for step in (0, 0, 5, 5, 5, 5)]
    assert not any(map(psutil.pid_exists, pids.values()))


@posix_only
def test_a_service_started_alone_is_attached_to_outlives_clients_and_drains(workspace):
    command = [sys.executable, "-m", "yesbox_services", "catalog", "--workspace", workspace.root]
    with subprocess.Popen(command) as server:
        try:
            workspace.locate("catalog", patience=30)
            with attach(workspace) as stubs:
                assert project_names(stubs) == []
            twin = subprocess.run(command, capture_output=True, text=True, timeout=30)
            assert twin.stderr == f"The catalog service already runs in {workspace.root}.\n"
            assert workspace.presence("catalog").pid == server.pid
        finally:
            server.terminate()
    assert server.returncode == 0


def test_a_service_that_cannot_start_says_why(workspace, monkeypatch):
    monkeypatch.setenv("YESBOX_DRAIN_SECONDS", "soon")
    with (
        attach(workspace) as stubs,
        pytest.raises(NotReady, match=r"catalog: YESBOX_DRAIN_SEC.*log"),
    ):
        project_names(stubs)


def test_a_service_that_keeps_dying_is_given_up(workspace, monkeypatch):
    monkeypatch.setattr(supervisor, "_MAX_DEATHS", 2)
    killed = set()
    with attach(workspace) as stubs:
        while len(killed) < 2:
            pid = wait_until(lambda: workspace.presence("catalog")).pid
            if pid not in killed:
                killed.add(pid)
                psutil.Process(pid).kill()
        with pytest.raises(NotReady, match="catalog keeps dying"):
            project_names(stubs)


def test_the_light_client_says_what_to_install(workspace, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(NotReady, match="pip install"):
        attach(workspace)
    assert not workspace.has_clients()
