"""Adam over one flat buffer, and the schedule of its learning rate."""

import torch
from torch import Tensor, nn


def warmup_steps(steps: int, warmup: float) -> int:
    """The update at which the learning rate peaks."""
    return max(1, round(warmup * steps))


def schedule(step: int, steps: int, warmup: float, decay: str) -> float:
    """The share of the peak learning rate at an update, counted from 1."""
    peak = warmup_steps(steps, warmup)
    if step <= peak:
        return step / peak
    return (steps - step + 1) / (steps - peak + 1) if decay == "linear" else (peak / step) ** 0.5


class Adam:
    """Makes the network's weights and gradients views of two buffers, updated by one kernel.

    `torch.optim` is avoided because it imports the compiler, which takes seconds.
    """

    def __init__(self, network: nn.Module, betas: tuple[float, float], clip_norm: float) -> None:
        self.betas, self.clip_norm = betas, clip_norm
        parameters = list(network.parameters())
        self.weights = torch.cat([parameter.detach().flatten() for parameter in parameters])
        self.gradients, self.mean, self.square = (torch.zeros_like(self.weights) for _ in range(3))
        sizes = [parameter.numel() for parameter in parameters]
        views = zip(parameters, self.weights.split(sizes), self.gradients.split(sizes), strict=True)
        for parameter, weights, gradients in views:
            parameter.data = weights.view_as(parameter)
            parameter.grad = gradients.view_as(parameter)

    def update(self, step: int, learning_rate: float) -> Tensor:
        """Apply and clear the gradients. Returns their norm before clipping."""
        norm = torch.dot(self.gradients, self.gradients).sqrt()
        if self.clip_norm:
            self.gradients *= (self.clip_norm / (norm + 1e-6)).clamp(max=1)
        torch._fused_adam_(
            [self.weights],
            [self.gradients],
            [self.mean],
            [self.square],
            [],
            [norm.new_full((), step)],
            lr=learning_rate,
            beta1=self.betas[0],
            beta2=self.betas[1],
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        self.gradients.zero_()
        return norm
