"""The oracle's calls about the labels as a whole."""

from collections.abc import Iterator

import grpc

from yesbox.v1 import oracle_pb2 as pb
from yesbox.v1.oracle_pb2_grpc import OracleServiceServicer
from yesbox_services.oracle import audits, doubts, exports, history, reviewers, round_images
from yesbox_services.oracle.transactions import Transactions


class OversightServicer(OracleServiceServicer):
    def __init__(self, records: Transactions) -> None:
        self._records = records

    def BrowseLabels(
        self, request: pb.BrowseLabelsRequest, context: grpc.ServicerContext
    ) -> pb.BrowseLabelsResponse:
        with self._records.writing(request.project_id) as scope:
            return doubts.browse(scope, request)

    def ExportLabels(
        self, request: pb.ExportLabelsRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.ExportLabelsResponse]:
        with self._records.reading(request.project_id) as scope:
            yield from exports.stream(scope, only_complete=request.only_complete)

    def SampleImages(
        self, request: pb.SampleImagesRequest, context: grpc.ServicerContext
    ) -> pb.SampleImagesResponse:
        with self._records.reading(request.project_id) as scope:
            return pb.SampleImagesResponse(image_ids=round_images.choose(scope))

    def GetHistory(
        self, request: pb.GetHistoryRequest, context: grpc.ServicerContext
    ) -> pb.GetHistoryResponse:
        with self._records.reading(request.project_id) as scope:
            return history.report(scope)

    def ListReviewers(
        self, request: pb.ListReviewersRequest, context: grpc.ServicerContext
    ) -> pb.ListReviewersResponse:
        with self._records.reading(request.project_id) as scope:
            return pb.ListReviewersResponse(reviewers=reviewers.list_all(scope))

    def WithdrawReviewer(
        self, request: pb.WithdrawReviewerRequest, context: grpc.ServicerContext
    ) -> pb.WithdrawReviewerResponse:
        with self._records.changing(request.project_id) as scope:
            return pb.WithdrawReviewerResponse(withdrawn=reviewers.withdraw(scope, request.name))

    def ListAudits(
        self, request: pb.ListAuditsRequest, context: grpc.ServicerContext
    ) -> pb.ListAuditsResponse:
        with self._records.reading(request.project_id) as scope:
            return pb.ListAuditsResponse(audits=audits.list_all(scope))

    def RevokeAudit(
        self, request: pb.RevokeAuditRequest, context: grpc.ServicerContext
    ) -> pb.RevokeAuditResponse:
        with self._records.changing(request.project_id) as scope:
            return pb.RevokeAuditResponse(audit=audits.revoke(scope, request.number))
