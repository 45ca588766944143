"""One replica's membership of a Kafka consumer group. Offsets are committed after the work."""

import logging
import time
from collections.abc import Collection
from threading import Event

from kafka import OffsetAndMetadata, TopicPartition, errors
from kafka.consumer.fetcher import ConsumerRecord
from kafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor

from yesbox_services.runtime.bus import DeadLetter, Envelope
from yesbox_services.runtime.bus.kafka.broker import DEAD_LETTERS, Broker, reaching_kafka

logger = logging.getLogger(__name__)

# A poll cannot be interrupted, so this is how soon a stop is noticed.
_SLICE_SECONDS = 0.5
# A handler may download and convert a network. Heartbeats, not this, detect a dead replica.
_LONGEST_HANDLER_MS = 30 * 60_000
_COMMIT_MS = 10_000
_MAX_PROBLEM_LENGTH = 2000


class GroupConsumer:
    def __init__(self, broker: Broker, group: str, topics: Collection[str], stopped: Event) -> None:
        self._broker = broker
        self._group = group
        self._stopped = stopped
        self._topics = {broker.name_of(topic): topic for topic in topics}
        self._record: ConsumerRecord | None = None
        self._uncommitted: dict[TopicPartition, OffsetAndMetadata] = {}
        session_ms = int(1000 * broker.settings.session_seconds)
        self._kafka = broker.open_consumer(
            group,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=session_ms // 6,
            max_poll_interval_ms=_LONGEST_HANDLER_MS,
            # Neighbouring partitions, and so successive tickets, go to different replicas.
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
        )
        self._kafka.subscribe(list(self._topics))

    def poll(self, timeout: float) -> Envelope | None:
        self._commit()
        deadline = time.monotonic() + timeout
        while self._record is None and not self._stopped.is_set():
            left = deadline - time.monotonic()
            if left <= 0:
                break
            with reaching_kafka():
                polled = self._kafka.poll(1000 * min(left, _SLICE_SECONDS), max_records=1)
            self._keep_joining()
            self._record = next((records[0] for records in polled.values()), None)
        if self._record is None or self._stopped.is_set():
            return None
        return _as_envelope(self._record, self._topics[self._record.topic])

    def acknowledge(self) -> None:
        assert self._record is not None, "nothing has been polled"
        record, self._record = self._record, None
        place = TopicPartition(record.topic, record.partition)
        self._uncommitted[place] = OffsetAndMetadata(record.offset + 1)
        self._commit()

    def dead_letter(self, problem: str) -> None:
        assert self._record is not None, "nothing has been polled"
        headers = {
            "topic": self._topics[self._record.topic],
            "group": self._group,
            "problem": problem[:_MAX_PROBLEM_LENGTH],
        }
        self._broker.send([_as_envelope(self._record, DEAD_LETTERS)], headers)
        self.acknowledge()

    def close(self) -> None:
        """Leaves the group, so that the others take over at once."""
        self._kafka.close(autocommit=False, timeout_ms=2000)

    def _keep_joining(self) -> None:
        """kafka-python forgets a rebalance that new metadata began, if a poll ends within it.

        The replica would then send no heartbeat, and be dropped from its group for good.
        """
        coordinator = self._kafka._coordinator
        if coordinator.rejoining:
            coordinator.request_rejoin()

    def _commit(self) -> None:
        """What fails is tried again at the next poll, or a quiet partition would lag for ever."""
        # A partition's next owner handles its last event again.
        for lost in self._uncommitted.keys() - self._kafka.assignment():
            del self._uncommitted[lost]
        if not self._uncommitted:
            return
        try:
            self._kafka.commit(dict(self._uncommitted), _COMMIT_MS)
            self._uncommitted.clear()
        except errors.KafkaError as error:
            logger.warning("%s could not commit its place: %r", self._group, error)


def as_dead_letter(record: ConsumerRecord) -> DeadLetter:
    """Another producer's record must not keep the others from being listed and discarded."""
    headers = {"topic": "unknown", "group": "", "problem": "No service wrote this letter."}
    headers |= {name: (value or b"").decode(errors="replace") for name, value in record.headers}
    envelope = _as_envelope(record, headers["topic"])
    return DeadLetter(envelope, headers["group"], headers["problem"], record.timestamp / 1000)


def _as_envelope(record: ConsumerRecord, topic: str) -> Envelope:
    # Another producer's record may lack either.
    return Envelope(topic, (record.key or b"").decode(errors="replace"), record.value or b"")
