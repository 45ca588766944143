"""The real servers of docker-compose.yml. Each starts when a test first needs it, and stays."""

import json
import shutil
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from deploy.local_cluster.addresses import free_port
from deploy.local_cluster.cluster import INFRASTRUCTURE, LocalCluster
from deploy.local_cluster.process import Process, http_status
from deploy.local_cluster.programs import TOOLS
from minio.credentials.providers import StaticProvider
from tests.support.requirements import require, require_program

from yesbox.s3 import open_s3
from yesbox_services.runtime.bus.kafka.settings import KafkaSettings


def on_servers(name):
    """A fixture's parameter that only `make test-cluster` runs."""
    return pytest.param(name, marks=pytest.mark.cluster)


def unique(word):
    return f"{word}{uuid.uuid4().hex[:8]}"


@contextmanager
def local_cluster(logs):
    """Leaves nothing behind but its logs, in the folder given."""
    for name in ("docker-compose", "openssl", "java", "minio", "initdb", "traefik"):
        require_program(name)
    require((TOOLS / "kafka/lib").is_dir(), "Kafka is not installed; see deploy/install-servers.sh")
    # Not under pytest's own folder, which PostgreSQL's user may not enter.
    home = Path(tempfile.mkdtemp(prefix="yesbox-cluster-"))
    (home / "logs").symlink_to(logs)
    try:
        with LocalCluster(home) as cluster:
            yield cluster
            # The data is thrown away, and Kafka takes long over closing its partitions.
            cluster.stop(set(cluster.processes) - set(INFRASTRUCTURE))
            if "kafka" in cluster.processes:
                cluster.processes["kafka"].kill()
    finally:
        shutil.rmtree(home)


def settings_of(cluster):
    """The variables by which a service reaches the servers."""
    return cluster.environment("catalog")


def new_database_url(cluster):
    cluster.start(["postgres"])
    url, name = settings_of(cluster)["YESBOX_DATABASE_URL"], unique("test")
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{url.rpartition('/')[0]}/{name}"


def minio_of(cluster):
    cluster.start(["minio"])
    return _s3(cluster, settings_of(cluster)["YESBOX_S3_ENDPOINT"])


def kafka_settings(cluster, **changes):
    given = {
        name.removeprefix("YESBOX_KAFKA_").lower(): value
        for name, value in settings_of(cluster).items()
        if name.startswith("YESBOX_KAFKA_")
    }
    return KafkaSettings(**given | changes)


def start_kafka_with_tls(cluster):
    """Gives the broker a second listener, and returns the settings that lead to it."""
    address, own = cluster.network.address("kafka", 9094), cluster.environment("kafka")
    keystore = cluster.home / "tls/keystore.pem"
    keystore.write_text(
        (cluster.home / "tls/key.pem").read_text() + cluster.certificate.read_text()
    )
    jaas = "KAFKA_LISTENER_NAME_{}_PLAIN_SASL_JAAS_CONFIG"
    changes = {
        name: f"{own[name]},{addition}"
        for name, addition in {
            "KAFKA_LISTENERS": f"SECURE://{address}",
            "KAFKA_ADVERTISED_LISTENERS": f"SECURE://{address}",
            "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP": "SECURE:SASL_SSL",
        }.items()
    }
    changes[jaas.format("SECURE")] = own[jaas.format("CLIENTS")]
    changes |= {"KAFKA_SSL_KEYSTORE_TYPE": "PEM", "KAFKA_SSL_KEYSTORE_LOCATION": str(keystore)}
    if "kafka" not in cluster.processes:
        cluster.define("kafka", changes=changes)
    cluster.start(["kafka"])
    return {"servers": address, "security_protocol": "SASL_SSL", "ca_file": cluster.certificate}


@contextmanager
def seaweedfs(cluster):
    """A second S3 service, with MinIO's keys."""
    folder, keys = cluster.home / "seaweedfs", settings_of(cluster)
    folder.mkdir()
    credentials = {
        "accessKey": keys["YESBOX_S3_ACCESS_KEY"],
        "secretKey": keys["YESBOX_S3_SECRET_KEY"],
    }
    identity = {"name": "yesbox", "credentials": [credentials], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    command = [require_program("weed"), "server", "-ip=127.0.0.1", "-dir=.", "-s3"]
    command += ["-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.minFreeSpace=1MiB"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    address = f"127.0.0.1:{ports['s3.port']}"
    process = Process(
        "seaweedfs", command, {}, folder, folder / "log", lambda: http_status(address, "/") == 403
    )
    process.start()
    try:
        process.wait_until_ready()
        yield _s3(cluster, f"http://{address}")
    finally:
        process.kill()


def _s3(cluster, endpoint):
    keys = settings_of(cluster)
    return open_s3(
        endpoint, StaticProvider(keys["YESBOX_S3_ACCESS_KEY"], keys["YESBOX_S3_SECRET_KEY"])
    )
