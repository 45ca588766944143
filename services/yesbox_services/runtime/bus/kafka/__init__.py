"""A cluster's bus: Apache Kafka, with a topic for each type of event and one for dead letters."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from threading import Event

from kafka import KafkaConsumer, OffsetAndMetadata

from yesbox_services.runtime.bus import Consumer, DeadLetter, Envelope
from yesbox_services.runtime.bus.kafka.broker import DEAD_LETTERS, Broker, reaching_kafka
from yesbox_services.runtime.bus.kafka.consumer import GroupConsumer, as_dead_letter
from yesbox_services.runtime.bus.kafka.settings import KafkaSettings

# Its committed offset divides the letters that have been dealt with from those that wait.
_OPERATORS = "operators"
_LISTEN_MS = 500


class KafkaBus:
    def __init__(self, settings: KafkaSettings) -> None:
        self._broker = Broker(settings)
        self._stopped = Event()
        self._consumers: list[GroupConsumer] = []
        self._groups: dict[str, Collection[str]] = {}

    def publish(self, envelopes: Sequence[Envelope]) -> None:
        self._broker.send(envelopes)

    def join(self, service: str, groups: Mapping[str, Collection[str]]) -> dict[str, Consumer]:
        self._broker.create_topics({DEAD_LETTERS}.union(*groups.values()))
        joined: dict[str, Consumer] = {}
        for group, topics in groups.items():
            joined[group] = consumer = GroupConsumer(self._broker, group, topics, self._stopped)
            self._consumers.append(consumer)
        self._groups |= groups
        return joined

    def broadcast(self, envelopes: Sequence[Envelope]) -> None:
        self._broker.create_topics({envelope.topic for envelope in envelopes}, fleeting=True)
        self._broker.send(envelopes)

    def listen(self, topic: str, hear: Callable[[bytes], None], until: Event) -> None:
        self._broker.create_topics([topic], fleeting=True)
        with reaching_kafka(), closing(self._broker.open_consumer(None)) as reader:
            reader.assign(self._broker.partitions([topic]))
            while not until.is_set():
                for records in reader.poll(_LISTEN_MS).values():
                    for record in records:
                        hear(record.value or b"")

    def check(self) -> None:
        self._broker.check()

    def lags(self) -> dict[str, int]:
        """How many events wait for each group that has been joined here."""
        return {group: self._lag(group, topics) for group, topics in self._groups.items()}

    def dead_letters(self) -> list[DeadLetter]:
        if not self._lag(_OPERATORS, [DEAD_LETTERS]):  # Spares `status` a new connection.
            return []
        with reaching_kafka(), closing(self._broker.open_consumer(_OPERATORS)) as reader:
            return self._read_dead_letters(reader)[0]

    def clear_dead_letters(self, *, replay: bool) -> int:
        with reaching_kafka(), closing(self._broker.open_consumer(_OPERATORS)) as reader:
            letters, end = self._read_dead_letters(reader)
            if replay:
                self.publish([letter.envelope for letter in letters])
            reader.commit(dict.fromkeys(reader.assignment(), OffsetAndMetadata(end)))
        return len(letters)

    def stop_polling(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        self.stop_polling()
        for consumer in self._consumers:
            consumer.close()
        self._broker.close()

    def _lag(self, group: str, topics: Collection[str]) -> int:
        return sum(map(len, self._broker.backlog(group, topics).values()))

    def _read_dead_letters(self, reader: KafkaConsumer) -> tuple[list[DeadLetter], int]:
        """Returns those that wait, and the offset after them."""
        ((partition, waiting),) = self._broker.backlog(_OPERATORS, [DEAD_LETTERS]).items()
        reader.assign([partition])
        reader.seek(partition, waiting.start)
        records = []
        while reader.position(partition) < waiting.stop:
            self._broker.check()  # A poll would not tell that Kafka has gone.
            records += reader.poll(1000).get(partition, [])
        return [as_dead_letter(each) for each in records if each.offset in waiting], waiting.stop
