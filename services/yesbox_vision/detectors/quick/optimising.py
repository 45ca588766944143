"""The optimisation loop that both stages use."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.05
MAX_GRADIENT_NORM = 2.0


def optimise(
    network: nn.Module,
    losses: Iterable[Tensor],
    steps: int,
    learning_rate: float,
    on_progress: Callable[[float], None],
) -> None:
    """AdamW over one cycle. `losses` is lazy, and yields at least `steps` of them."""
    optimiser = torch.optim.AdamW(
        network.parameters(), learning_rate, (0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, total_steps=steps, pct_start=0.15, cycle_momentum=False
    )
    network.train()
    for step, loss in zip(range(steps), losses, strict=False):
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM, error_if_nonfinite=True)
        optimiser.step()
        schedule.step()
        on_progress((step + 1) / steps)
    network.eval()
