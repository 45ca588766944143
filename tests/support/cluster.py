"""Ways to drive and to look into a running `LocalCluster`."""

import json
import ssl
import time
from contextlib import suppress

import httpx
import psycopg
from prometheus_client.parser import text_string_to_metric_families
from tests.support.servers import minio_of, settings_of
from tests.support.services import wait_until

import yesbox
from yesbox import Progress, Unavailable

# Generous, since a test that passes does not wait for it.
PATIENCE = 600


def eventually(condition):
    """The first true value of `condition()`. A service that is still starting gives none."""

    def attempt():
        with suppress(Unavailable):
            return condition()

    return wait_until(attempt, PATIENCE, pause=0.2)


def connect(cluster, token):
    return yesbox.connect(cluster.address, token=token, tls=cluster.certificate)


def browser_like(cluster, address=None):
    origin = f"https://{address or cluster.address}"
    trust = ssl.create_default_context(cafile=cluster.certificate)
    return httpx.Client(
        base_url=origin, headers={"Origin": origin}, verify=trust, trust_env=False, timeout=PATIENCE
    )


def bring_up(cluster, names):
    """Returns once the proxy, which checks every second, has seen them too."""
    cluster.start(names)
    time.sleep(1.5)


def operations(cluster, name, path, token=None):
    url = f"http://{cluster.network.address(name, 9090)}{path}"
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.get(url, headers=headers, trust_env=False, timeout=PATIENCE)


def metric(cluster, service, name, **labels):
    """The sum of the samples that have those labels, or None if there is none."""
    text = operations(
        cluster, service, "/metrics", settings_of(cluster)["YESBOX_METRICS_TOKEN"]
    ).text
    values = [
        sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    ]
    return sum(values) if values else None


def log_entries(cluster, name):
    """gRPC's own core writes lines that are not JSON."""
    lines = cluster.processes[name].log.read_text().splitlines(keepends=True)
    return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("}\n")]


def query(cluster, statement, *values):
    with psycopg.connect(settings_of(cluster)["YESBOX_DATABASE_URL"]) as connection:
        return connection.execute(statement, values).fetchall()


def object_keys(cluster, project):
    listed = minio_of(cluster).list_objects("yesbox", f"{project.id}/", recursive=True)
    return [each.object_name for each in listed]


def next_task(project, **options):
    """Waits for mining."""

    def lease():
        outcome = project.next_task(**options)
        assert not getattr(outcome, "problem", "")
        return not isinstance(outcome, Progress) and outcome

    return eventually(lease)
