"""The Helm chart: against a real Kubernetes API, and its containers as local processes."""

import json
import shutil

import pytest
import yaml
from tests.support.chart import (
    CHART,
    REQUIRED,
    define_pod,
    kubectl,
    kubernetes_api,
    of_kind,
    render,
    run,
)
from tests.support.cluster import browser_like, eventually, metric
from tests.support.servers import new_database_url, settings_of, start_kafka_with_tls, unique

import yesbox
from yesbox.workspace import SERVICE_NAMES

pytestmark = pytest.mark.cluster

ALL_THAT_IS_BUILT_IN = REQUIRED | {
    "authorityConfigMap": "authority",
    "internalTlsSecret": "internal-tls",
    "models": {"existingClaim": "models", "mirror": "https://hub.example.com", "offline": True},
    "env": {"YESBOX_LOG_LEVEL": "debug"},
    "services": {"training": {"gpus": 2, "nodeSelector": {"pool": "gpu"}, "env": {"A": 1}}},
    "ingress": {"enabled": True, "className": "x", "host": "y.example.com", "tlsSecret": "z"},
    "networkPolicy": {
        "egress": [{"to": [{"ipBlock": {"cidr": "10.0.0.0/8"}}]}],
        "cameraEgress": [{"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}], "ports": [{"port": 554}]}],
    },
}


@pytest.fixture(scope="module")
def kubeconfig(tmp_path_factory):
    with kubernetes_api(tmp_path_factory.mktemp("kubernetes")) as path:
        labels = {
            f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")
        }
        namespace = {"apiVersion": "v1", "kind": "Namespace"}
        namespace["metadata"] = {"name": "strict", "labels": labels}
        kubectl(path, "apply", "-f", "-", stdin=json.dumps(namespace)).check_returncode()
        yield path


def admit(kubeconfig, documents):
    """Helm only warns about Pod Security, and lets a misspelt field pass."""
    strictly = ("--dry-run=server", "--validate=strict", "--warnings-as-errors")
    manifests = yaml.safe_dump_all(documents)
    return kubectl(kubeconfig, "create", "-n", "strict", *strictly, "-f", "-", stdin=manifests)


@pytest.mark.parametrize("values", [REQUIRED, ALL_THAT_IS_BUILT_IN], ids=["least", "most"])
def test_the_api_admits_the_chart_under_the_restricted_level(kubeconfig, values):
    documents = render(values)
    result = admit(kubeconfig, documents)
    assert result.returncode == 0, result.stderr

    pod = of_kind(documents, "Deployment")["yesbox-training"]["spec"]["template"]["spec"]
    assert pod["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] >= 1
    del pod["securityContext"]["seccompProfile"]
    assert "violate PodSecurity" in admit(kubeconfig, documents).stderr


def test_helm_installs_it(kubeconfig):
    # No controller runs here, so the migration's Job would never end.
    command = ("install", "trial", CHART, "--no-hooks", "-n", "strict", "--kubeconfig", kubeconfig)
    result = run("helm", *command, "-f", "-", stdin=yaml.safe_dump(ALL_THAT_IS_BUILT_IN))
    assert result.returncode == 0, result.stderr
    listed = kubectl(kubeconfig, "get", "deployments", "-n", "strict", "-o", "name").stdout
    assert {line.rpartition("-")[2] for line in listed.split()} == {*SERVICE_NAMES, "web"}


def test_both_kinds_of_route_lead_each_service_name_to_its_pods():
    gateway = {"enabled": True, "grpcHost": "api.example.com", "webHost": "y.example.com"}
    documents = render(ALL_THAT_IS_BUILT_IN | {"gateway": gateway})
    expected = {f"yesbox.v1.{name.title()}Service": f"yesbox-{name}" for name in SERVICE_NAMES}
    rules = of_kind(documents, "GRPCRoute")["yesbox"]["spec"]["rules"]
    assert {
        r["matches"][0]["method"]["service"]: r["backendRefs"][0]["name"] for r in rules
    } == expected
    paths = of_kind(documents, "Ingress")["yesbox-grpc"]["spec"]["rules"][0]["http"]["paths"]
    assert {each["path"][1:]: each["backend"]["service"]["name"] for each in paths} == expected
    deployments = of_kind(documents, "Deployment")
    for name, service in of_kind(documents, "Service").items():
        labels = deployments[name]["spec"]["template"]["metadata"]["labels"]
        assert service["spec"]["selector"].items() <= labels.items()


def test_only_the_cameras_service_is_let_through_to_the_cameras():
    documents = render(ALL_THAT_IS_BUILT_IN)
    policy = of_kind(documents, "NetworkPolicy")["yesbox-cameras"]["spec"]
    assert policy["egress"] == ALL_THAT_IS_BUILT_IN["networkPolicy"]["cameraEgress"]
    assert [
        name
        for name, deployment in of_kind(documents, "Deployment").items()
        if policy["podSelector"]["matchLabels"].items()
        <= deployment["spec"]["template"]["metadata"]["labels"].items()
    ] == ["yesbox-cameras"]


def test_its_containers_run_the_loop_with_tls_throughout(cluster, small_street, tmp_path):
    own, name = settings_of(cluster), unique("chart")
    kafka = {
        "servers": "kafka:9094",
        "prefix": f"{name}.",
        "partitions": 2,
        "saslMechanism": "PLAIN",
    }
    assert start_kafka_with_tls(cluster)["servers"] == cluster.network.address("kafka", 9094)
    values = REQUIRED | {"kafka": kafka, "s3": {"endpoint": "http://minio:9000", "bucket": name}}
    values |= {"authorityConfigMap": "a", "internalTlsSecret": "b", "keda": {"enabled": True}}
    documents = render(values)
    secret = {
        key: own[f"YESBOX_{key.upper().replace('-', '_')}"]
        for key in (
            "root-token",
            "metrics-token",
            "s3-access-key",
            "s3-secret-key",
            "kafka-password",
        )
    }
    secret["database-url"] = new_database_url(cluster)
    for file in ("ca.crt", "tls.crt"):
        shutil.copy(cluster.certificate, tmp_path / file)
    shutil.copy(cluster.certificate.with_name("key.pem"), tmp_path / "tls.key")
    mounts = {"/etc/yesbox/authority": tmp_path, "/etc/yesbox/tls": tmp_path}
    cluster.network.hosts |= set(of_kind(documents, "Service"))

    define_pod(cluster, of_kind(documents, "Job")["yesbox-migrate"], secret, mounts).run_to_end()
    pods = [
        define_pod(cluster, each, secret, mounts)
        for each in of_kind(documents, "Deployment").values()
    ]
    addresses = {each: cluster.network.address(f"yesbox-{each}", 50051) for each in SERVICE_NAMES}
    try:
        cluster.start(pod.name for pod in pods)
        with (
            yesbox.connect(addresses, token=cluster.root_token, tls=cluster.certificate) as client,
            browser_like(cluster, cluster.network.address("yesbox-web", 8000)) as page,
        ):
            project = client.create_project("charted", ["person", "car"])
            (tmp_path / "photo.jpg").write_bytes(small_street.images[0].read())
            project.add_images(tmp_path / "photo.jpg").wait()
            eventually(lambda: project.next_task() and project.progress().images_mined)
            page.post("/sign-in", data={"token": cluster.root_token})
            assert page.get(f"/projects/{project.id}/api/training").json()["models"] == []

        for pod, scaled in of_kind(documents, "ScaledObject").items():
            group = scaled["spec"]["triggers"][0]["metadata"]["consumerGroup"]
            watched = group.removeprefix(kafka["prefix"])
            assert metric(cluster, pod, "yesbox_consumer_lag", group=watched) is not None
    finally:
        cluster.stop(pod.name for pod in pods)
    assert [pod.stop() for pod in pods] == [0] * 7, "SIGTERM drains"
