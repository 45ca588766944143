"""A cluster's adapters, opened from the environment."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from minio.credentials.providers import StaticProvider
from sqlalchemy import func, select

from yesbox.s3 import open_s3
from yesbox_services.runtime.bus.kafka import KafkaBus
from yesbox_services.runtime.bus.kafka.settings import KafkaSettings
from yesbox_services.runtime.cluster.operations import Checks
from yesbox_services.runtime.cluster.settings import DatabaseSettings, S3Settings
from yesbox_services.runtime.database.postgresql import PostgresDatabase
from yesbox_services.runtime.objects.s3 import S3Store
from yesbox_services.runtime.outbox.tables import outbox
from yesbox_services.runtime.service import Gauge
from yesbox_services.runtime.settings import load


@dataclass(frozen=True)
class Adapters:
    databases: dict[str, PostgresDatabase]
    objects: S3Store
    bus: KafkaBus

    def checks(self) -> Checks:
        return {
            "postgresql": self._unsent_events,
            "s3": self.objects.check,
            "kafka": self.bus.check,
        }

    def gauges(self) -> list[Gauge]:
        return [
            Gauge(
                "yesbox_outbox_events", "Not yet taken by Kafka.", "service", self._unsent_events
            ),
            Gauge("yesbox_consumer_lag", "Events not yet handled.", "group", self.bus.lags),
        ]

    def _unsent_events(self) -> dict[str, int]:
        counts = {}
        for name, database in self.databases.items():
            with database.read() as connection:
                counts[name] = connection.scalar(select(func.count()).select_from(outbox)) or 0
        return counts


@contextmanager
def open_adapters(service_names: Sequence[str]) -> Iterator[Adapters]:
    records, s3, kafka = load(DatabaseSettings), load(S3Settings), load(KafkaSettings)
    credentials = StaticProvider(s3.access_key, s3.secret_key.get_secret_value())
    objects = S3Store(open_s3(s3.endpoint, credentials, s3.region, s3.ca_file), s3.bucket)
    objects.create_bucket()
    url = records.url.get_secret_value()
    with ExitStack() as opened:
        databases = {
            name: opened.enter_context(closing(PostgresDatabase(url, name, records.connections)))
            for name in service_names
        }
        yield Adapters(databases, objects, opened.enter_context(closing(KafkaBus(kafka))))
