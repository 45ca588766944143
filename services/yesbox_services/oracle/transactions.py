"""Opens a project's records for a call or an event, up to date with the catalog."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from yesbox_services.oracle import images, merges, removals, voting
from yesbox_services.oracle.planner import plan
from yesbox_services.oracle.scope import Scope, reading, writing
from yesbox_services.runtime.peers import get_images, get_project
from yesbox_services.runtime.service import Context


class Transactions:
    def __init__(self, context: Context) -> None:
        self._database, self._stubs = context.database, context.stubs
        self._may_have_tasks = threading.Condition()

    @contextmanager
    def reading(self, project_id: str) -> Iterator[Scope]:
        project = get_project(self._stubs, project_id)
        with reading(self._database, project) as scope:
            if not merges.is_behind(scope):
                yield scope
                return
        # Apart, since a reader may take long, or leave halfway.
        with self.writing(project_id) as scope:
            project = scope.project
        with reading(self._database, project) as scope:
            yield scope

    @contextmanager
    def writing(self, project_id: str, image_ids: Collection[str] = ()) -> Iterator[Scope]:
        """`image_ids` are looked up in the catalog, as news of them may still be on its way."""
        project = get_project(self._stubs, project_id)
        held = get_images(self._stubs, project_id, list(image_ids))
        with writing(self._database, project) as scope:
            merges.catch_up(scope)
            voting.recount(scope)
            images.register(scope, held.values())
            if gone := set(image_ids) - held.keys():
                removals.forget(scope, gone)
            yield scope

    @contextmanager
    def changing(self, project_id: str, image_ids: Collection[str] = ()) -> Iterator[Scope]:
        """Like `writing`, and then starts whatever the change has made due."""
        with self.writing(project_id, image_ids) as scope:
            yield scope
            current = plan(scope, act=True)
        state = scope.state
        if state.problem or not (current.mining or state.training_ticket or state.ranking_ticket):
            with self._may_have_tasks:
                self._may_have_tasks.notify_all()

    def wait_for_tasks(self, seconds: float) -> bool:
        """Whether background work of any project has ended meanwhile."""
        with self._may_have_tasks:
            return self._may_have_tasks.wait(max(seconds, 0))
