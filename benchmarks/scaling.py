"""Mining by two detection workers against one, with one thread each.

    deploy/install-servers.sh
    python benchmarks/scaling.py [--images 96] [--repeats 2]

It starts the cluster of docker-compose.yml, and trains a model on a few rendered streets. Each
measurement then adds streets that have never been seen, asks for all to be mined as the oracle
would, and times Kafka's first request to its last reply. So features, the object store, the calls
to other services and the events are all paid for. It needs two cores with nothing else to do.
"""

import argparse
import itertools
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from common import describe_machine
from deploy.local_cluster.cluster import LocalCluster

import yesbox
from yesbox.v1.events_pb2 import CandidatesMined, CandidatesWanted
from yesbox_services.oracle.mining_requests import MAX_IMAGES_A_REQUEST
from yesbox_services.runtime.bus import Envelope, topic_of
from yesbox_services.runtime.bus.kafka import KafkaBus
from yesbox_services.runtime.bus.kafka.settings import KafkaSettings
from yesbox_vision.virtual_world import write_street_dataset

WORKERS = ("detection-1", "detection-2")
TARGET = 1.6
TRAINING_IMAGES = 6
PATIENCE_SECONDS = 600


class Mining:
    def __init__(self, project: yesbox.Project, bus: KafkaBus, folder: Path) -> None:
        self._project, self._bus, self._folder = project, bus, folder
        self._version = project.model().version
        self._replies = bus.join("benchmark", {"benchmark": [topic_of(CandidatesMined)]})[
            "benchmark"
        ]
        # The oracle has made no request with these, and so ignores the replies.
        self._tickets = itertools.count(10**9)
        self._seeds = itertools.count(1)

    def new_images(self, count: int) -> list[str]:
        seed = next(self._seeds)
        streets = write_street_dataset(self._folder / str(seed), count, seed).parent / "images"
        return list(self._project.add_images(streets).wait().image_ids.values())

    def seconds_for(self, image_ids: Sequence[str], images_a_request: int) -> float:
        requests = list(self._requests(image_ids, images_a_request))
        awaited, topic = {each.ticket for each in requests}, topic_of(CandidatesWanted)
        started = time.perf_counter()
        self._bus.publish([Envelope(topic, str(r.ticket), r.SerializeToString()) for r in requests])
        while awaited:
            reply = self._replies.poll(PATIENCE_SECONDS)
            if reply is None:
                raise TimeoutError(f"{len(awaited)} requests were not answered")
            awaited.discard(CandidatesMined.FromString(reply.payload).mining.ticket)
            self._replies.acknowledge()
        return time.perf_counter() - started

    def _requests(self, image_ids: Sequence[str], size: int) -> Iterator[CandidatesWanted]:
        for start in range(0, len(image_ids), size):
            yield CandidatesWanted(
                project_id=self._project.id,
                image_ids=image_ids[start : start + size],
                model_version=self._version,
                ticket=next(self._tickets),
            )


def open_bus(cluster: LocalCluster) -> KafkaBus:
    variables = cluster.environment("catalog")
    os.environ.update({key: value for key, value in variables.items() if "_KAFKA_" in key})
    return KafkaBus(KafkaSettings())


def measure(cluster: LocalCluster, mining: Mining, workers: int, images: int) -> float:
    """Images a second."""
    cluster.stop(WORKERS[workers:])
    cluster.start(WORKERS[:workers])
    image_ids, few = mining.new_images(images), mining.new_images(4)
    # Until the group has settled and every worker has loaded the model.
    time.sleep(5)
    mining.seconds_for(few, 1)
    return images / mining.seconds_for(image_ids, MAX_IMAGES_A_REQUEST)


def run(folder: Path, images: int, repeats: int) -> dict[int, list[float]]:
    speeds: dict[int, list[float]] = {1: [], 2: []}
    with LocalCluster(folder) as cluster:
        for name in WORKERS:
            cluster.define(name, changes={"OMP_NUM_THREADS": "1"})
        cluster.up()
        with (
            yesbox.connect(
                cluster.address, token=cluster.root_token, tls=cluster.certificate
            ) as sdk,
            closing(open_bus(cluster)) as bus,
        ):
            project = sdk.create_project("street", start="examples")
            project.import_dataset(write_street_dataset(folder / "0", TRAINING_IMAGES)).wait()
            project.train().wait()
            mining = Mining(project, bus, folder)
            for _, workers in itertools.product(range(repeats), speeds):
                speeds[workers].append(measure(cluster, mining, workers, images))
                print(f"{workers} worker(s): {speeds[workers][-1]:.2f} images/s", file=sys.stderr)
    return speeds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--images", type=int, default=96, help="best a multiple of 16")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="yesbox-scaling-") as folder:
        speeds = run(Path(folder), options.images, options.repeats)
    speedup = statistics.median(speeds[2]) / statistics.median(speeds[1])
    result = {"images": options.images, "machine": describe_machine(), "images_a_second": speeds}
    print(json.dumps(result | {"speedup": round(speedup, 2), "target": TARGET}, indent=2))
    return speedup < TARGET


if __name__ == "__main__":
    sys.exit(main())
