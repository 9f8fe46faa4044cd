"""Dropout whose masks belong to the rows of a batch, however those are shared out.

Its randomness is an input of the network, so a replayed or compiled pass has none of its own.

Shapes: R rows, L slots in a row, D width, P applications in a pass.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

from workbench_mt.neural.fusing import fusible
from workbench_mt.neural.kernels.calling import suits_kernels
from workbench_mt.neural.kernels.residual import add_and_norm
from workbench_mt.neural.products import working_type


def draw(seeds: Sequence[int], shape: tuple[int, int, int], device: torch.device) -> Tensor:
    """Random bytes, (R, P, L, D), from a seed for each row."""
    count, generator = shape[0] * shape[1] * shape[2], torch.Generator(device)
    words = torch.empty(len(seeds), -(-count // 8), dtype=torch.int64, device=device)
    for row, seed in zip(words, seeds, strict=True):
        row.random_(-(2**63), None, generator=generator.manual_seed(seed))
    return words.view(torch.uint8)[:, :count].unflatten(1, shape)


class Dropout(nn.Module):
    """Spends one random byte on each value, so its rate is a multiple of 1/256."""

    def __init__(self) -> None:
        super().__init__()
        self.rate = 0.0
        self._unused: list[Tensor] = []

    @contextmanager
    def using(self, draws: Tensor | None) -> Iterator[None]:
        """Within this, each application takes the next (R, L, D) of the draws."""
        self._unused = [] if draws is None else list(draws.unbind(1))
        try:
            yield
        finally:
            self._unused = []

    def forward(
        self,
        x: Tensor,
        branch: Tensor,
        norm: nn.LayerNorm,
        slots: tuple[Tensor, Tensor] | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Add what is left of the branch to `x`. Returns that sum, and its norm.

        Both are (R, L or fewer, D), or else hold only the `slots` with these rows and columns.
        """
        draws, threshold = self._unused.pop() if self._unused else None, round(self.rate * 256)
        if draws is not None:
            draws = draws[:, : x.shape[1]] if slots is None else draws[slots]
        if suits_kernels(x.device):
            return add_and_norm(x, branch, draws, threshold, norm)
        return _add_and_norm(x, branch, draws, threshold, norm.weight, norm.bias, working_type(x))


@fusible
def _add_and_norm(
    x: Tensor,
    branch: Tensor,
    draws: Tensor | None,
    threshold: int,
    gain: Tensor,
    shift: Tensor,
    dtype: torch.dtype,
) -> tuple[Tensor, Tensor]:
    if draws is None:
        x = x + branch
    else:
        x = x.add(branch * (draws >= threshold), alpha=256 / (256 - threshold))
    return x, functional.layer_norm(x, gain.shape, gain, shift).to(dtype)
