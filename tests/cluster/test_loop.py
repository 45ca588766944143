"""The whole loop through the proxy while everything fails in turn, and what it leaves."""

import json
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import pytest
from deploy.local_cluster.process import clean_environment
from tests.support.cluster import PATIENCE, eventually, log_entries, metric, object_keys, query
from tests.support.faults import Saboteur, as_log_entries
from tests.support.requirements import REPOSITORY
from tests.support.servers import kafka_settings
from typer.testing import CliRunner

from yesbox import Budget
from yesbox.cli import app
from yesbox.formats import read_dataset
from yesbox.simulation import SimulatedOracle, Truth
from yesbox.v1.resources_pb2 import Verdict

pytestmark = pytest.mark.cluster

LIGHT_CLIENT_SCRIPT = """
import importlib.util, os, yesbox
assert not any(map(importlib.util.find_spec, ["torch", "onnxruntime", "yesbox_services"]))
server, token, tls = (os.environ[f"YESBOX_{name}"] for name in ("SERVER", "TOKEN", "CA_FILE"))
with yesbox.connect(server, token=token, tls=tls) as client:
    project = client.get_project("light")
    page = project.next_task()
    project.answer_page(page, [True] * len(page.crops))
    assert project.progress().boxes == len(page.crops) > 0
"""


@pytest.fixture(scope="module")
def run(started_cluster, client, street_folder):
    # The pretrained detector knows people and cars. Cones need examples, and so training.
    street = read_dataset(street_folder)
    project = client.create_project("street", street.class_names)
    added = project.add_images(street_folder).wait()
    oracle = SimulatedOracle(Truth.of(street, added.image_ids), project.labels)
    saboteur = Saboteur(started_cluster, project, oracle)
    try:
        report = project.run_loop(
            saboteur,
            on_progress=saboteur.on_progress,
            # Short pages give an occasion for every fault.
            max_crops=4,
            budget=Budget(seconds=4 * PATIENCE),
            patience=PATIENCE,
        )
    finally:
        spared = saboteur.finish()
    true_boxes = sum(len(image.annotations) for image in street.images)
    return SimpleNamespace(
        project=project, report=report, saboteur=saboteur, spared=spared, true_boxes=true_boxes
    )


@pytest.fixture
def variables(cluster, admin_token):
    return {
        "YESBOX_SERVER": cluster.address,
        "YESBOX_TOKEN": admin_token,
        "YESBOX_CA_FILE": str(cluster.certificate),
    }


def test_the_run_finishes_after_every_fault_with_every_image_mined(cluster, run):
    assert run.spared == []
    assert set(run.saboteur.struck) == set(cluster.services) - {"migrate"} | {
        *("late", "twice", "garbage")
    }
    progress = run.report.progress
    assert run.report.finished
    assert progress.images == progress.images_mined == 12
    assert progress.boxes > run.true_boxes / 3 and progress.model_version
    waiting = "SELECT id FROM oracle.images WHERE project_id = %s AND mining_ticket > 0"
    assert query(cluster, waiting, run.project.id) == []


def test_the_verdicts_acknowledged_are_exactly_those_stored(cluster, run):
    acknowledged = Counter(
        entry for answer in run.saboteur.acknowledged_answers for entry in as_log_entries(*answer)
    )
    rows = query(
        cluster,
        "SELECT task_id, candidate_id, verdict, x1, y1, x2, y2 FROM oracle.log"
        " WHERE project_id = %s AND kind != 'complete'",
        run.project.id,
    )
    stored = Counter(
        (task_id, crop_id, Verdict.Name(verdict).removeprefix("VERDICT_").lower())
        if crop_id
        else (task_id, tuple(map(round, box)), "drawn")
        for task_id, crop_id, verdict, *box in rows
    )
    assert stored == acknowledged
    assert set(stored.values()) == {1} and len(stored) > 20
    labels = [label for image in run.project.labels() for label in image.labels]
    assert len(labels) == run.report.progress.boxes
    assert {label.reviewer for label in labels} == {"ada"}


def test_the_job_that_was_killed_is_taken_up_again(cluster, run):
    jobs = "SELECT state, attempt FROM training.jobs WHERE project_id = %s"
    states, attempts = zip(*query(cluster, jobs, run.project.id), strict=True)
    assert max(attempts) >= 2
    assert len(run.project.models()) == len(states)


def test_garbage_is_shown_by_status_and_can_be_replayed_and_discarded(client, run, variables):
    def yesbox(*words):
        result = CliRunner().invoke(app, words, env=variables, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    letters = eventually(lambda: client.admin.dead_letters().latest)
    assert {(each.group, each.event, each.problem.partition(":")[0]) for each in letters} == {
        ("oracle.loop", "yesbox.v1.CandidatesMined", "DecodeError")
    }
    assert json.loads(yesbox("status", "--project", "street", "--json"))["dead_letters"] >= 1
    assert yesbox("dead-letters", "replay").startswith(f"Replayed {len(letters)} ")
    eventually(lambda: client.admin.dead_letters().total >= len(letters))
    yesbox("dead-letters", "discard")
    assert client.admin.dead_letters().total == 0


def test_metrics_tell_of_the_run(cluster, run):
    for name in ("oracle-1", "oracle-2"):
        assert metric(cluster, name, "yesbox_call_seconds_count", method="LeaseTask", code="OK")
        assert metric(cluster, name, "yesbox_candidates", state="open") is not None
    for name in ("detection-1", "detection-2"):
        eventually(lambda: metric(cluster, name, "yesbox_consumer_lag") == 0)  # noqa: B023
    assert any(metric(cluster, name, "yesbox_event_seconds_count") for name in cluster.replicas)
    eventually(lambda: metric(cluster, "catalog", "yesbox_outbox_events") == 0)
    assert metric(cluster, "training", "yesbox_training_jobs", state="succeeded") >= 1
    assert metric(cluster, "training", "yesbox_training_seconds", state="succeeded") > 0


def test_no_secret_is_in_any_log(cluster, admin_token, run):
    secrets = [line.partition("=")[2] for line in cluster.secrets_file.read_text().split()]
    secrets = [admin_token, *(each for each in secrets if each.isalnum())]
    assert kafka_settings(cluster).password.get_secret_value() in secrets
    assert any(entry["level"] == "warning" for entry in log_entries(cluster, "oracle-1"))
    for process in cluster.processes.values():
        log = process.log.read_text(errors="replace")
        assert not [secret for secret in secrets if secret in log], process.name


def test_the_client_installs_without_torch_and_drives_the_cluster(
    client, run, variables, street_folder, tmp_path
):
    environment = clean_environment() | variables | {"PYTHONPATH": ""}

    def call(*command):
        subprocess.run(command, env=environment, cwd=tmp_path, check=True, timeout=2 * PATIENCE)

    python, yesbox = (tmp_path / "venv/bin" / name for name in ("python", "yesbox"))
    call(sys.executable, "-m", "venv", "venv")
    call(python, "-m", "pip", "install", "--quiet", "--no-compile", REPOSITORY / "client")

    call(yesbox, "import", street_folder, "--as-predictions", "--start=examples", "--project=light")
    call(python, "-c", LIGHT_CLIENT_SCRIPT)
    client.delete_project("light")
    call(yesbox, "export", "dataset", "--format=coco", "--project=street")
    call(yesbox, "export", "model.onnx", "--format=onnx", "--project=street")
    photo = street_folder / "images/street_00001.jpg"
    call(yesbox, "detect", photo, "--out=found.json", "--project=street")
    for name in ("dataset/annotations.json", "found.json"):
        assert json.loads((tmp_path / name).read_text())["annotations"]
    assert (tmp_path / "model.onnx").stat().st_size > 1e6


def test_deleting_the_project_frees_its_objects_and_records(cluster, client, run):
    """The last here, as it takes the run away."""
    kinds = {key.split("/")[1] for key in object_keys(cluster, run.project)}
    assert kinds >= {"features", "models", "proposals"}
    client.delete_project("street")
    eventually(lambda: not object_keys(cluster, run.project))
    for table in ("catalog.images", "oracle.log", "training.jobs", "training.models"):
        statement = f"SELECT 1 FROM {table} WHERE project_id = %s"
        eventually(lambda: not query(cluster, statement, run.project.id))  # noqa: B023
