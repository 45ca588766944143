"""Writes rendered streets as a COCO dataset."""

import json
from pathlib import Path
from random import Random
from typing import Any

from PIL import Image

from yesbox_vision.virtual_world.population import CLASS_NAMES
from yesbox_vision.virtual_world.street import render_street


def write_street_dataset(
    folder: Path | str, count: int, seed: int = 0, size_wh: tuple[int, int] = (640, 480)
) -> Path:
    """Writes `images/*.jpg` and `annotations.json` into the folder, and returns the latter's path.

    The same arguments give the same bytes, and a longer set starts with the shorter one.
    """
    image_folder = Path(folder) / "images"
    image_folder.mkdir(parents=True, exist_ok=True)
    # Drawn, not counted up from the seed, so that sets of neighbouring seeds share no scene.
    scene_seeds = Random(str(seed))
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id in range(1, count + 1):
        scene = render_street(scene_seeds.getrandbits(63), size_wh)
        name = f"street_{image_id:05d}.jpg"
        Image.fromarray(scene.image).save(image_folder / name, quality=92)
        images.append(
            {"id": image_id, "file_name": name, "width": size_wh[0], "height": size_wh[1]}
        )
        for (x1, y1, x2, y2), label in zip(
            scene.boxes.tolist(), scene.labels.tolist(), strict=True
        ):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": label + 1,
                    "bbox": [x1, y1, x2 - x1, y2 - y1],
                    "area": (x2 - x1) * (y2 - y1),
                    "iscrowd": 0,
                }
            )
    categories = [{"id": label + 1, "name": name} for label, name in enumerate(CLASS_NAMES)]
    path = Path(folder) / "annotations.json"
    path.write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return path
