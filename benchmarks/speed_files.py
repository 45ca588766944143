"""From a folder of 10,000 photos to a project, and to the first page."""

import io
import signal
import subprocess
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from common import COMMAND, Figure, run_command
from PIL import Image

import yesbox
from yesbox.formats import read_dataset
from yesbox_vision.detectors.pretrained.detector import PretrainedDetector
from yesbox_vision.detectors.quick.extractor import extractor_for
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec

PHOTOS = 10_000
PRETRAINED_MODEL = "facebook/detr-resnet-50"
PATIENCE_SECONDS = 300


def cache_models() -> None:
    PretrainedDetector(PRETRAINED_MODEL)
    extractor_for(FeatureSpec())


def write_photos(data: Path, folder: Path) -> Path:
    """pennfudan's as 640×480 JPEGs, over and over. A comment makes each file a new one."""
    encoded = []
    for image in read_dataset(data / "pennfudan").images:
        picture = Image.open(io.BytesIO(image.read())).convert("RGB").resize((640, 480))
        picture.save(buffer := io.BytesIO(), "JPEG", quality=90, comment="#" * 8)
        encoded.append(buffer.getvalue())
    folder.mkdir()
    for number in range(PHOTOS):
        file = encoded[number % len(encoded)].replace(b"#" * 8, b"%08d" % number, 1)
        (folder / f"{number}.jpg").write_bytes(file)
    return folder


def measure_import(options: Namespace, scratch: Path) -> Iterator[Figure]:
    photos = write_photos(options.data, scratch / "photos")
    rate = PHOTOS / run_command("import", photos, "--workspace", scratch / "workspace")
    yield Figure("`yesbox import` of 10,000 JPEGs", f"{rate:.0f} a second", "≥ 300", rate >= 300)


def measure_first_page(options: Namespace, scratch: Path) -> Iterator[Figure]:
    cache_models()
    photos, workspace = write_photos(options.data, scratch / "photos"), scratch / "workspace"
    arguments = ["label", photos, "--classes", "person", "--no-browser", "--workspace", workspace]
    started = time.perf_counter()
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, text=True) as label:
        try:
            next(line for line in label.stdout if line.startswith("Review at"))
            with yesbox.local(workspace) as client:
                project = client.get_project("default")
                # As often as the page asks.
                while not isinstance(page := project.next_task(), yesbox.Page):
                    if time.perf_counter() - started > PATIENCE_SECONDS:
                        raise TimeoutError(page)
                    time.sleep(0.6)
                seconds = time.perf_counter() - started
        finally:
            with suppress(ProcessLookupError):
                label.send_signal(signal.SIGINT)
            label.communicate()
    measured = f"{seconds:.1f} s, {len(page.crops)} crops"
    yield Figure("`yesbox label` on them, to the first page", measured, "≤ 20 s", seconds <= 20)
