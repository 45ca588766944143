"""Labels a rendered street with an oracle of your own, then exports the dataset and the model.

    python examples/label_with_a_script.py OUT

The oracle here looks its answers up in the street's true boxes. Yours could show the crops to a
person, or pass `crop.pixels()` to a larger model.
"""

import sys
from pathlib import Path

import yesbox
from yesbox.formats import read_dataset
from yesbox_vision.virtual_world import write_street_dataset


class LookUpOracle:
    def __init__(self, truth):
        self.truth = truth  # By image id.

    def answer_page(self, page):
        return [self.judge(crop) for crop in page.crops]

    def judge(self, crop):
        _, iou = self.closest(crop)
        return yesbox.Verdict.LOOSE if 0.45 <= iou < 0.6 else iou >= 0.6

    def correct(self, correction):
        box, _ = self.closest(correction.crop)
        return box

    def draw(self, drawing):
        boxes = [
            yesbox.DrawnBox(true.class_name, true.box)
            for true in self.truth[drawing.image.id]
            if true.class_name in drawing.class_names
            and not any(true.box.iou(label.box) >= 0.6 for label in drawing.labels)
        ]
        return yesbox.ImageEdit(boxes, complete=True)

    def closest(self, crop):
        boxes = [t.box for t in self.truth[crop.image.id] if t.class_name == crop.class_name]
        best = max(boxes, key=crop.box.iou, default=None)
        return best, crop.box.iou(best) if best else 0


def main(out):
    street = read_dataset(write_street_dataset(out / "street", count=12))
    with yesbox.local(out / "workspace") as client:
        project = client.create_project("street", street.class_names, start="examples")
        ids = project.add_images(out / "street").wait().image_ids
        oracle = LookUpOracle({ids[image.name]: image.annotations for image in street.images})

        report = project.run_loop(oracle, budget=yesbox.Budget(crops=200))
        print(f"{report.progress.boxes} boxes: {report.accepted} by a yes alone")

        project.export(out / "dataset", format="yolo")
        print("The model is in", project.download_model(out / "model.onnx"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
