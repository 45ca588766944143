from yesbox.v1 import resources_pb2 as resources
from yesbox_services.training.snapshot import held_out_ids

HASH_HELD, HASH_KEPT = "0000000a", "0000000b"


def held(*images):
    """Each image is (id, split, class id, origin)."""
    said = [
        resources.ImageLabels(
            image_id=id_, labels=[resources.Label(class_id=class_id, origin=origin)]
        )
        for id_, _, class_id, origin in images
    ]
    return held_out_ids(
        said, {id_: resources.Image(id=id_, split=split) for id_, split, *_ in images}
    )


def verified(image_id, split="", class_id=1):
    return image_id, split, class_id, resources.ORIGIN_VERIFIED


def test_a_tenth_is_held_out_by_hash_unless_a_person_drew_on_it():
    assert held(verified(HASH_HELD), verified(HASH_KEPT)) == {HASH_HELD}
    assert held((HASH_HELD, "", 1, resources.ORIGIN_DRAWN), verified(HASH_KEPT)) == set()


def test_an_imports_own_splits_are_respected():
    assert held(verified(HASH_HELD, "train"), verified(HASH_KEPT, "test", 2)) == {HASH_KEPT}


def test_nothing_is_held_out_that_would_leave_a_class_or_the_project_untaught():
    assert held(verified(HASH_HELD, class_id=2), verified(HASH_KEPT)) == set()
    assert held(verified(HASH_KEPT, "val")) == set()
