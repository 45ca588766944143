"""What the embedded bus does beyond the contract. Each `open_bus()` stands for another process."""

import random
import statistics
import time

import pytest

from yesbox_services.runtime.bus import Envelope
from yesbox_services.runtime.bus.sqlite import SqliteBus
from yesbox_services.runtime.bus.tables import events


@pytest.fixture
def open_bus(tmp_path):
    opened = []

    def open_one():
        opened.append(SqliteBus(tmp_path / "bus.sqlite", ["early", "late"]))
        return opened[-1]

    yield open_one
    for bus in opened:
        bus.close()


def send(bus, topic, *payloads):
    bus.publish([Envelope(topic, "key", payload) for payload in payloads])


def consume(consumer):
    payloads = []
    while envelope := consumer.poll(0.03):
        payloads.append(envelope.payload)
        consumer.acknowledge()
    return payloads


def test_each_group_gets_all_events_of_its_topics_in_order(open_bus):
    bus = open_bus()
    topics = {"a": "x", "b": "xy", "c": "z"}
    groups = bus.join("early", topics)
    bus.join("late", {})
    chosen = random.Random(0).choices("wxyz", k=40)
    for number, topic in enumerate(chosen):
        send(bus, topic, bytes([number]))
    for name, consumer in groups.items():
        assert consume(consumer) == [bytes([n]) for n, t in enumerate(chosen) if t in topics[name]]


def test_events_wait_for_a_service_that_has_never_run_and_are_pruned_after(open_bus):
    bus = open_bus()
    early = bus.join("early", {"a": ["x"], "dropped": ["x"]})["a"]
    send(bus, "x", b"1")
    send(bus, "unread", b"2")
    assert consume(early) == [b"1"]

    late = open_bus().join("late", {"b": ["x"]})["b"]
    assert consume(late) == [b"1"]
    bus.join("early", {"a": ["x"]})
    with bus.database.read() as connection:
        assert connection.execute(events.select()).all() == []

    send(bus, "x", b"3")
    assert consume(early) == [b"3"]
    assert late.poll(5).payload == b"3"


def test_an_event_from_another_process_arrives_promptly(open_bus):
    sender, consumer = open_bus(), open_bus().join("early", {"a": ["x"]})["a"]
    delays = []
    for _ in range(9):
        assert consumer.poll(0.03) is None
        send(sender, "x", b"")
        sent = time.monotonic()
        assert consumer.poll(5)
        delays.append(time.monotonic() - sent)
        consumer.acknowledge()
    assert statistics.median(delays) < 0.05
