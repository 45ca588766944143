"""Downloads networks, and keeps their ONNX conversions for every workspace on the machine."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import onnx
from filelock import FileLock

from yesbox_vision.graphs import OPSET

# A conversion that exits with this status has printed one line meant for the user.
REFUSED = 3


class ModelUnavailable(RuntimeError):
    """A network cannot be downloaded or converted. The message says what to do."""


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "yesbox"
    return Path(os.environ.get("YESBOX_MODEL_CACHE", default))


def model_file(model: str, file_name: str) -> Path:
    """One file of a model that is named by its folder or its name on the Hugging Face Hub."""
    if model and Path(model).is_dir():
        if not (Path(model) / file_name).is_file():
            raise ModelUnavailable(f"The model folder {model} has no {file_name}.")
        return Path(model) / file_name

    import huggingface_hub

    try:
        cached = huggingface_hub.try_to_load_from_cache(model, file_name)
        return Path(
            cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(model, file_name)
        )
    except Exception as error:  # The hub client raises errors of several unrelated families.
        raise ModelUnavailable(
            f"Cannot download {file_name} of the model {model} ({type(error).__name__}). Check "
            "the name and the network, or copy in the Hugging Face cache of a connected machine."
        ) from error


def cached(name: str, revision: object, write: Callable[[Path], object]) -> onnx.ModelProto:
    """The network that `write` saves, made on first use. `revision` changes whenever it would."""
    digest = hashlib.sha256(repr((revision, OPSET)).encode()).hexdigest()
    path = cache_folder() / f"{name}-{digest[:16]}.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                unfinished = path.with_suffix(f".{os.getpid()}.part")
                write(unfinished)
                unfinished.replace(path)
    return onnx.load(path)


def converted(converter: str, *arguments: str, revision: object) -> onnx.ModelProto:
    """The network that `python -m CONVERTER FILE ARGUMENTS...` saves, made on first use.

    A process of its own keeps torch and transformers out of services that only run ONNX.
    """

    def write(path: Path) -> None:
        command = [sys.executable, "-m", converter, str(path), *arguments]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode == REFUSED:
            raise ModelUnavailable(result.stdout.splitlines()[-1])
        if result.returncode:
            raise RuntimeError(f"{converter} failed:\n{result.stderr[-4000:]}")

    return cached(converter.rpartition("convert_")[2], (arguments, revision), write)
