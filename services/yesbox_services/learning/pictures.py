"""A stored image's pixels and features."""

import hashlib
import io
from contextlib import suppress

import numpy as np

from yesbox.errors import NotFound
from yesbox.v1.resources_pb2 import Image
from yesbox_services.runtime.objects import image_key
from yesbox_services.runtime.service import Context
from yesbox_vision.boxes import Pixels
from yesbox_vision.detectors.quick.extractor import Features, extractor_for
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec
from yesbox_vision.images import decode_image


class Pictures:
    """Of one project."""

    def __init__(self, context: Context, project_id: str) -> None:
        self._objects, self.project_id = context.objects, project_id
        self._budget = context.settings.feature_cache_bytes

    def pixels(self, image_id: str, min_long_side: int | None = None) -> Pixels:
        data = self._objects.get(image_key(self.project_id, image_id))
        return decode_image(data, min_long_side=min_long_side)

    def features(self, image: Image, spec: FeatureSpec) -> Features:
        """Cached in a fixed number of slots, which keeps to the budget with no bookkeeping."""
        key, owner = self._slot(image, spec)
        with suppress(NotFound):
            stored = io.BytesIO(self._objects.get(key))
            if stored.read(len(owner)) == owner:
                return np.asarray(np.load(stored), np.int8)
        features = extractor_for(spec).image_features(self.pixels(image.id, spec.working_side))
        self.keep_features(image, spec, features)
        return features

    def keep_features(self, image: Image, spec: FeatureSpec, features: Features) -> None:
        key, owner = self._slot(image, spec)
        stored = io.BytesIO()
        stored.write(owner)
        np.save(stored, features)
        self._objects.put(key, stored.getvalue())

    def drop_spare_slots(self, old: FeatureSpec, new: FeatureSpec) -> None:
        """Larger maps have fewer slots, and nothing would ever overwrite the others."""
        for slot in range(self._slot_count(new), self._slot_count(old)):
            self._objects.delete(self._slot_key(slot))

    def _slot(self, image: Image, spec: FeatureSpec) -> tuple[str, bytes]:
        """Its key, and what it begins with while it holds this image's features."""
        owner = hashlib.sha256(f"{image.id} {spec.key}".encode()).digest()
        return self._slot_key(image.position % self._slot_count(spec)), owner

    def _slot_count(self, spec: FeatureSpec) -> int:
        return max(self._budget // spec.max_bytes, 1)

    def _slot_key(self, slot: int) -> str:
        return f"{self.project_id}/features/{slot}"
