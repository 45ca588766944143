"""Embedded mode's adapters: SQLite and files in a workspace, and a port on loopback."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager

from yesbox.transport import Stubs
from yesbox.workspace import SERVICE_NAMES, Claim, Workspace
from yesbox_services.runtime.bus.sqlite import SqliteBus
from yesbox_services.runtime.database.sqlite import SqliteDatabase
from yesbox_services.runtime.host import Site
from yesbox_services.runtime.objects.files import FileStore
from yesbox_services.runtime.server import Listener
from yesbox_services.runtime.settings import Settings


@contextmanager
def embedded_site(
    workspace: Workspace, claims: Mapping[str, Claim], settings: Settings
) -> Iterator[Site]:
    """For the services that `claims` name. The caller releases the claims afterwards."""

    def announce(address: str | None) -> None:
        for claim in claims.values():
            claim.publish(address)

    records = workspace.records
    with ExitStack() as opened:
        yield Site(
            bus=opened.enter_context(closing(SqliteBus(records / "bus.sqlite", SERVICE_NAMES))),
            databases={
                name: opened.enter_context(closing(SqliteDatabase(records / f"{name}.sqlite")))
                for name in claims
            },
            objects=FileStore(workspace.objects),
            stubs=opened.enter_context(
                Stubs.peers(workspace, patience=settings.peer_patience_seconds)
            ),
            root_token=workspace.token,
            listener=Listener(port=settings.port),
            announce=announce,
            embedded=True,
        )
