import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from tests.support.uploads import noise_image

from yesbox_services.catalog.rendering import Renderer
from yesbox_vision.images import decode_image, render_jpeg

SIZE = (403, 301)


class OnePhotoStore:
    def __init__(self):
        buffer = io.BytesIO()
        Image.open(io.BytesIO(noise_image(0, (20, 15)))).resize(SIZE).save(buffer, "JPEG")
        self.data, self.reads = buffer.getvalue(), []

    def get(self, key):
        self.reads.append(key)
        return self.data


@settings(max_examples=60)
@given(st.floats(-200, 500), st.floats(-200, 400), st.floats(8, 600), st.floats(8, 600))
def test_a_crop_from_the_cache_looks_like_one_from_the_file(x, y, width, height):
    store, region = OnePhotoStore(), (x, y, x + width, y + height)
    ours = decode_image(Renderer(store).render("key", SIZE, region, 64)).astype(int)
    direct = decode_image(render_jpeg(store.data, region, 64))
    # Rounding may differ by a pixel on the short side.
    assert np.abs(np.subtract(ours.shape, direct.shape)).max() <= 1
    if ours.shape == direct.shape:
        assert np.abs(ours - direct).mean() < 2


def test_crops_of_a_photo_share_a_decode_and_the_cache_is_bounded():
    store = OnePhotoStore()
    renderer = Renderer(store, cache_bytes=2 * 3 * SIZE[0] * SIZE[1])
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda x: renderer.render("a", SIZE, (x, 0, x + 30, 30), 64), range(48)))
    for key in "bacab":
        renderer.render(key, SIZE, (0, 0, 30, 30), 64)
    assert store.reads == list("abcb")


def test_a_small_crop_is_not_cut_from_a_reduced_decode():
    renderer, small = Renderer(OnePhotoStore()), (50, 50, 80, 80)
    renderer.render("a", SIZE, (0, 0, *SIZE), 32)
    sharp = Renderer(OnePhotoStore()).render("a", SIZE, small, 64)
    assert renderer.render("a", SIZE, small, 64) == sharp
