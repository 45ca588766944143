"""The optimisation loop that both stages use."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import OneCycleLR

from yesbox_vision.sessions import core_count

WEIGHT_DECAY = 0.05
MAX_GRADIENT_NORM = 2.0
MAX_THREADS = 4

# Computes the summed loss of a part of a batch, and how much the part counts.
Part = Callable[[], tuple[Tensor, float]]


class Cycle:
    """AdamW over one cycle of the learning rate, and how far it has come."""

    def __init__(self, network: nn.Module, steps: int, learning_rate: float) -> None:
        self.network, self.steps = network, steps
        self.optimiser = torch.optim.AdamW(
            network.parameters(), learning_rate, (0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True
        )
        self._schedule_from: Callable[[int], OneCycleLR] = lambda step: OneCycleLR(
            self.optimiser,
            learning_rate,
            total_steps=steps,
            pct_start=0.15,
            cycle_momentum=False,
            last_epoch=step - 1,
        )
        self.schedule = self._schedule_from(0)

    @property
    def step(self) -> int:
        return self.schedule.last_epoch

    def state(self) -> dict[str, Tensor]:
        state = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for index, moments in self.optimiser.state_dict()["state"].items():
            state |= {f"{index}/{name}": value for name, value in moments.items()}
        return state | {"step": torch.tensor(self.step)}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.network.load_state_dict(section(state, "network"))
        saved = self.optimiser.state_dict()
        indices = saved["param_groups"][0]["params"]
        saved["state"] = {i: moments for i in indices if (moments := section(state, str(i)))}
        self.optimiser.load_state_dict(saved)
        self.schedule = self._schedule_from(int(state["step"]))


def section(state: Mapping[str, Tensor], name: str) -> dict[str, Tensor]:
    """The tensors under `name/`, without that prefix."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}


def optimise(
    cycle: Cycle, batches: Iterable[Sequence[Part]], on_progress: Callable[[float], None]
) -> None:
    """Takes the steps that remain. `batches` is lazy, and yields enough for them.

    A batch's parts get a thread each. These operations are too small for torch to gain anything
    from spreading one of them over two cores.
    """
    network, steps = cycle.network, cycle.steps
    parameters = list(network.parameters())

    def differentiate(part: Part) -> tuple[tuple[Tensor, ...], float]:
        loss, weight = part()
        return torch.autograd.grad(loss, parameters), weight

    network.train()
    torch.set_num_threads(max(core_count() // MAX_THREADS, 1))
    with ThreadPoolExecutor(min(core_count(), MAX_THREADS)) as pool:
        for step, parts in zip(range(cycle.step, steps), batches, strict=False):
            gradients, weights = zip(*pool.map(differentiate, parts), strict=True)
            for parameter, *own in zip(parameters, *gradients, strict=True):
                mean = torch.stack(own).sum(dim=0) / max(sum(weights), 1)
                # The fused optimiser pairs a gradient with its parameter in memory order.
                parameter.grad = mean.contiguous()
            nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM, error_if_nonfinite=True)
            cycle.optimiser.step()
            cycle.schedule.step()
            on_progress((step + 1) / steps)
    network.eval()
