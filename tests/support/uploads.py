"""Small images, and the way into the catalog without the SDK."""

import io

import numpy as np
from PIL import Image

from yesbox.v1 import catalog_pb2
from yesbox.v1.resources_pb2 import START_EXAMPLES, FileChunk
from yesbox_services.runtime.chunks import split_bytes


def noise_image(seed, size=(64, 48), format="JPEG", **options):
    pixels = np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), dtype=np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, format, **options)
    return buffer.getvalue()


def create_project(stubs, name="yard", classes=("person",), start=START_EXAMPLES, **fields):
    request = catalog_pb2.CreateProjectRequest(
        name=name, class_names=classes, start=start, **fields
    )
    return stubs.catalog.CreateProject(request).project


def upload_requests(project_id, files, split=""):
    for name, data in files:
        pieces = list(split_bytes(data))
        for number, piece in enumerate(pieces, 1):
            chunk = FileChunk(
                name=name if number == 1 else "", data=piece, last=number == len(pieces)
            )
            yield catalog_pb2.AddImagesRequest(project_id=project_id, chunk=chunk, split=split)


def upload(stubs, project_id, files, split=""):
    """Sends `{name: bytes}` and returns the responses."""
    return list(stubs.catalog.AddImages(upload_requests(project_id, files.items(), split)))
