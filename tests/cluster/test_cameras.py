"""A camera read by one of two replicas, with its live results on Kafka."""

from contextlib import ExitStack, closing

import pytest
from kafka import KafkaConsumer
from tests.support.cluster import PATIENCE, eventually, log_entries, metric, object_keys, operations
from tests.support.filming import as_file, walk
from tests.support.requirements import require_program
from tests.support.rtsp import RtspServer, write_video
from tests.support.servers import kafka_settings, settings_of, unique

import yesbox
from yesbox import NotAllowed
from yesbox.v1.cameras_pb2 import LiveDetections

pytestmark = pytest.mark.cluster

REPLICAS = ("cameras", "cameras-2")


def test_a_feed_is_watched_through_the_other_replica_and_moves_there_when_its_own_is_killed(
    cluster, client, admin_token, tmp_path
):
    project = client.create_project(unique("yard"), ["square"], start="examples")
    video = write_video(tmp_path / "walk.mp4", walk())
    with pytest.raises(NotAllowed, match="on a server"):
        project.add_camera("file", video)
    assert len(list(project.push_frames("drone", map(as_file, walk(2))))) == 2

    cluster.define("cameras-2", like="cameras")
    with ExitStack() as opened:
        opened.callback(cluster.stop, ["cameras-2"])
        cluster.start(["cameras-2"])
        rtsp = opened.enter_context(RtspServer(require_program("mediamtx"), tmp_path))
        rtsp.publish(video, "gate")
        project.add_camera("gate", rtsp.url("gate"), keep_per_minute=60)

        def holds(name):
            line = f"camera gate of project {project.id} is held here"
            return any(entry["message"] == line for entry in log_entries(cluster, name))

        holder = eventually(lambda: next(filter(holds, REPLICAS), None))
        (other,) = set(REPLICAS) - {holder}
        addresses = {"catalog": "catalog", "cameras": other}
        addresses = {key: cluster.network.address(host, 50051) for key, host in addresses.items()}
        direct = opened.enter_context(yesbox.connect(addresses, token=admin_token))
        there = direct.get_project(project.name)
        watch = opened.enter_context(closing(there.watch_cameras(["gate"], seconds=PATIENCE)))
        kept = next(live for live in watch if live.image_id)
        assert kept.image_id in {image.id for image in project.images()}
        eventually(lambda: there.cameras()[1].frames_detected)
        assert there.camera_view("gate").found.frame >= kept.frame

        # As the documentation reads the topic.
        options = kafka_settings(cluster).client_options() | {"auto_offset_reset": "earliest"}
        with closing(KafkaConsumer("yesbox.LiveDetections", **options)) as consumer:
            record = next(each for each in consumer if each.key == f"{project.id}/gate".encode())
        assert LiveDetections.FromString(record.value).width == 320

        cluster.processes[holder].kill()
        eventually(lambda: holds(other))
        moved = there.camera_view("gate").found.frame
        assert next(live for live in watch if live.image_id and live.frame > moved)
        assert metric(cluster, other, "yesbox_camera_frames_kept", camera=f"{project.id}/gate")

        token = settings_of(cluster)["YESBOX_METRICS_TOKEN"]
        told = operations(cluster, other, "/metrics", token).text
        told += "".join(cluster.processes[name].log.read_text() for name in REPLICAS)
        assert "s3c" not in told
        client.delete_project(project.name)
        eventually(lambda: not there.cameras() and not object_keys(cluster, project))
