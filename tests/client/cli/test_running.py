"""Commands that run until they are stopped, as real processes."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest
from tests.support.services import wait_until

import yesbox

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


@contextmanager
def running(*words):
    command = [sys.executable, "-m", "yesbox", *map(str, words)]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def last_word_of_line(process, beginning):
    for line in process.stdout:
        if line.startswith(beginning):
            return line.split()[-1]
    pytest.fail(process.stderr.read())


def interrupt(process):
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=30)
    assert "Traceback" not in errors
    return process.returncode, errors


def remote(server):
    return "--server", server.address, f"--token={server.token}"


def test_label_serves_the_page_until_ctrl_c(server, pets):
    words = ("label", pets, "--classes", "cat, dog", "--no-browser", *remote(server))
    with running(*words) as process:
        url = last_word_of_line(process, "Review at")
        page = httpx.get(url, follow_redirects=True, trust_env=False)
        assert page.status_code == 200 and "<html" in page.text
        info = server.client.get_project("default").info()
        assert info.class_names == ("cat", "dog") and info.image_count
        assert interrupt(process)[0] == 0


def test_ctrl_c_ends_a_simulation_with_one_line(server, pets, tmp_path):
    for _ in range(1000):
        server.oracle.add_pause("WORKING")
    with running("simulate", pets, "--out", tmp_path / "run", *remote(server)) as process:
        wait_until(lambda: server.oracle.leases)
        status, errors = interrupt(process)
    assert (status, errors.count("\n")) == (130, 1)
    assert "run the same command" in errors


def test_one_service_runs_alone(tmp_path, invoke):
    with running("serve", "catalog", "--workspace", tmp_path / "w") as process:
        address = last_word_of_line(process, "Serving catalog at")
        token = (tmp_path / "w" / "token").read_text()
        with yesbox.connect(address, token=token) as client:
            assert client.create_project("yard").name == "yard"
        assert sorted(path.stem for path in (tmp_path / "w" / "run").glob("*.json")) == ["catalog"]
        assert interrupt(process)[0] == 0
    (line,) = invoke("status", "--server", address, status=1).stderr.splitlines()
    assert "cannot be reached" in line
