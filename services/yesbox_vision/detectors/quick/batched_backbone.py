"""Runs the backbone on a GPU, in half precision, on what several threads ask for at once."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass, field

import cachetools
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from yesbox_vision.boxes import Floats
from yesbox_vision.detectors.quick.backbone import load_backbone

# Of one pass: 32 full tiles.
MAX_PIXELS = 32 * 448**2


@dataclass(eq=False)
class _Request:
    pixels: Tensor
    # Which of the backbone's two maps is wanted.
    output: int
    features: Future[Tensor] = field(default_factory=Future)

    @property
    def kind(self) -> tuple[int, ...]:
        return self.output, *self.pixels.shape[1:]


class BatchedBackbone:
    """A pass costs a GPU about as much for one image as for many.

    So whichever thread gets its turn also does the work of those that wait with the same shape.
    """

    def __init__(self, name: str, device: torch.device) -> None:
        self._device = device
        self._network = load_backbone(name, attention="sdpa").to(device, torch.float16)
        self._waiting: list[_Request] = []
        self._busy = False
        self._changed = threading.Condition()

    def __call__(self, pixels: Floats, output: int) -> NDArray[np.int8]:
        """(N, rows, columns, D) for (N, 3, H, W) pixels."""
        planes = torch.from_numpy(pixels)
        request = _Request(planes.pin_memory() if self._device.type == "cuda" else planes, output)
        if batch := self._await_turn(request):
            self._serve(batch)
        return request.features.result().numpy()

    def _await_turn(self, request: _Request) -> list[_Request]:
        """What this thread must serve: nothing, if another has served it."""
        with self._changed:
            self._waiting.append(request)
            self._changed.wait_for(lambda: request.features.done() or not self._busy)
            if request.features.done():
                return []
            batch = [each for each in self._waiting if each.kind == request.kind]
            self._waiting = [each for each in self._waiting if each.kind != request.kind]
            self._busy = True
            return batch

    def _serve(self, batch: list[_Request]) -> None:
        try:
            maps = self._run([each.pixels for each in batch], batch[0].output)
            for each, own in zip(batch, maps, strict=True):
                each.features.set_result(own)
        except BaseException as error:  # Every caller must hear of it, or it would wait for ever.
            for each in batch:
                each.features.set_exception(error)
        finally:
            with self._changed:
                self._busy = False
                self._changed.notify_all()

    @torch.inference_mode()
    def _run(self, parts: list[Tensor], output: int) -> list[Tensor]:
        pixels = torch.cat([part.to(self._device, non_blocking=True) for part in parts]).half()
        passes = torch.split(pixels, max(MAX_PIXELS // pixels[0, 0].numel(), 1))
        maps = torch.cat([self._network(each)[output] for each in passes])
        # Copied apart, so that keeping one image's features does not keep its whole batch.
        return [own.cpu() for own in torch.split(maps, [len(part) for part in parts])]


@cachetools.cached({}, condition=threading.Condition())
def backbone_on_gpu(name: str) -> BatchedBackbone:
    """The same one for every thread, even for those that all start at once."""
    return BatchedBackbone(name, torch.device("cuda"))
