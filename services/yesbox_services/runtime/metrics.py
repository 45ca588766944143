"""What Prometheus is told: timings as they happen, and gauges that are read when it asks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from prometheus_client import Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from yesbox.errors import Unavailable
from yesbox_services.runtime.service import Gauge

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120, 600)

CALL_SECONDS = Histogram(
    "yesbox_call_seconds", "Time to answer a gRPC call.", ["method", "code"], buckets=_BUCKETS
)
EVENT_SECONDS = Histogram(
    "yesbox_event_seconds", "Time to handle an event, with retries.", ["event"], buckets=_BUCKETS
)
PAGE_SECONDS = Histogram(
    "yesbox_page_seconds", "Time to answer a browser.", ["status"], buckets=_BUCKETS
)


class GaugeCollector(Collector):
    def __init__(self, gauges: Sequence[Gauge]) -> None:
        self._gauges = gauges

    def describe(self) -> list[GaugeMetricFamily]:
        """Keeps the registry from reading every gauge when it is registered."""
        return []

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for gauge in self._gauges:
            # The other metrics matter most while a dependency is down.
            with suppress(Unavailable):
                family = GaugeMetricFamily(gauge.name, gauge.description, labels=[gauge.label])
                for label, value in gauge.read().items():
                    family.add_metric([label], value)
                yield family
