"""A training's whole state between two steps, as one safetensors file."""

from dataclasses import dataclass

import torch
from safetensors.torch import load, save
from torch import Tensor

from yesbox_vision.detectors.faster_rcnn.network import Network
from yesbox_vision.detectors.faster_rcnn.optimiser import Optimiser
from yesbox_vision.detectors.faster_rcnn.plan import Plan
from yesbox_vision.semiweak.memory import ScoreMemory


@dataclass(frozen=True)
class Progress:
    """Chance needs no saving: each step seeds its own."""

    plan: Plan
    network: Network
    optimiser: Optimiser
    memory: ScoreMemory

    def to_bytes(self, steps_done: int) -> bytes:
        parts = {
            "run": {"plan": self._described_plan(), "steps_done": torch.tensor(steps_done)},
            "network": self.network.state_dict(),
            "optimiser": self.optimiser.state(),
            "memory": {name: torch.tensor(each) for name, each in self.memory.state().items()},
        }
        return save(
            {
                f"{part}:{name}": tensor.cpu().contiguous()
                for part, tensors in parts.items()
                for name, tensor in tensors.items()
            }
        )

    def restore(self, data: bytes) -> int:
        """Returns the steps done: none, if it was saved on a device that had another plan."""
        tensors = load(data)

        def part(wanted: str) -> dict[str, Tensor]:
            names = (key.partition(":") for key in tensors)
            return {name: tensors[f"{own}:{name}"] for own, _, name in names if own == wanted}

        if not torch.equal(tensors["run:plan"], self._described_plan()):
            return 0
        self.network.load_state_dict(part("network"))
        self.optimiser.restore(part("optimiser"))
        self.memory.restore({name: each.numpy() for name, each in part("memory").items()})
        return int(tensors["run:steps_done"])

    def _described_plan(self) -> Tensor:
        return torch.tensor(list(repr(self.plan).encode()), dtype=torch.uint8)
