"""Looking over the labels as a whole, and taking back what should not stand."""

from datetime import UTC

from yesbox import from_wire, to_wire
from yesbox.oversight import Audit, BrowsedLabel, History, HistoryPoint, LabelPage, Reviewer
from yesbox.project.base import ProjectBase
from yesbox.types import Origin
from yesbox.v1 import oracle_pb2
from yesbox.v1.resources_pb2 import ORIGIN_UNSPECIFIED


class ProjectOversight(ProjectBase):
    def browse_labels(
        self,
        *,
        class_name: str | None = None,
        origin: Origin | str | None = None,
        page_size: int = 100,
        page_token: str = "",
    ) -> LabelPage:
        """Accepted boxes, the most doubtful first. It has the model in use look at them again."""
        request = oracle_pb2.BrowseLabelsRequest(
            project_id=self.id,
            class_id=self._classes.id_of(class_name) if class_name else 0,
            origin=to_wire.origin(origin) if origin else ORIGIN_UNSPECIFIED,
            page_size=page_size,
            page_token=page_token,
        )
        response = self._stubs.oracle.BrowseLabels(request)
        labels = tuple(
            BrowsedLabel(
                from_wire.label(each.label, self._classes),
                each.image_id,
                each.image_size.width,
                each.image_size.height,
                each.doubt,
            )
            for each in response.labels
        )
        return LabelPage(labels, response.next_page_token, response.images_unchecked)

    def history(self) -> History:
        """How the number of boxes has grown, and how long reviewers have spent."""
        response = self._stubs.oracle.GetHistory(oracle_pb2.GetHistoryRequest(project_id=self.id))
        points = tuple(HistoryPoint(p.time.ToDatetime(UTC), p.boxes) for p in response.points)
        return History(points, response.review_seconds)

    def reviewers(self) -> list[Reviewer]:
        """Those who have answered tasks, by name."""
        request = oracle_pb2.ListReviewersRequest(project_id=self.id)
        return [
            Reviewer(each.name, each.tasks, each.seconds, each.checks, each.checks_right)
            for each in self._stubs.oracle.ListReviewers(request).reviewers
        ]

    def withdraw_reviewer(self, name: str) -> int:
        """Takes back all that a reviewer has said, and returns how many things those were.

        Their crops are asked about again, and an audit that rests on them is revoked.
        """
        request = oracle_pb2.WithdrawReviewerRequest(project_id=self.id, name=name)
        return self._stubs.oracle.WithdrawReviewer(request).withdrawn

    def audits(self) -> list[Audit]:
        """Oldest first."""
        response = self._stubs.oracle.ListAudits(oracle_pb2.ListAuditsRequest(project_id=self.id))
        return [from_wire.audit(each, self._classes) for each in response.audits]

    def revoke_audit(self, number: int) -> Audit:
        """Takes back the boxes that an audit accepted unseen, and queues them for verdicts."""
        request = oracle_pb2.RevokeAuditRequest(project_id=self.id, number=number)
        return from_wire.audit(self._stubs.oracle.RevokeAudit(request).audit, self._classes)
