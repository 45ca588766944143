"""What every bus must do. Each `open_bus()` stands for another process."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from kafka.errors import KafkaTimeoutError
from tests.support.servers import kafka_settings, on_servers, start_kafka_with_tls, unique
from tests.support.services import wait_until

from yesbox.errors import Unavailable
from yesbox_services.runtime.bus import Envelope
from yesbox_services.runtime.bus.kafka import KafkaBus
from yesbox_services.runtime.bus.sqlite import SqliteBus

PATIENCE = 60
only_kafka = pytest.mark.parametrize("open_bus", [on_servers("kafka")], indirect=True)


@pytest.fixture(params=["sqlite", on_servers("kafka")])
def open_bus(request, tmp_path):
    """Kafka is reached over TLS, with SASL."""
    opened, prefix = [], unique("contract") + "."

    def open_one(**changes):
        if request.param == "sqlite":
            opened.append(SqliteBus(tmp_path / "bus.sqlite", ["early", "late"]))
        else:
            servers = request.getfixturevalue("servers")
            options = start_kafka_with_tls(servers) | {"prefix": prefix, "partitions": 2} | changes
            opened.append(KafkaBus(kafka_settings(servers, **options)))
        return opened[-1]

    yield open_one
    for bus in opened:
        bus.close()


def send(bus, topic, *payloads):
    bus.publish([Envelope(topic, "key", payload) for payload in payloads])


def take(consumer, count):
    """Exactly so many must come."""
    envelopes = []
    for _ in range(count):
        envelopes.append(consumer.poll(PATIENCE))
        consumer.acknowledge()
    assert consumer.poll(0.1) is None
    return envelopes


def test_each_group_gets_its_topics_in_the_order_of_each_key(open_bus):
    bus, topics, choose = open_bus(), {"a": "x", "b": "xy"}, random.Random(0).choice
    groups = bus.join("early", topics)
    sent = [Envelope(choose("xyz"), choose(["k", "é", "7", ""]), bytes([n])) for n in range(40)]
    bus.publish(sent)

    def by_key(envelopes):
        return sorted(envelopes, key=lambda envelope: (envelope.topic, envelope.key))

    for name, consumer in groups.items():
        expected = [envelope for envelope in sent if envelope.topic in topics[name]]
        assert by_key(take(consumer, len(expected))) == by_key(expected)


def test_only_an_unacknowledged_event_comes_again_after_a_restart(open_bus):
    bus = open_bus()
    consumer = bus.join("early", {"a": ["x"]})["a"]
    send(bus, "x", b"done", b"dead", b"interrupted")
    consumer.poll(PATIENCE)
    consumer.acknowledge()
    consumer.poll(PATIENCE)
    consumer.dead_letter("broken")
    interrupted = Envelope("x", "key", b"interrupted")
    assert consumer.poll(PATIENCE) == consumer.poll(PATIENCE) == interrupted
    bus.close()

    assert take(open_bus().join("early", {"a": ["x"]})["a"], 1) == [interrupted]


def test_events_of_any_size_wait_for_a_service_that_has_never_run(open_bus):
    payloads = [b"", random.Random(0).randbytes(1_200_000)]
    send(open_bus(), "x", *payloads)
    consumer = open_bus().join("late", {"b": ["x"]})["b"]
    assert [envelope.payload for envelope in take(consumer, 2)] == payloads


def test_dead_letters_are_listed_until_they_are_replayed_or_discarded(open_bus):
    bus, operator = open_bus(), open_bus()
    consumer = bus.join("early", {"a": ["x"]})["a"]
    assert operator.dead_letters() == []
    send(bus, "x", b"1", b"2")
    for problem in ("first", "sécond"):
        consumer.poll(PATIENCE)
        consumer.dead_letter(problem)
    letters = operator.dead_letters()
    assert [(each.envelope, each.group, each.problem) for each in letters] == [
        (Envelope("x", "key", b"1"), "a", "first"),
        (Envelope("x", "key", b"2"), "a", "sécond"),
    ]
    assert letters[0].failed_at == pytest.approx(time.time(), abs=PATIENCE)

    assert operator.clear_dead_letters(replay=True) == 2
    assert operator.dead_letters() == []
    assert consumer.poll(PATIENCE).payload == b"1"
    consumer.dead_letter("again")
    assert operator.clear_dead_letters(replay=False) == 1
    assert operator.clear_dead_letters(replay=True) == 0
    assert [envelope.payload for envelope in take(consumer, 1)] == [b"2"]


def test_a_broadcast_reaches_all_who_listen_and_nobody_who_comes_later(open_bus):
    bus, ended, heard = open_bus(), threading.Event(), [[], []]

    def has_reached_all():
        bus.broadcast([Envelope("x", "key", b"now"), Envelope("y", "key", b"other")])
        return all(heard)

    bus.broadcast([Envelope("x", "key", b"before")])
    with ThreadPoolExecutor() as pool:
        listening = [pool.submit(bus.listen, "x", each.append, ended) for each in heard]
        try:
            wait_until(has_reached_all, PATIENCE, pause=0.05)
        finally:
            ended.set()
    assert [each.result() for each in listening] == [None, None]
    assert set(heard[0]) == set(heard[1]) == {b"now"}


def test_a_stop_ends_a_poll_that_waits(open_bus):
    bus = open_bus()
    consumer = bus.join("early", {"a": ["x"]})["a"]
    with ThreadPoolExecutor() as pool:
        polling = pool.submit(consumer.poll, 600)
        time.sleep(0.1)
        bus.stop_polling()
        assert polling.result(PATIENCE) is None


@only_kafka
def test_successive_tickets_go_to_the_replicas_in_turn(open_bus):
    buses = [open_bus(), open_bus()]
    consumers = [bus.join("early", {"a": ["x"]})["a"] for bus in buses]

    def each_has_a_partition(polling):
        polling.poll(0.1)
        return [len(consumer._kafka.assignment()) for consumer in consumers] == [1, 1]

    # Not in turns: kafka-python repeats a join that ended between two polls, and so for ever.
    with ThreadPoolExecutor() as pool:
        conditions = [partial(each_has_a_partition, consumer) for consumer in consumers]
        list(pool.map(partial(wait_until, timeout=PATIENCE, pause=0), conditions))
    buses[0].publish([Envelope("x", str(ticket), b"") for ticket in range(6)])
    assert buses[0].lags() == {"a": 6}
    shares = sorted("".join(envelope.key for envelope in take(each, 3)) for each in consumers)
    assert shares == ["024", "135"]
    assert buses[0].lags() == {"a": 0}


@only_kafka
def test_a_poll_that_ends_in_the_middle_of_a_rebalance_loses_no_partition(open_bus):
    bus = open_bus()
    consumer = bus.join("early", {"a": ["x"]})["a"]
    send(bus, "x", b"")
    take(consumer, 1)

    def has_the_new_partition():
        consumer.poll(0.001)
        return len(consumer._kafka.assignment()) == 3

    def partition_count():
        return len(consumer._kafka.partitions_for_topic(topic))

    topic = bus._broker.name_of("x")
    bus._broker._admin.create_partitions({topic: 3})
    # Listing the topics refreshes the metadata, as the consumer would within five minutes.
    wait_until(lambda: consumer._kafka.topics() and partition_count() == 3, PATIENCE)
    wait_until(has_the_new_partition, PATIENCE, pause=0)


@only_kafka
def test_a_wrong_password_is_reported_and_not_repeated(open_bus, caplog):
    with pytest.raises(Unavailable, match="Kafka") as caught:
        open_bus(password="not-the-password", patience_seconds=1)
    assert "not-the-password" not in f"{caught.value} {caplog.text}"


@only_kafka
def test_a_commit_that_failed_is_made_later(open_bus, monkeypatch):
    def time_out(*arguments):
        raise KafkaTimeoutError

    bus = open_bus()
    consumer = bus.join("early", {"a": ["x"]})["a"]
    send(bus, "x", b"")
    consumer.poll(PATIENCE)
    with monkeypatch.context() as outage:
        outage.setattr(consumer._kafka, "commit", time_out)
        consumer.acknowledge()
    assert bus.lags() == {"a": 1}
    assert consumer.poll(0.1) is None
    assert bus.lags() == {"a": 0}
