from types import SimpleNamespace

import numpy as np
from tests.support.uploads import noise_image

from yesbox.v1.resources_pb2 import Image
from yesbox_services.learning import pictures
from yesbox_services.runtime.objects import image_key
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec


def test_the_cache_keeps_to_its_budget_and_never_gives_another_images_features(
    start_services, monkeypatch
):
    small, large, computed = FeatureSpec(32), FeatureSpec(48), []

    def corner(pixels):
        computed.append(pixels)
        return pixels[:2, :2].astype(np.int8)

    monkeypatch.setattr(pictures, "extractor_for", lambda _: SimpleNamespace(image_features=corner))
    services = start_services("catalog", settings={"feature_cache_bytes": 3 * small.max_bytes})
    context = services.contexts["catalog"]
    cache = pictures.Pictures(context, "project")
    images = [Image(id=f"image{number}", position=number) for number in range(4)]
    for image in images:
        context.objects.put(image_key("project", image.id), noise_image(image.position))

    def slots():
        return sum(context.objects.exists(f"project/features/{slot}") for slot in range(9))

    first = [cache.features(image, small) for image in images]
    assert (len(computed), slots()) == (4, 3)
    assert np.array_equal(cache.features(images[1], small), first[1])
    assert len(computed) == 4
    assert np.array_equal(cache.features(images[0], small), first[0])
    cache.features(images[0], large)
    assert len(computed) == 6
    cache.drop_spare_slots(small, large)
    assert slots() == 1
