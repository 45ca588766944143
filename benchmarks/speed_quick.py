"""`quick` trained on 70% of pennfudan: how tight its boxes are, and how fast it runs."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from common import Figure, timed
from eager_quick import EagerQuick
from speed_pretrained import ap_of

import yesbox
from yesbox.formats import FoundImages, read_dataset
from yesbox.simulation import split_dataset
from yesbox_vision.boxes import Detections
from yesbox_vision.detectors.quick.model import QuickModel
from yesbox_vision.images import decode_image


def measure_quick(options: Namespace, scratch: Path) -> Iterator[Figure]:
    pool, test = split_dataset(read_dataset(options.data / "pennfudan"), 0.3, 0)
    files = tuple(image.file for image in test.images)
    with yesbox.local(scratch) as client:
        project = client.create_project("timed", start="examples")
        project.import_dataset(pool).wait()
        project.train().wait()
        list(project.detect(FoundImages(files[:2], ())))
        served, seconds = timed(lambda: list(project.detect(FoundImages(files, ()))))
    found = [
        Detections.of([each.box for each in own], [each.score for each in own], [0] * len(own))
        for own in (result.detections for result in served)
    ]
    ap = ap_of(test.images, found)
    yield Figure("`quick` trained on 70% of pennfudan", f"{ap:.1f} AP", "≥ 70 AP", ap >= 70)

    (stored,) = scratch.glob("objects/*/models/*.zip")
    eager = EagerQuick(QuickModel.from_bytes(stored.read_bytes()))
    eager.detect(decode_image(files[0].read()))
    found, their_seconds = timed(lambda: [eager.detect(decode_image(f.read())) for f in files])
    their_ap = ap_of(test.images, found)
    yield Figure(
        "That model through the service, against eager fp32 torch",
        f"{their_seconds / seconds:.1f}× ({seconds / len(files):.2f} and "
        f"{their_seconds / len(files):.2f} s an image), AP {ap:.1f} and {their_ap:.1f}",
        "≥ 3×, within 1 AP",
        their_seconds / seconds >= 3 and ap >= their_ap - 1,
    )
