"""What another worker needs to go on with a training, as one safetensors file."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import onnx
import safetensors.torch
import torch
from torch import Tensor

from yesbox_vision.detectors.quick.optimising import Cycle, section
from yesbox_vision.semiweak.memory import ScoreMemory


@dataclass(frozen=True)
class Checkpoint:
    # Says what is being trained. A worker with other hardware or a newer yesbox may plan otherwise.
    plan: str
    refiner: onnx.ModelProto
    # The random generator after the refiner's training, from where it chooses the head's images.
    first_rng: dict[str, Any]
    # The rest is of the last finished step.
    rng: dict[str, Any]
    tensors: dict[str, Tensor]

    def to_bytes(self) -> bytes:
        facts = json.dumps({"plan": self.plan, "first_rng": self.first_rng, "rng": self.rng})
        blobs = {"facts": facts.encode(), "refiner": self.refiner.SerializeToString()}
        tensors = {k: torch.frombuffer(bytearray(v), dtype=torch.uint8) for k, v in blobs.items()}
        tensors |= {name: tensor.cpu().contiguous() for name, tensor in self.tensors.items()}
        return safetensors.torch.save(tensors)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        tensors = safetensors.torch.load(data)
        facts, refiner = (tensors.pop(name).numpy().tobytes() for name in ("facts", "refiner"))
        return cls(refiner=onnx.load_from_string(refiner), tensors=tensors, **json.loads(facts))

    def restore(self, cycle: Cycle, memory: ScoreMemory, rng: np.random.Generator) -> None:
        cycle.restore(section(self.tensors, "head"))
        memory.restore({k: v.numpy() for k, v in section(self.tensors, "memory").items()})
        torch.set_rng_state(self.tensors["dropout"])
        rng.bit_generator.state = self.rng


def tensors_of(cycle: Cycle, memory: ScoreMemory) -> dict[str, Tensor]:
    return (
        {f"head/{name}": tensor for name, tensor in cycle.state().items()}
        | {f"memory/{name}": torch.tensor(array) for name, array in memory.state().items()}
        | {"dropout": torch.get_rng_state()}
    )
