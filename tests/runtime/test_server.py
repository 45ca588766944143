import grpc
import pytest
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest
from grpc_reflection.v1alpha.reflection_pb2_grpc import ServerReflectionStub

from yesbox.errors import AccessDenied, NotReady
from yesbox.transport import Stubs
from yesbox.v1 import catalog_pb2
from yesbox_services.runtime.access import Gate
from yesbox_services.runtime.server import Listener, Server


@pytest.mark.parametrize("token", [None, "wrong"])
def test_every_call_is_refused_without_the_token(start_services, token):
    running = start_services("catalog")
    with Stubs.connect(running.address, token=token) as stubs:
        for method in catalog_pb2.DESCRIPTOR.services_by_name["CatalogService"].methods:
            request = GetMessageClass(method.input_type)()
            call = getattr(stubs.catalog, method.name)
            with pytest.raises(AccessDenied, match="YESBOX_TOKEN"):
                list(call([request] if method.client_streaming else request))


def test_health_is_open_and_reflection_needs_the_token(start_services):
    running = start_services("catalog")
    with grpc.insecure_channel(running.address, [("grpc.enable_http_proxy", 0)]) as channel:
        request = health_pb2.HealthCheckRequest(service="yesbox.v1.CatalogService")
        status = health_pb2_grpc.HealthStub(channel).Check(request).status
        assert status == health_pb2.HealthCheckResponse.SERVING

        with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
            ProtoReflectionDescriptorDatabase(channel).get_services()
        (listing,) = ServerReflectionStub(channel).ServerReflectionInfo(
            iter([ServerReflectionRequest(list_services="")]),
            metadata=[("authorization", f"Bearer {running.token}")],
        )
    assert request.service in [each.name for each in listing.list_services_response.service]


def test_a_taken_port_is_reported(start_services):
    host, _, port = start_services("catalog").address.partition(":")
    assert host == "127.0.0.1"
    with pytest.raises(NotReady, match=f"Port {port} is taken"):
        Server({}, Gate("token", lambda digest: None), Listener(port=int(port)))
