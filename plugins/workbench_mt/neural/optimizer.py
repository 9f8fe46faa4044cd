"""Adam over one flat buffer, and the schedule of its learning rate."""

import torch
from torch import Tensor, nn

_FIRST_SCALE, _LEAST_SCALE, _UPDATES_TO_DOUBLE = 2.0**14, 2.0**-10, 1000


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

    The loss is to be multiplied by `scale`. With `is_scaled`, for fp16, that keeps small gradients
    from vanishing: it grows slowly, and an update that overflows is skipped and halves it.
    """

    def __init__(
        self,
        network: nn.Module,
        betas: tuple[float, float],
        clip_norm: float,
        is_scaled: bool = False,
    ) -> None:
        self.betas, self.clip_norm, self.is_scaled = betas, clip_norm, is_scaled
        parameters = list(network.parameters())
        self.weights = torch.cat([parameter.detach().flatten() for parameter in parameters])
        self.gradients, self.mean, self.square = (torch.zeros_like(self.weights) for _ in range(3))
        self.scale = self.weights.new_full((), _FIRST_SCALE if is_scaled else 1)
        self.state = {"adam_mean": self.mean, "adam_square": self.square, "loss_scale": self.scale}
        sizes = [parameter.numel() for parameter in parameters]
        views = zip(parameters, self.weights.split(sizes), self.gradients.split(sizes), strict=True)
        for parameter, weights, gradients in views:
            parameter.data = weights.view_as(parameter)
            parameter.grad = gradients.view_as(parameter)

    def update(self, step: int, learning_rate: float) -> Tensor:
        """Apply and clear the gradients. Returns 0, or NaN if they show that training diverged."""
        norm = torch.dot(self.gradients, self.gradients).sqrt() / self.scale
        excess = (norm / self.clip_norm).clamp(min=1) if self.clip_norm else 1
        overflowed = ~norm.isfinite()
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
            grad_scale=self.scale * excess,
            found_inf=overflowed.float(),
        )
        self.gradients.zero_()
        if self.is_scaled:
            self.scale *= torch.where(overflowed, 0.5, 2 ** (1 / _UPDATES_TO_DOUBLE))
            overflowed &= self.scale < _LEAST_SCALE
        return torch.where(overflowed, torch.nan, 0.0)
