"""How a model made of ONNX networks is stored: a zip of them, with a manifest."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import onnx

_MANIFEST = "manifest.json"


def pack(
    format_version: int, manifest: Mapping[str, Any], networks: Mapping[str, onnx.ModelProto]
) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(_MANIFEST, json.dumps({"format_version": format_version, **manifest}))
        for name, network in networks.items():
            archive.writestr(f"{name}.onnx", network.SerializeToString())
    return buffer.getvalue()


def unpack(data: bytes, format_version: int) -> tuple[Any, dict[str, onnx.ModelProto]]:
    """The manifest, and the networks by name. Raises ValueError for a later format."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        manifest = json.loads(archive.read(_MANIFEST))
        if manifest["format_version"] > format_version:
            raise ValueError("This model was trained by a newer yesbox. Upgrade to use it.")
        return manifest, {
            file.removesuffix(".onnx"): onnx.load_from_string(archive.read(file))
            for file in archive.namelist()
            if file != _MANIFEST
        }
