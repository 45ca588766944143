"""The catalog's calls for whoever runs the server: tokens, dead letters and resynchronising."""

from contextlib import suppress

import grpc
from sqlalchemy import select

from yesbox.errors import NotFound
from yesbox.v1 import administration_pb2 as pb
from yesbox.v1.catalog_pb2_grpc import CatalogServiceServicer
from yesbox.v1.events_pb2 import EventsLost, ImagesAdded
from yesbox_services.catalog import images, tokens
from yesbox_services.catalog.tables import projects
from yesbox_services.runtime.outbox import emit
from yesbox_services.runtime.service import Context

_MAX_LETTERS_LISTED = 1000


class AdministrationServicer(CatalogServiceServicer):
    def __init__(self, context: Context) -> None:
        self._database = context.database
        self._bus = context.bus

    def CreateToken(
        self, request: pb.CreateTokenRequest, context: grpc.ServicerContext
    ) -> pb.CreateTokenResponse:
        with self._database.write() as connection:
            token = tokens.create(connection, request.token, request.secret_sha256)
        return pb.CreateTokenResponse(token=token)

    def ListTokens(
        self, request: pb.ListTokensRequest, context: grpc.ServicerContext
    ) -> pb.ListTokensResponse:
        with self._database.read() as connection:
            return pb.ListTokensResponse(tokens=tokens.list_all(connection))

    def RevokeToken(
        self, request: pb.RevokeTokenRequest, context: grpc.ServicerContext
    ) -> pb.RevokeTokenResponse:
        with self._database.write() as connection:
            tokens.revoke(connection, request.name)
        return pb.RevokeTokenResponse()

    def FindToken(
        self, request: pb.FindTokenRequest, context: grpc.ServicerContext
    ) -> pb.FindTokenResponse:
        return pb.FindTokenResponse(token=tokens.find(self._database, request.secret_sha256))

    def ListDeadLetters(
        self, request: pb.ListDeadLettersRequest, context: grpc.ServicerContext
    ) -> pb.ListDeadLettersResponse:
        letters = self._bus.dead_letters()
        response = pb.ListDeadLettersResponse(total=len(letters))
        for letter in letters[-_MAX_LETTERS_LISTED:]:
            listed = response.dead_letters.add(
                group=letter.group, topic=letter.envelope.topic, problem=letter.problem
            )
            listed.fail_time.FromSeconds(int(letter.failed_at))
        return response

    def ClearDeadLetters(
        self, request: pb.ClearDeadLettersRequest, context: grpc.ServicerContext
    ) -> pb.ClearDeadLettersResponse:
        cleared = self._bus.clear_dead_letters(replay=request.replay)
        return pb.ClearDeadLettersResponse(cleared=cleared)

    def Resync(self, request: pb.ResyncRequest, context: grpc.ServicerContext) -> pb.ResyncResponse:
        with self._database.read() as connection:
            project_ids = connection.scalars(select(projects.c.id)).all()
        for project_id in project_ids:
            with suppress(NotFound):  # It has been deleted meanwhile.
                self._announce_again(project_id)
        return pb.ResyncResponse()

    def _announce_again(self, project_id: str) -> None:
        page_token = ""
        while True:
            with self._database.write() as connection:
                page, page_token = images.get_page(connection, project_id, 0, page_token)
                emit(connection, ImagesAdded(project_id=project_id, images=page))
                if not page_token:
                    emit(connection, EventsLost(project_id=project_id))
                    return
