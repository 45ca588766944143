"""The life of a replica of gRPC services: start, be ready, drain at SIGTERM."""

import logging
import threading
from collections.abc import Sequence

from prometheus_client import REGISTRY

from yesbox.transport import Stubs
from yesbox.workspace import SERVICE_NAMES
from yesbox_services.runtime.cluster.adapters import open_adapters
from yesbox_services.runtime.cluster.operations import operations_port
from yesbox_services.runtime.cluster.settings import ServiceSettings
from yesbox_services.runtime.host import Host, Site
from yesbox_services.runtime.logs import log_as_json
from yesbox_services.runtime.metrics import GaugeCollector
from yesbox_services.runtime.migrations import migrate_service
from yesbox_services.runtime.process import wait_for_signal
from yesbox_services.runtime.settings import load

logger = logging.getLogger(__name__)


def serve(names: Sequence[str]) -> None:
    """Runs until SIGTERM or Ctrl-C. Needs the main thread."""
    settings = load(ServiceSettings)
    log_as_json(",".join(names), settings.log_level)
    token = settings.root_token.get_secret_value()
    with (
        operations_port(settings) as readiness,
        Stubs.connect(settings.peer_addresses, token=token, tls=settings.peer_tls) as stubs,
        open_adapters(names) as adapters,
    ):
        site = Site(
            adapters.databases, adapters.objects, adapters.bus, stubs, token, settings.listener
        )
        host = Host(site, names, settings)
        gauges = [gauge for service in host.services.values() for gauge in service.gauges]
        REGISTRY.register(GaugeCollector([*adapters.gauges(), *gauges]))
        with readiness.serving(adapters.checks(), host.server.report_readiness):
            wait_for_signal(lambda: logger.info("listening on %s", host.address), threading.Event())
        logger.info("draining")
        host.stop(settings.drain_seconds)
    logger.info("stopped")


def migrate() -> None:
    """Does for all services what each does at its start, so that a fault stops a rollout early."""
    log_as_json("migrate", "INFO")
    with open_adapters(SERVICE_NAMES) as adapters:
        for name, database in adapters.databases.items():
            migrate_service(database, name)
    logger.info("the bucket and the tables are up to date, and Kafka answers")
