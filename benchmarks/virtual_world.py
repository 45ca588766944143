"""How well the detector that has seen only the virtual world does on real pedestrians.

python benchmarks/virtual_world.py data/pennfudan data/pets09:40

`SET:N` takes every Nth image. `--afresh` trains and times it, in place of the cached one.
"""

import argparse
import time
from collections.abc import Sequence

from common import describe_machine, print_row

from yesbox.bridges.vazquez import as_photo
from yesbox.formats import read_dataset
from yesbox_vision.detectors.hog.model import HogModel
from yesbox_vision.detectors.hog.virtual import train_on_world, virtual_pedestrians
from yesbox_vision.evaluation.coco import evaluate_coco
from yesbox_vision.evaluation.miss_rate import miss_rates
from yesbox_vision.inference import open_exported
from yesbox_vision.studies.vazquez.annotation import Photo, answer
from yesbox_vision.studies.vazquez.experiment import evaluated

COLUMNS = (
    "Set", "Images", "Search", "Pedestrians proposed", "Detections an image", "AP50",
    "Average miss rate", "Right from a score of 0.55", "CPU seconds an image",
)  # fmt: skip


def measure(model: HogModel, name: str, photos: Sequence[Photo]) -> None:
    detector = open_exported(model.export(["person"]))
    for search in detector.propose, detector.detect:
        start = time.process_time()
        found = [search(photo.whole()) for photo in photos]
        seconds = time.process_time() - start
        images = list(map(evaluated, photos, found))
        crops = [crop for pair in zip(photos, found, strict=True) for crop in answer(0, *pair)]
        likely = [crop.accepted for crop in crops if crop.score >= 0.55 and not crop.skipped]
        rates = miss_rates(images, 0, reasonable=True)
        print_row(
            name,
            len(photos),
            f"`{search.__name__}`",
            f"{sum(crop.accepted for crop in crops) / sum(len(p.pedestrians) for p in photos):.1%}",
            f"{len(crops) / len(photos):.1f}",
            f"{evaluate_coco(images).ap50:.1f}",
            f"{rates.average:.1f}" if rates else "",
            f"{sum(likely)} of {len(likely)}",
            f"{seconds / len(photos):.2f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", metavar="SET[:N]")
    parser.add_argument("--afresh", action="store_true")
    arguments = parser.parse_args()

    print(describe_machine())
    if arguments.afresh:
        wall, cpu = time.monotonic(), time.process_time()
        model = train_on_world(lambda step, done: None)
        wall, cpu = time.monotonic() - wall, time.process_time() - cpu
        print(f"Rendering and training: {wall:.0f} s, {cpu:.0f} CPU seconds")
    else:
        model = virtual_pedestrians(0, lambda step, done: None)
    print_row(*COLUMNS)
    print_row(*["---"] * len(COLUMNS))
    for each in arguments.sets:
        path, _, step = each.partition(":")
        images = read_dataset(path).images[:: int(step or 1)]
        measure(model, path.rstrip("/").rpartition("/")[2], list(map(as_photo, images)))


if __name__ == "__main__":
    main()
