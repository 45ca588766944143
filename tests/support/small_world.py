"""A virtual detector from a world small enough for a test."""

import functools

from yesbox_vision.detectors.hog import virtual


@functools.cache
def small_virtual_model():
    return virtual.train_on_world(lambda step, done: None, pedestrians=50, empty_scenes=8)


def use_small_virtual_model(cache_folder, monkeypatch):
    """Makes `virtual_pedestrians` return it, also in processes that are started later."""
    monkeypatch.setenv("YESBOX_MODEL_CACHE", str(cache_folder))
    cache_folder.mkdir(parents=True, exist_ok=True)
    virtual.cache_path().write_bytes(small_virtual_model().to_bytes())
