"""Updates the weights, in either recipe and any precision."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from yesbox_vision.detectors.faster_rcnn.network import Network
from yesbox_vision.detectors.faster_rcnn.plan import Plan

MAX_GRADIENT_NORM = 10.0
# Of the learning rate, for layers that come with ImageNet's weights.
PRETRAINED_SHARE = 0.3


def half_precision(plan: Plan, device: torch.device) -> torch.dtype | None:
    if not plan.mixed_precision:
        return None
    older_gpu = device.type == "cuda" and not torch.cuda.is_bf16_supported(False)
    return torch.float16 if older_gpu else torch.bfloat16


class Optimiser:
    def __init__(self, network: Network, plan: Plan, device: torch.device) -> None:
        self._plan = plan
        self._weights = {n: each for n, each in network.named_parameters() if each.requires_grad}
        # Only float16 is so narrow that small gradients would vanish.
        narrow = half_precision(plan, device) == torch.float16
        self._scaler = torch.amp.GradScaler(device.type, enabled=narrow)

        pretrained = set(network.backbone.stages.parameters())
        if not plan.architecture.pyramid_width:
            pretrained |= set(network.roi_heads.box_head.parameters())
        groups = [
            {"params": [w for w in self._weights.values() if w not in pretrained], "share": 1.0},
            {
                "params": [w for w in self._weights.values() if w in pretrained],
                "share": 1.0 if plan.paper_schedule else PRETRAINED_SHARE,
            },
        ]
        self._rule = (
            torch.optim.SGD(groups, momentum=0.9, weight_decay=5e-4)
            if plan.paper_schedule
            else torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
        )

    def descend(self, loss: Tensor, step: int) -> None:
        for group in self._rule.param_groups:
            group["lr"] = self._plan.learning_rate * self._plan.rate_factor(step) * group["share"]
        self._rule.zero_grad()
        torch.autograd.backward(self._scaler.scale(loss))
        self._scaler.unscale_(self._rule)
        nn.utils.clip_grad_norm_(self._weights.values(), MAX_GRADIENT_NORM)
        self._scaler.step(self._rule)
        self._scaler.update()

    def state(self) -> dict[str, Tensor]:
        """The moments. A scaler finds its scale again within a few steps."""
        return {
            f"{name}/{part}": value
            for name, weights in self._weights.items()
            for part, value in self._rule.state.get(weights, {}).items()
        }

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for key, value in state.items():
            name, part = key.split("/")
            weights = self._weights[name]
            # Moments are paired with weights in memory order.
            like = weights if value.shape == weights.shape else value.to(weights.device)
            self._rule.state[weights][part] = torch.empty_like(like).copy_(value)
