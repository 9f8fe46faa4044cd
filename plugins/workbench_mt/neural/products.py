"""Matrix products, through whichever library is fastest.

On AMD processors, the MKL in torch leaves a fifth or more of the speed that numpy's OpenBLAS
reaches. With more than one thread, the two libraries' pools would compete, so torch keeps the work.
Weights that do not change are laid out once for oneDNN, which then beats both.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_USUAL_ROWS = 512
_IS_AMD = "AMD" in str(torch.cpu.get_capabilities().get("cpu_name"))


def _suits_numpy(x: Tensor) -> bool:
    is_plain = x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    is_eager = not torch.compiler.is_compiling()
    return _IS_AMD and is_plain and is_eager and torch.get_num_threads() == 1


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


def fixed_layer(weight: Tensor, bias: Tensor, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    """`x @ weight.T + bias` in the given type, for a copy of the weights and with no gradient."""
    weight, bias = weight.to(dtype), bias.to(dtype)
    if not (weight.is_cpu and torch.backends.mkldnn.is_available()):
        return lambda x: nn.functional.linear(x.to(dtype), weight, bias)
    laid_out = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x.to(dtype), laid_out, bias, "none", [], "")


@contextmanager
def weights_fixed(network: nn.Module, dtype: torch.dtype) -> Iterator[None]:
    """Within this, each `Linear` of the network is a `fixed_layer`."""
    layers = [module for module in network.modules() if isinstance(module, Linear)]
    try:
        for layer in layers:
            layer.fixed = fixed_layer(layer.weight, layer.bias, dtype)
        yield
    finally:
        for layer in layers:
            layer.fixed = None


class Linear(nn.Linear):
    fixed: Callable[[Tensor], Tensor] | None = None

    def forward(self, input: Tensor) -> Tensor:
        if self.fixed:
            return self.fixed(input)
        if not _suits_numpy(input):
            return super().forward(input)
        rows = _Affine.apply(input.flatten(0, -2), self.weight, self.bias)
        return rows.unflatten(0, input.shape[:-1])
