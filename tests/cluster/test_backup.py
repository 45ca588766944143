"""Runs the very commands that docs/deployment.md gives for a backup and a restore."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from deploy.local_cluster.process import clean_environment
from tests.support.cluster import eventually, next_task, query
from tests.support.requirements import REPOSITORY, require_program
from tests.support.servers import new_database_url, settings_of, unique

import yesbox

pytestmark = pytest.mark.cluster


def run_documented(heading, folder, **variables):
    text = (REPOSITORY / "docs/deployment.md").read_text()
    script = re.search(rf"^### {heading}\n.*?```sh\n(.*?)```", text, re.DOTALL | re.MULTILINE)[1]
    programs = (require_program("pg_dump"), require_program("rclone"), sys.executable)
    path = os.pathsep.join([*(str(Path(each).parent) for each in programs), os.environ["PATH"]])
    environment = clean_environment() | variables | {"PATH": path}
    subprocess.run(["sh", "-ec", script], env=environment, cwd=folder, check=True)


def test_a_restored_backup_holds_all_and_resumes_the_work_that_was_under_way(
    cluster, client, admin_token, new_project, small_street, tmp_path
):
    judged = new_project()
    page = next_task(judged)
    judged.answer_page(page, [True] * len(page.crops))
    # A request for mining that is in Kafka, and so not in the backup.
    detectors = [cluster.processes[name] for name in ("detection-1", "detection-2")]
    assert [process.stop() for process in detectors] == [0, 0], "SIGTERM drains"
    waiting = client.create_project("waiting", ["person"])
    photo = tmp_path / "photo.jpg"
    photo.write_bytes(small_street.images[0].read())
    waiting.add_images(photo).wait()
    asked = "SELECT 1 FROM oracle.images WHERE project_id = %s AND mining_ticket > 0"
    eventually(lambda: waiting.next_task() and query(cluster, asked, waiting.id))

    settings = settings_of(cluster)
    store = {
        "RCLONE_S3_PROVIDER": "Minio",
        "RCLONE_S3_ENDPOINT": settings["YESBOX_S3_ENDPOINT"],
        "RCLONE_S3_ACCESS_KEY_ID": settings["YESBOX_S3_ACCESS_KEY"],
        "RCLONE_S3_SECRET_ACCESS_KEY": settings["YESBOX_S3_SECRET_KEY"],
    }
    old_database = settings["YESBOX_DATABASE_URL"]
    run_documented("Back up", tmp_path, DATABASE=old_database, BUCKET="yesbox", **store)
    client.delete_project("waiting")

    database, bucket = new_database_url(cluster), unique("restored")
    run_documented("Restore", tmp_path, DATABASE=database, BUCKET=bucket, **store)
    address = cluster.network.address("restored", 50051)
    changes = {"YESBOX_DATABASE_URL": database, "YESBOX_S3_BUCKET": bucket, "YESBOX_PEERS": address}
    changes |= {"YESBOX_KAFKA_PREFIX": f"{bucket}.", "YESBOX_KAFKA_PARTITIONS": "1"}
    everything = cluster.define("restored", like="catalog", changes=changes)
    everything.command = everything.command[:-1]
    try:
        cluster.start(["restored"])
        run_documented("Resume", tmp_path, YESBOX_SERVER=address, YESBOX_TOKEN=admin_token)
        with yesbox.connect(address, token=admin_token) as restored:
            copy = restored.get_project(judged.name)
            assert list(copy.labels()) == list(judged.labels()) != []
            for image in judged.images():
                assert copy.download_image(image.id) == judged.download_image(image.id)
            eventually(lambda: restored.get_project("waiting").progress().images_mined)
    finally:
        everything.stop()
