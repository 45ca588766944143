"""A run of the loop during which everything that can fail does."""

import queue
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from tests.support.cluster import PATIENCE, eventually, operations, query
from tests.support.servers import kafka_settings, settings_of, unique

from yesbox import Correction, Page
from yesbox.v1 import events_pb2 as events
from yesbox_services.runtime.bus import Envelope, topic_of
from yesbox_services.runtime.bus.kafka import KafkaBus
from yesbox_services.runtime.database.postgresql import PostgresDatabase
from yesbox_services.runtime.outbox import emit

EVENTS = [getattr(events, name) for name in events.DESCRIPTOR.message_types_by_name]
GARBAGE = Envelope(topic_of(events.CandidatesMined), "garbage", b"\xff\xff\xff")
CHECK_OF_SERVER = {"kafka": "kafka", "minio": "s3", "postgres": "postgresql"}


class Saboteur:
    """An oracle that passes on another's answers, and sets off a fault as each is being sent.

    Detection and training are killed instead when they are seen to have work in hand.
    """

    def __init__(self, cluster, project, oracle):
        self._cluster, self._project, self._oracle = cluster, project, oracle
        self._pool = ThreadPoolExecutor(8, "fault")
        self._recoveries, self._last_answer = [], None
        # Of each task whose answer the client was told is durable.
        self.acknowledged_answers = []
        self.struck = []
        kill = {name: partial(self._kill, name) for name in (*cluster.replicas, "proxy")}
        self._with_answers = deque(
            [
                *(kill.pop(name) for name in ("oracle-1", "catalog", "oracle-2", "web", "proxy")),
                kill.pop("cameras"),
                *(partial(self._restart, name) for name in CHECK_OF_SERVER),
                self._commit_late,
                self._repeat_every_event,
                self._send_garbage,
            ]
        )
        self._while_mining = deque(map(kill.pop, ("proposals", "detection-1", "detection-2")))
        self._while_training = deque([self._kill_training])
        assert list(kill) == ["training"], "a service of docker-compose.yml is spared"

    def answer_page(self, page):
        return self._passed_on(self._oracle.answer_page(page))

    def draw(self, drawing):
        return self._passed_on(self._oracle.draw(drawing))

    def correct(self, correction):
        return self._passed_on(self._oracle.correct(correction))

    def acknowledged(self, task):
        self.acknowledged_answers.append((task, self._last_answer))

    def on_progress(self, report):
        busy = (
            (self._while_mining, "oracle.images WHERE mining_ticket > 0"),
            (self._while_training, "training.jobs WHERE state = 2"),
        )
        for faults, rows in busy:
            statement = f"SELECT 1 FROM {rows} AND project_id = %s"
            if faults and self._is_calm() and query(self._cluster, statement, self._project.id):
                self._set_off(faults.popleft())

    def finish(self):
        """Raises what went wrong in a fault, and returns those that found no occasion."""
        self._pool.shutdown()
        self._await_calm()
        return [*self._with_answers, *self._while_mining, *self._while_training]

    def _passed_on(self, answer):
        self._last_answer = answer
        if self._with_answers:
            self._await_calm()
            self._set_off(self._with_answers.popleft())
        return answer

    def _set_off(self, fault):
        self._recoveries.append(self._pool.submit(fault))

    def _is_calm(self):
        return all(recovery.done() for recovery in self._recoveries)

    def _await_calm(self):
        for recovery in self._recoveries:
            recovery.result()

    def _kill(self, name):
        # Long enough for the answer to be on its way, at times half stored.
        time.sleep(0.02)
        self._cluster.processes[name].kill()
        self._cluster.start([name])
        self.struck.append(name)

    def _kill_training(self):
        self._cluster.processes["training"].kill()
        running = "SELECT 1 FROM training.jobs WHERE state = 2 AND project_id = %s"
        if query(self._cluster, running, self._project.id):
            self.struck.append("training")
        else:  # The job had just ended.
            self._while_training.append(self._kill_training)
        self._cluster.start(["training"])

    def _restart(self, name):
        def is_seen_as_well():
            states = operations(self._cluster, "oracle-1", "/readyz")
            assert (states.status_code == 200) == all(states.json().values())
            return states.json()[CHECK_OF_SERVER[name]]

        process = self._cluster.processes[name]
        # PostgreSQL's children would outlive a kill, which no container's do.
        process.stop() if name == "postgres" else process.kill()
        eventually(lambda: not is_seen_as_well())
        self._cluster.start([name])
        eventually(is_seen_as_well)
        self.struck.append(name)

    def _commit_late(self):
        """An event that is numbered before another, and committed after that has been relayed."""
        url = settings_of(self._cluster)["YESBOX_DATABASE_URL"]
        late, prompt = (events.ProjectChanged(project_id=name) for name in ("late", "prompt"))
        with (
            closing(PostgresDatabase(url, "catalog")) as slow,
            closing(PostgresDatabase(url, "catalog")) as quick,
            self._bus() as bus,
        ):
            listener = self._listen(bus, [events.ProjectChanged])
            with slow.write() as held_open:
                emit(held_open, late)
                with quick.write() as connection:
                    emit(connection, prompt)
                while _take(listener).key != "prompt":
                    pass
            while _take(listener).key != "late":
                pass
        self.struck.append("late")

    def _repeat_every_event(self):
        with self._bus() as bus:
            listener = self._listen(bus, EVENTS)
            (count,) = bus.lags().values()
            seen = [_take(listener) for _ in range(count)]
            ours = [each for each in seen if self._project.id.encode() in each.payload]
            assert topic_of(events.ImagesAdded) in {each.topic for each in ours}
            bus.publish(ours[::-1])
        self.struck.append("twice")

    def _send_garbage(self):
        with self._bus() as bus:
            bus.publish([GARBAGE])
        self.struck.append("garbage")

    def _bus(self):
        return closing(KafkaBus(kafka_settings(self._cluster)))

    def _listen(self, bus, kinds):
        group = unique("test")
        return bus.join("test", {group: list(map(topic_of, kinds))})[group]


def _take(listener):
    envelope = listener.poll(PATIENCE)
    if envelope is None:
        raise queue.Empty("the event never came")
    listener.acknowledge()
    return envelope


def as_log_entries(task, answer):
    """What the verdict log must hold for an answer: (task, crop or drawn box, verdict)."""
    if isinstance(task, Page):
        verdicts = (each if isinstance(each, str) else "relabel" for each in answer)
        pairs = zip(task.crops, verdicts, strict=True)
        return [(task.id, crop.id, str(verdict)) for crop, verdict in pairs if verdict != "skip"]
    if isinstance(task, Correction):
        return [(task.id, task.crop.id, str(answer) if isinstance(answer, str) else "yes")]
    return [(task.id, tuple(map(round, drawn.box)), "drawn") for drawn in answer.boxes]
