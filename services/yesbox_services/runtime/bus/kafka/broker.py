"""What a process asks of Kafka besides consuming: topics, offsets, and taking records."""

import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, errors
from kafka.admin import OffsetSpec

from yesbox.channel import MAX_MESSAGE_BYTES
from yesbox.errors import NotReady, Unavailable
from yesbox_services.runtime.bus import Envelope
from yesbox_services.runtime.bus.kafka.settings import KafkaSettings

DEAD_LETTERS = "dead-letters"
_PROTO_PACKAGE = "yesbox.v1."
# Of a topic of broadcasts. Only a closed segment is deleted, and a broker may sync every record.
_FLEETING = {
    "retention.ms": "3600000",
    "segment.ms": "600000",
    "flush.messages": str(2**63 - 1),
}


@contextmanager
def reaching_kafka() -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        raise Unavailable(f"Kafka is not available ({error}).") from error


class Broker:
    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self._options = settings.client_options()
        self._partition_counts: dict[str, int] = {}
        with reaching_kafka():
            self._admin = KafkaAdminClient(**self._options)
            self._producer = KafkaProducer(
                **self._options,
                allow_auto_create_topics=False,
                max_request_size=MAX_MESSAGE_BYTES,
                # The relay holds a transaction open meanwhile, and tries again afterwards.
                max_block_ms=settings.patience_ms,
                delivery_timeout_ms=2 * settings.patience_ms,
                metrics_enabled=False,
            )

    def name_of(self, topic: str) -> str:
        return self.settings.prefix + topic.removeprefix(_PROTO_PACKAGE)

    def check(self) -> None:
        with reaching_kafka():
            self._admin.describe_topics([self.name_of(DEAD_LETTERS)])

    def create_topics(self, topics: Collection[str], *, fleeting: bool = False) -> None:
        """Leaves those that exist as they are, and needs no right to create them."""
        unknown = {self.name_of(t): t for t in topics if t not in self._partition_counts}
        if not unknown:
            return
        with reaching_kafka():
            missing = unknown.keys() - set(self._admin.list_topics())
            if missing:
                layouts = {name: self._layout(unknown[name], fleeting) for name in missing}
                for outcome in self._admin.create_topics(layouts, raise_errors=False)["topics"]:
                    if outcome["error_code"] not in (0, errors.TopicAlreadyExistsError.errno):
                        cause = outcome["error_message"]
                        raise NotReady(f"Kafka refused the topic {outcome['name']}: {cause}")
            self._admin.wait_for_topics(list(unknown), self.settings.patience_ms)
            for described in self._admin.describe_topics(list(unknown)):
                self._partition_counts[unknown[described["name"]]] = len(described["partitions"])

    def send(self, envelopes: Sequence[Envelope], headers: Mapping[str, str] | None = None) -> None:
        self.create_topics({envelope.topic for envelope in envelopes})
        with reaching_kafka():
            receipts = [
                self._producer.send(
                    self.name_of(envelope.topic),
                    envelope.payload,
                    envelope.key.encode(),
                    [
                        (name, text.encode(errors="replace"))
                        for name, text in (headers or {}).items()
                    ],
                    _spread(envelope.key) % self._partition_counts[envelope.topic],
                )
                for envelope in envelopes
            ]
            for receipt in receipts:
                receipt.get(3 * self.settings.patience_seconds)

    def partitions(self, topics: Collection[str]) -> list[TopicPartition]:
        self.create_topics(topics)
        return [
            TopicPartition(self.name_of(topic), number)
            for topic in topics
            for number in range(self._partition_counts[topic])
        ]

    def backlog(self, group: str, topics: Collection[str]) -> dict[TopicPartition, range]:
        """The offsets of each partition that a group has yet to commit."""
        group_id, partitions = self.settings.prefix + group, self.partitions(topics)
        with reaching_kafka():
            committed = self._admin.list_group_offsets(group_id)[group_id]
            first, end = (
                self._admin.list_partition_offsets(dict.fromkeys(partitions, spec))
                for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
        return {
            each: range(
                max(first[each].offset, committed.get(each, first[each]).offset), last.offset
            )
            for each, last in end.items()
        }

    def open_consumer(self, group: str | None, **options: Any) -> KafkaConsumer:
        """With no group, it has no place of its own, and begins at the end."""
        with reaching_kafka():
            return KafkaConsumer(
                **self._options | options,
                group_id=group and self.settings.prefix + group,
                enable_auto_commit=False,
                auto_offset_reset="earliest" if group else "latest",
                allow_auto_create_topics=False,
                metrics_enabled=False,
            )

    def close(self) -> None:
        self._producer.close(timeout=1)
        self._admin.close()

    def _layout(self, topic: str, fleeting: bool) -> dict[str, Any]:
        configs = {"max.message.bytes": str(MAX_MESSAGE_BYTES)} | (_FLEETING if fleeting else {})
        partitions = self.settings.partitions
        if topic == DEAD_LETTERS:
            configs["retention.ms"], partitions = "-1", 1
        return {
            "num_partitions": partitions,
            "replication_factor": self.settings.replication,
            "configs": configs,
        }


def _spread(key: str) -> int:
    """Hashing successive tickets would leave some workers idle while others have a queue."""
    return int(key) if key.isdecimal() else zlib.crc32(key.encode())
