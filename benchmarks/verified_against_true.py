"""Checks the claim of Vázquez et al.: verified boxes train as good a detector as true ones.

python benchmarks/verified_against_true.py OUT DATA/pennfudan:examples [--seed 0]

Both detectors are scored on the same held-out images. On some of those, the exported file in plain
ONNX Runtime is also compared with the service.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
from common import describe_machine, print_row, simulate

import yesbox
from yesbox.formats import Dataset, read_dataset
from yesbox.simulation import split_dataset
from yesbox_vision.boxes import as_boxes, box_iou
from yesbox_vision.images import decode_image

TEST_SHARE = 0.3
COMPARED_IMAGES = 10


def export_gap(
    project: yesbox.Project, model: Path, test: Dataset, scratch: Path
) -> tuple[float, float]:
    """The lowest IoU and the largest difference in score between the file and the service."""
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    lowest_iou, largest_gap = 1.0, 0.0
    for image in test.images[:COMPARED_IMAGES]:
        scratch.write_bytes(data := image.read())
        (served,) = project.detect(scratch)
        boxes, scores = session.run(["boxes", "scores"], {"image": decode_image(data)})
        overlaps = box_iou(boxes, as_boxes([each.box for each in served.detections])).diagonal()
        gaps = np.abs(scores - [each.score for each in served.detections])
        lowest_iou = min(lowest_iou, overlaps.min(initial=1))
        largest_gap = max(largest_gap, gaps.max(initial=0))
    return lowest_iou, largest_gap


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("runs", nargs="+", metavar="SET:START")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    print(describe_machine())
    print_row("Set and start", "Verified: AP50 / AP", "True: AP50 / AP", "Export: IoU, score gap")
    for run in options.runs:
        folder, _, start = run.rpartition(":")
        truth, seed = Path(folder), options.seed
        out = options.out / f"{truth.name}-{start}-{seed}-held-out"
        arguments = ("--start", start, "--seed", str(seed), "--test-share", str(TEST_SHARE))
        verified = simulate(truth, out, *arguments)["test"]

        pool, test = split_dataset(read_dataset(truth), TEST_SHARE, seed)
        # The loop's project has no splits either, so both hold out the same tenth for validation.
        pool = replace(pool, images=tuple(replace(image, split="") for image in pool.images))
        with yesbox.local(out / "workspace") as client:
            loop_project = client.get_project("default")
            iou, gap = export_gap(loop_project, out / "model.onnx", test, out / "compared.jpg")
            project = client.create_project("true", start="examples", seed=seed)
            try:
                project.import_dataset(pool).wait()
                project.train().wait()
                true = project.evaluate(test)
            finally:
                client.delete_project("true")
        print_row(
            f"{truth.name}, {start}",
            f"{verified['ap50']:.1f} / {verified['ap']:.1f}",
            f"{true.ap50:.1f} / {true.ap:.1f}",
            f"{iou:.4f}, {gap:.4f}",
        )


if __name__ == "__main__":
    main()
