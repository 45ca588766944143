"""Services inside the test's process, over real gRPC on a temporary workspace."""

import queue
import time
from contextlib import ExitStack

from yesbox.transport import Stubs
from yesbox.v1 import proposals_pb2, proposals_pb2_grpc
from yesbox.workspace import Workspace
from yesbox_services.runtime.bus import Envelope, topic_of
from yesbox_services.runtime.embedded import embedded_site
from yesbox_services.runtime.host import Host
from yesbox_services.runtime.service import Service
from yesbox_services.runtime.settings import Settings


class RunningServices:
    """Runs the real services in `names`, and stand-ins given as `name=create_function`.

    `stubs` calls them; `address` and `token` suit `yesbox.connect`; `contexts[name]` reaches a
    service's database. `publish` and `listen` play the part of services that do not run.
    """

    def __init__(self, root, *names, settings=None, **stand_ins):
        self.workspace = Workspace(root)
        self.token = self.workspace.token
        quick = {"peer_patience_seconds": 0, "event_retry_seconds": 0.01, "port": 0}
        with ExitStack() as resources:
            claims = {name: self.workspace.claim(name) for name in (*names, *stand_ins)}
            for claim in claims.values():
                resources.callback(claim.release)
            settings = Settings(**quick | (settings or {}))
            site = resources.enter_context(embedded_site(self.workspace, claims, settings))
            host = Host(site, list(claims), settings, stand_ins)
            resources.callback(host.stop, 3)
            self.stubs = resources.enter_context(Stubs.peers(self.workspace, patience=0))
            self._resources = resources.pop_all()
        self.address, self.contexts, self.bus = host.address, host.contexts, site.bus

    def publish(self, event):
        self.bus.publish([Envelope(topic_of(type(event)), "", event.SerializeToString())])

    def listen(self, kind):
        """Returns a reader of all events of a type. Call it before they are sent."""
        group = f"test.{kind.__name__}"
        return Listener(kind, self.bus.join(group, {group: [topic_of(kind)]})[group])

    def stop(self):
        self._resources.close()


class Listener:
    def __init__(self, kind, consumer):
        self._kind, self._consumer = kind, consumer

    def get(self, timeout=10):
        """Returns the next event, or raises queue.Empty."""
        envelope = self._consumer.poll(timeout)
        if envelope is None:
            raise queue.Empty(f"no {self._kind.__name__} within {timeout} s")
        self._consumer.acknowledge()
        return self._kind.FromString(envelope.payload)

    def drain(self, quiet_seconds=0.2):
        """Returns the events that come until there is a pause."""
        events = []
        while self._consumer.poll(quiet_seconds):
            events.append(self.get())
        return events


class LabelsOnlyProposals(proposals_pb2_grpc.ProposalsServiceServicer):
    """A stand-in for the proposals service that loads no model. Pass it as `proposals=`."""

    def __init__(self, labels=("N/A", "person", "car", "traffic light", "knife")):
        self.labels, self.asked_for = labels, []

    def __call__(self, context):
        return Service(self)

    def ListPretrainedLabels(self, request, context):
        self.asked_for.append(request.pretrained_model)
        return proposals_pb2.ListPretrainedLabelsResponse(labels=self.labels)


def wait_until(condition, timeout=20, pause=0.01):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(pause)
    return value
