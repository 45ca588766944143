"""The model versions that are in memory."""

import functools
import threading

from yesbox.errors import NotFound
from yesbox.v1.training_pb2 import GetModelRequest
from yesbox_services.learning.models import LoadedModel, load_model
from yesbox_services.runtime.service import Context


class Versions:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._load = functools.lru_cache(maxsize=2)(self._read)
        self._loading = threading.Lock()

    def get(self, project_id: str, version: int) -> LoadedModel:
        with self._loading:
            return self._load(project_id, version)

    def in_use(self, project_id: str) -> int:
        """0 if there is none."""
        try:
            request = GetModelRequest(project_id=project_id)
            return self._context.stubs.training.GetModel(request).model.version
        except NotFound:
            return 0

    def _read(self, project_id: str, version: int) -> LoadedModel:
        request = GetModelRequest(project_id=project_id, version=version)
        description = self._context.stubs.training.GetModel(request).model
        return LoadedModel(load_model(self._context.objects, description))
