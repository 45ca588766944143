"""docker-compose.yml, as far as it can be checked with no container runtime."""

import re
import subprocess

import pytest
from deploy.local_cluster.cluster import compose_config
from tests.support.requirements import REPOSITORY

pytestmark = pytest.mark.cluster


def test_it_has_no_default_secret(servers, tmp_path):
    lines = servers.secrets_file.read_text().splitlines()
    assert len(lines) >= 5
    for left_out in lines:
        (tmp_path / ".env").write_text("\n".join(line for line in lines if line != left_out))
        with pytest.raises(subprocess.CalledProcessError):
            compose_config(tmp_path / ".env")


def test_the_gpu_profile_stands_in_for_replicas_that_the_proxy_knows(servers):
    services = compose_config(servers.secrets_file, "--profile", "gpu")["services"]
    added = [services[name] for name in services.keys() - servers.services.keys()]
    assert sorted(service["command"][-1] for service in added) == ["detection", "training"]
    for service in added:
        (replaced,) = service["networks"]["default"]["aliases"]
        for part in ("command", "environment"):
            assert service[part] == services[replaced][part]
        assert service["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"


def test_only_loopback_is_published_and_the_page_holds_no_credential(servers):
    ports = [port for service in servers.services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert not re.search("ROOT_TOKEN|DATABASE|S3|KAFKA", " ".join(servers.environment("web")))


def test_the_kafka_that_is_tested_is_the_one_that_is_deployed(servers):
    version = servers.services["kafka"]["image"].partition(":")[2]
    assert (REPOSITORY / f".tools/kafka/lib/kafka_2.13-{version}.jar").exists()
