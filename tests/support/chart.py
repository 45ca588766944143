"""Renders the Helm chart, and starts its pods' containers as local processes."""

import subprocess
from contextlib import contextmanager

import yaml
from deploy.local_cluster.addresses import free_port
from deploy.local_cluster.images import Container, as_process
from deploy.local_cluster.process import Process, http_status
from tests.support.requirements import REPOSITORY, require_program

CHART = REPOSITORY / "deploy/helm/yesbox"
REQUIRED = {
    "image": {"repository": "registry.example.com/yesbox"},
    "existingSecret": "yesbox",
    "kafka": {"servers": "kafka.example.com:9093"},
    "s3": {"endpoint": "https://s3.example.com"},
}


def run(program, *words, stdin="", **options):
    command = [require_program(program), *map(str, words)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, **options)


def render(values):
    result = run("helm", "template", "yesbox", CHART, "-f", "-", stdin=yaml.safe_dump(values))
    assert result.returncode == 0, result.stderr
    return [document for document in yaml.safe_load_all(result.stdout) if document]


def of_kind(documents, kind):
    return {each["metadata"]["name"]: each for each in documents if each["kind"] == kind}


def define_pod(cluster, workload, secret, mounts):
    """`secret` is the data of `existingSecret`; `mounts` gives a local folder for mount paths."""
    name = workload["metadata"]["name"]
    (container,) = workload["spec"]["template"]["spec"]["containers"]
    mounted = {mount["mountPath"] for mount in container["volumeMounts"]}
    environment = {}
    for variable in container["env"]:
        source = variable.get("valueFrom", {})
        if reference := source.get("secretKeyRef"):
            if reference["key"] in secret or not reference["optional"]:
                environment[variable["name"]] = secret[reference["key"]]
        elif source:
            assert source == {"resourceFieldRef": {"resource": "limits.cpu"}}
            environment[variable["name"]] = container["resources"]["limits"]["cpu"]
        elif (parts := variable["value"].rpartition("/"))[0] in mounted:
            environment[variable["name"]] = str(mounts[parts[0]] / parts[2])
        else:
            environment[variable["name"]] = cluster.network.rewrite(variable["value"], name)
    cluster.processes[name] = as_process(
        Container(
            name, container["image"], container["args"], environment, cluster.network, cluster.home
        )
    )
    return cluster.processes[name]


@contextmanager
def kubernetes_api(folder):
    """A real etcd and kube-apiserver, on which no pod runs. Yields the path of a kubeconfig."""
    etcd_url, peer_url = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), run("openssl", "rand", "-hex", "16").stdout.strip()
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    run("openssl", "genrsa", "-out", folder / "accounts.key", "2048", check=True)
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "tls/apiserver.crt"}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    kubeconfig = folder / "kubeconfig"
    kubeconfig.write_text(yaml.safe_dump(config))
    kubeconfig.chmod(0o600)

    etcd = [require_program("etcd"), "--data-dir=etcd", "--unsafe-no-fsync"]
    etcd += [f"--listen-client-urls={etcd_url}", f"--advertise-client-urls={etcd_url}"]
    etcd += [f"--listen-peer-urls={peer_url}", f"--initial-advertise-peer-urls={peer_url}"]
    etcd += [f"--initial-cluster=default={peer_url}"]
    api = [require_program("kube-apiserver"), f"--etcd-servers={etcd_url}", "--cert-dir=tls"]
    api += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={port}"]
    api += ["--token-auth-file=tokens.csv", "--service-account-issuer=yesbox-test"]
    api += [f"--service-account-{use}-file=accounts.key" for use in ("key", "signing-key")]
    api += ["--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount"]
    api += ["--service-cluster-ip-range=10.0.0.0/24"]

    def etcd_is_ready():
        return http_status(etcd_url.removeprefix("http://"), "/health") == 200

    def api_is_ready():
        return kubectl(kubeconfig, "get", "--raw", "/readyz").returncode == 0

    processes = [
        Process("etcd", etcd, {}, folder, folder / "etcd.log", etcd_is_ready),
        Process("kube-apiserver", api, {}, folder, folder / "api.log", api_is_ready),
    ]
    try:
        for process in processes:
            process.start()
            process.wait_until_ready()
        yield kubeconfig
    finally:
        for process in processes:
            process.kill()


def kubectl(kubeconfig, *words, stdin=""):
    cache = kubeconfig.parent / "cache"
    return run("kubectl", "--kubeconfig", kubeconfig, "--cache-dir", cache, *words, stdin=stdin)
