"""Trains a detector on one rendered street, and tries it on another.

python examples/train_on_a_labelled_set.py OUT
"""

import sys
from pathlib import Path

import yesbox
from yesbox_vision.virtual_world import write_street_dataset


def main(out):
    write_street_dataset(out / "train", count=12, seed=0)
    write_street_dataset(out / "test", count=4, seed=1)
    with yesbox.local(out / "workspace") as client:
        project = client.create_project("street", start="examples")
        project.import_dataset(out / "train").wait()
        job = project.train().wait()

        scores = project.evaluate(out / "test", version=job.model_version)
        print(f"Model {job.model_version}: AP {scores.ap:.1f}, AP50 {scores.ap50:.1f}")
        for result in project.detect(out / "test"):
            print(result.name, [each.class_name for each in result.detections if each.score > 0.5])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
