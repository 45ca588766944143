"""What one replica does for an operator, and what several do together."""

import subprocess
import sys
from contextlib import ExitStack

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from tests.support.cluster import PATIENCE, eventually, log_entries, operations
from tests.support.requirements import require_program

import yesbox
from yesbox import JobState, NotReady
from yesbox.channel import request_id
from yesbox.workspace import SERVICE_NAMES

pytestmark = pytest.mark.cluster


def test_a_training_job_is_watched_cancelled_and_taken_over_by_another_replica(
    cluster, admin_token, new_project
):
    project, names = new_project(labelled=True), ("training", "training-2")
    cluster.define("training-2", like="training")
    with ExitStack() as opened:
        opened.callback(cluster.stop, ["training-2"])
        cluster.start(["training-2"])
        # One address for each service, past the proxy.
        through = {}
        for name in names:
            addresses = {"catalog": "catalog", "training": name}
            addresses = {
                key: cluster.network.address(host, 50051) for key, host in addresses.items()
            }
            direct = opened.enter_context(yesbox.connect(addresses, token=admin_token))
            through[name] = direct.get_project(project.name)

        def holder_and_other(job):
            begins = f"job {job.id} begins, attempt 1"
            for pair in (names, names[::-1]):
                if any(entry["message"] == begins for entry in log_entries(cluster, pair[0])):
                    return pair
            return None

        cancelled, killed = project.train(), project.train()
        _, other = eventually(lambda: holder_and_other(cancelled))
        assert killed.progress().state is JobState.QUEUED
        through[other].job(cancelled.id).cancel()
        with pytest.raises(NotReady, match="cancelled"):
            cancelled.wait()

        holder, other = eventually(lambda: holder_and_other(killed))
        cluster.processes[holder].kill()
        again = f"job {killed.id} begins, attempt 2"
        eventually(lambda: any(each["message"] == again for each in log_entries(cluster, other)))
        # The run with faults sees such a job to its end.
        job, fractions = through[other].job(killed.id), set()

        def cancel_once_it_advances(update):
            fractions.add((update.stage, update.fraction_done))
            if len(fractions) > 2:
                job.cancel()

        with pytest.raises(NotReady, match="cancelled"):
            job.wait(cancel_once_it_advances, timeout=PATIENCE)
        assert through[other].models() == []


def test_a_request_id_is_logged_with_the_caller(cluster, client):
    reset = request_id.set("from-the-test")
    try:
        client.list_projects()
    finally:
        request_id.reset(reset)
    (entry,) = eventually(
        lambda: [
            e for e in log_entries(cluster, "catalog") if e.get("request_id") == "from-the-test"
        ]
    )
    assert entry.items() >= {"method": "ListProjects", "code": "OK", "caller": "ada"}.items()


def test_health_is_open_and_metrics_are_not(cluster, admin_token):
    for name in cluster.replicas:
        assert operations(cluster, name, "/healthz").status_code == 200
        for token in (None, admin_token):
            assert operations(cluster, name, "/metrics", token).status_code == 401
    trust = grpc.ssl_channel_credentials(cluster.certificate.read_bytes())
    with grpc.secure_channel(cluster.address, trust, [("grpc.enable_http_proxy", 0)]) as channel:
        request = health_pb2.HealthCheckRequest(service="yesbox.v1.CatalogService")
        check = health_pb2_grpc.HealthStub(channel).Check
        eventually(lambda: check(request).status == health_pb2.HealthCheckResponse.SERVING)


def test_compose_runs_every_service_and_its_health_check_passes(cluster):
    served = {cluster.services[name]["command"][-1] for name in cluster.replicas}
    assert served == {*SERVICE_NAMES, "web"}
    for name in ("oracle-1", "web"):
        _, _python, *words = cluster.services[name]["healthcheck"]["test"]
        command = [sys.executable, *(cluster.localise(word, name) for word in words)]
        eventually(lambda: subprocess.run(command, env={}).returncode == 0)  # noqa: B023
    _, program, *words = cluster.services["proxy"]["healthcheck"]["test"]
    subprocess.run([require_program(program), *words], env=cluster.environment("proxy"), check=True)
