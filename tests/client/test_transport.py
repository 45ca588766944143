import queue
import socket
import threading
import time

import pytest
from tests.support.services import wait_until

from yesbox import channel, errors
from yesbox.transport import Stubs
from yesbox.v1 import training_pb2 as pb
from yesbox.v1.catalog_pb2 import ListProjectsRequest
from yesbox.v1.training_pb2_grpc import TrainingServiceServicer
from yesbox_services.runtime.service import Service


class Scripted(TrainingServiceServicer):
    """One call of each kind, each of which runs `step`."""

    def __init__(self, step=lambda: None):
        self.step, self.streams_ended = step, queue.Queue()

    def __call__(self, context):
        return Service(self)

    def ListJobs(self, request, context):
        self.step()
        return pb.ListJobsResponse()

    def WatchJob(self, request, context):
        context.add_callback(lambda: self.streams_ended.put(True))
        while context.is_active():
            yield pb.WatchJobResponse()
            self.step()

    def Evaluate(self, request_iterator, context):
        self.step()
        return pb.EvaluateResponse(ap=len(list(request_iterator)))


def calls(stubs):
    return [
        lambda: stubs.training.ListJobs(pb.ListJobsRequest()),
        lambda: list(stubs.training.WatchJob(pb.WatchJobRequest())),
        lambda: stubs.training.Evaluate(iter([pb.EvaluateRequest()])),
    ]


def raising(error):
    def step():
        step.calls += 1
        raise error

    step.calls = 0
    return step


@pytest.fixture
def dead_address():
    with socket.socket() as bound:  # Ours, but not listening.
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


def test_a_services_errors_arrive_as_they_were_raised_and_are_not_retried(start_services):
    servicer = Scripted()
    stubs = start_services(training=servicer).stubs
    for kind in [errors.YesboxError, *errors.YesboxError.__subclasses__()]:
        for call in calls(stubs):
            servicer.step = raising(kind("No café here."))
            with pytest.raises(errors.YesboxError) as caught:
                call()
            assert (type(caught.value), str(caught.value)) == (kind, "No café here.")
            assert servicer.step.calls == 1


def test_a_bug_in_a_service_is_one_line_however_long_its_message(start_services):
    stubs = start_services(training=Scripted(raising(ValueError("é" * 50_000 + "\nmore")))).stubs
    for call in calls(stubs):
        with pytest.raises(errors.YesboxError, match=r"^\w+ failed with ValueError: é+$"):
            call()


def test_a_server_that_is_down_gets_one_clear_line(dead_address, monkeypatch):
    monkeypatch.setattr(channel, "_RETRY_PAUSES", (0.01, 0.01))
    with Stubs.connect(dead_address) as stubs:
        for call in calls(stubs):
            with pytest.raises(errors.Unavailable, match=f"{dead_address} cannot be reached.*$"):
                call()


def test_a_call_is_retried_until_a_restarting_server_is_back(start_services):
    first = start_services(training=Scripted())
    first.stop()
    port = int(first.address.partition(":")[2])
    restart = threading.Timer(
        0.2, lambda: start_services(training=Scripted(), settings={"port": port})
    )
    restart.start()
    with Stubs.connect({"training": first.address}, token=first.token) as stubs:
        assert stubs.training.ListJobs(pb.ListJobsRequest()) == pb.ListJobsResponse()
        with pytest.raises(errors.InvalidInput, match=r"No address.*catalog"):
            stubs.catalog.ListProjects(ListProjectsRequest())
    restart.join()


def test_a_call_has_a_deadline_by_default(start_services, monkeypatch):
    monkeypatch.setattr(channel, "DEFAULT_DEADLINE_SECONDS", 0.1)
    stubs = start_services(training=Scripted(lambda: time.sleep(0.4))).stubs
    with pytest.raises(errors.Unavailable, match="in time"):
        stubs.training.ListJobs(pb.ListJobsRequest())


def test_an_error_in_the_callers_requests_reaches_the_caller(start_services):
    def requests():
        yield pb.EvaluateRequest()
        raise FileNotFoundError("a.jpg")

    stubs = start_services(training=Scripted()).stubs
    assert stubs.training.Evaluate(iter([pb.EvaluateRequest()] * 3)).ap == 3
    with pytest.raises(FileNotFoundError, match=r"a\.jpg"):
        stubs.training.Evaluate(requests())


def test_leaving_a_stream_cancels_it(start_services):
    servicer = Scripted(lambda: time.sleep(0.01))
    stream = start_services(training=servicer).stubs.training.WatchJob(pb.WatchJobRequest())
    next(stream)
    stream.close()
    wait_until(servicer.streams_ended.qsize, timeout=5)


def test_tls_never_falls_back_to_plain_text(start_services, monkeypatch):
    monkeypatch.setattr(channel, "_RETRY_PAUSES", ())
    running = start_services(training=Scripted())
    stubs = Stubs.connect(running.address, token=running.token, tls=True)
    with stubs, pytest.raises(errors.Unavailable, match="TLS"):
        stubs.training.ListJobs(pb.ListJobsRequest())


def test_closed_stubs_say_so(dead_address):
    stubs = Stubs.connect(dead_address)
    stubs.close()
    for call in calls(stubs):
        with pytest.raises(errors.Unavailable, match="closed"):
            call()


@pytest.mark.parametrize("address", ["", "localhost", "http://localhost:80", "localhost:99999"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(errors.InvalidInput, match="HOST:PORT"):
        Stubs.connect(address)
