"""The optimisation loop that both stages use."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor, nn

from yesbox_vision.sessions import core_count

WEIGHT_DECAY = 0.05
MAX_GRADIENT_NORM = 2.0
MAX_THREADS = 4

# Computes the summed loss of a part of a batch, and how much the part counts.
Part = Callable[[], tuple[Tensor, float]]


def optimise(
    network: nn.Module,
    batches: Iterable[Sequence[Part]],
    steps: int,
    learning_rate: float,
    on_progress: Callable[[float], None],
) -> None:
    """AdamW over one cycle. `batches` is lazy, and yields at least `steps` of them.

    A batch's parts get a thread each. These operations are too small for torch to gain anything
    from spreading one of them over two cores.
    """
    parameters = list(network.parameters())
    optimiser = torch.optim.AdamW(
        parameters, learning_rate, (0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, total_steps=steps, pct_start=0.15, cycle_momentum=False
    )

    def differentiate(part: Part) -> tuple[tuple[Tensor, ...], float]:
        loss, weight = part()
        return torch.autograd.grad(loss, parameters), weight

    network.train()
    torch.set_num_threads(max(core_count() // MAX_THREADS, 1))
    # oneDNN compiles and keeps a kernel for every shape, and nearly every map here has its own.
    plain_kernels = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with plain_kernels, ThreadPoolExecutor(min(core_count(), MAX_THREADS)) as pool:
        for step, parts in zip(range(steps), batches, strict=False):
            gradients, weights = zip(*pool.map(differentiate, parts), strict=True)
            for parameter, *own in zip(parameters, *gradients, strict=True):
                mean = torch.stack(own).sum(dim=0) / max(sum(weights), 1)
                # The fused optimiser pairs a gradient with its parameter in memory order.
                parameter.grad = mean.contiguous()
            nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM, error_if_nonfinite=True)
            optimiser.step()
            schedule.step()
            on_progress((step + 1) / steps)
    network.eval()
