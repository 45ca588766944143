"""The processes that `torchrun` starts, one for each GPU. Without it, a team of one."""

import atexit
import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

# The others wait for the leader while it prepares proposals or scores a model.
_PATIENCE = timedelta(days=2)

Value = TypeVar("Value")


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1
    # For Python objects, which need not pass through a GPU.
    _messages: Any = None

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def from_leader(self, make: Callable[[], Value]) -> Value:
        """Only the leader calls `make`, and everybody gets the result."""
        if self.size == 1:
            return make()
        parcel: list[Any] = [make() if self.leads else None]
        distributed.broadcast_object_list(parcel, src=0, group=self._messages)
        value: Value = parcel[0]
        return value

    def from_all(self, own: Value) -> list[Value]:
        """Everybody's value, in order of rank."""
        values = [own] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, own, group=self._messages)
        return values


@functools.cache
def join_team() -> Team:
    on_gpu = torch.cuda.is_available()
    # Schedulers set WORLD_SIZE for other programs too; only torchrun sets LOCAL_RANK beside it.
    if "LOCAL_RANK" not in os.environ or int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return Team(torch.device("cuda:0" if on_gpu else "cpu"))
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if on_gpu else "cpu")
    if on_gpu:
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if on_gpu else "gloo")
    atexit.register(distributed.destroy_process_group)
    messages = distributed.new_group(backend="gloo", timeout=_PATIENCE)
    return Team(device, distributed.get_rank(), distributed.get_world_size(), messages)
