"""Matrix products, through numpy where its library is faster than torch's.

On AMD processors, the MKL in torch leaves about a fifth of the speed that numpy's OpenBLAS
reaches. With more than one thread, the two libraries' pools would compete, so torch keeps the work.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_IS_AMD = "AMD" in str(torch.cpu.get_capabilities().get("cpu_name"))


def _suits_numpy(x: Tensor) -> bool:
    is_plain = x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return _IS_AMD and is_plain and torch.get_num_threads() == 1


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` for two matrices, where no gradient is being recorded."""
    if not _suits_numpy(left):
        return left @ right
    result = left.new_empty(len(left), right.shape[1])
    np.matmul(left.detach().numpy(), right.detach().numpy(), out=result.numpy())
    return result


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return product(x, weight.T).add_(bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        return product(gradient, weight), product(gradient.T, x), gradient.sum(0)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if not _suits_numpy(input):
            return super().forward(input)
        rows = _Affine.apply(input.flatten(0, -2), self.weight, self.bias)
        return rows.unflatten(0, input.shape[:-1])
