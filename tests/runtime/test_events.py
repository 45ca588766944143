"""From a transaction in one service to a handler in another."""

import queue
import threading

import pytest
from tests.support.services import wait_until

from yesbox.errors import NotReady, Unavailable
from yesbox.v1.events_pb2 import ProjectChanged, ProjectDeleted
from yesbox.v1.oracle_pb2_grpc import OracleServiceServicer
from yesbox_services.runtime.bus import Envelope, topic_of
from yesbox_services.runtime.bus.tables import dead_letters
from yesbox_services.runtime.outbox import emit, relay_pending
from yesbox_services.runtime.outbox.tables import outbox
from yesbox_services.runtime.service import Service, Subscription


def service(*subscriptions, workers=()):
    return lambda context: Service(OracleServiceServicer(), subscriptions, workers)


def all_rows(database, table):
    with database.read() as connection:
        return connection.execute(table.select()).all()


def test_an_event_is_sent_if_and_only_if_its_transaction_commits(start_services):
    running = start_services(oracle=service())
    database, listener = running.contexts["oracle"].database, running.listen(ProjectChanged)
    with pytest.raises(ZeroDivisionError), database.write() as connection:
        emit(connection, ProjectChanged(project_id="undone"))
        raise ZeroDivisionError
    with database.write() as connection:
        for number in range(150):
            emit(connection, ProjectChanged(project_id=str(number)))

    assert [listener.get(2).project_id for _ in range(150)] == [str(n) for n in range(150)]
    wait_until(lambda: not all_rows(database, outbox))


def test_an_event_that_the_bus_did_not_take_is_sent_after_a_restart(start_services):
    class BrokenBus:
        def publish(self, envelopes):
            raise OSError("disk full")

    first = start_services(oracle=service())
    first.stop()
    database = first.contexts["oracle"].database
    with database.write() as connection:
        emit(connection, ProjectChanged(project_id="p"))
    with pytest.raises(OSError, match="disk full"):
        relay_pending(database, BrokenBus())
    database.close()

    assert start_services(oracle=service()).listen(ProjectChanged).get().project_id == "p"


@pytest.mark.parametrize(
    ("errors", "calls", "fails"),
    [
        ([KeyError()] * 3, 4, False),
        ([KeyError()] * 9, 4, True),
        ([NotReady("no model")] * 9, 1, True),
        ([Unavailable("peer is down")] * 5, 6, False),
    ],
)
def test_what_a_failing_handler_leads_to(start_services, errors, calls, fails):
    seen, failures, remaining = [], [], list(errors)

    def handle(event):
        seen.append(event.project_id)
        if event.project_id == "bad" and remaining:
            raise remaining.pop()

    def on_failure(event, error):
        failures.append((event.project_id, error))

    running = start_services(
        oracle=service(Subscription("s", {ProjectChanged: handle}, on_failure))
    )
    running.publish(ProjectChanged(project_id="bad"))
    running.publish(ProjectChanged(project_id="next"))
    wait_until(lambda: "next" in seen)

    assert seen == ["bad"] * calls + ["next"]
    assert failures == [("bad", errors[0])] * fails
    assert len(all_rows(running.bus.database, dead_letters)) == fails


def test_garbage_is_set_aside(start_services):
    seen = queue.Queue()
    running = start_services(oracle=service(Subscription("s", {ProjectChanged: seen.put})))
    running.bus.publish([Envelope(topic_of(ProjectChanged), "", b"\xff\xff")])
    running.publish(ProjectChanged(project_id="next"))

    assert seen.get(timeout=5).project_id == "next"
    assert [row.payload for row in all_rows(running.bus.database, dead_letters)] == [b"\xff\xff"]


def test_a_waiting_handler_blocks_no_other_and_its_event_survives_a_stop(start_services):
    tried, seen = threading.Event(), queue.Queue()

    def wait_for_peer(event):
        tried.set()
        raise Unavailable("peer is down")

    quick = Subscription("quick", {ProjectDeleted: seen.put})
    running = start_services(
        oracle=service(Subscription("slow", {ProjectChanged: wait_for_peer}), quick)
    )
    running.publish(ProjectChanged(project_id="held"))
    assert tried.wait(5)
    running.publish(ProjectDeleted(project_id="passes"))
    assert seen.get(timeout=5).project_id == "passes"
    running.stop()

    start_services(oracle=service(Subscription("slow", {ProjectChanged: seen.put}), quick))
    assert seen.get(timeout=5).project_id == "held"


def test_a_worker_that_raises_is_started_again_and_is_waited_for(start_services):
    steps = []

    def work(stopping):
        steps.append("began")
        if len(steps) == 1:
            raise KeyError
        stopping.wait()
        steps.append("ended")

    running = start_services(oracle=service(workers=[work]))
    wait_until(lambda: len(steps) == 2)
    running.stop()
    assert steps == ["began", "began", "ended"]
