"""Matrix products, through whichever library is fastest.

On AMD processors, the MKL in torch leaves a fifth or more of the speed that numpy's OpenBLAS
reaches. With more than one thread, the two libraries' pools would compete, so torch keeps the work.
Weights that do not change are laid out once for oneDNN, which then beats both.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from workbench_mt.neural.kernels.calling import suits_kernels
from workbench_mt.neural.kernels.pointwise import sum_of_rows

_USUAL_ROWS = 512
_HAS_ONEDNN_BF16 = (
    torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
)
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


def working_type(x: Tensor) -> torch.dtype:
    """The type in which products are to be made on the tensor's device."""
    kind = x.device.type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else torch.float32


def _with_onednn(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Unlike `linear`, this adds the bias as it writes the product."""
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        x, weight, bias = (each.to(working_type(x)) for each in (x, weight, bias))
        ctx.save_for_backward(x, weight)
        if x.dtype == torch.bfloat16 and _HAS_ONEDNN_BF16:
            return _with_onednn(x, weight, bias)
        return product(x, weight.T).add_(bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        return product(gradient, weight), product(gradient.T, x), sum_of_rows(gradient)


def fixed_layer(weight: Tensor, bias: Tensor, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    """`x @ weight.T + bias` in the given type, for a copy of the weights and with no gradient."""
    weight, bias = weight.to(dtype), bias.to(dtype)
    if not (weight.is_cpu and torch.backends.mkldnn.is_available()):
        return lambda x: nn.functional.linear(x.to(dtype), weight, bias)
    laid_out = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
    return lambda x: _with_onednn(x.to(dtype), laid_out, bias)


def _layers(network: nn.Module) -> list[Linear]:
    return [module for module in network.modules() if isinstance(module, Linear)]


@contextmanager
def _standing_in(
    layers: list[Linear], functions: Iterable[Callable[[Tensor], Tensor]]
) -> Iterator[None]:
    try:
        for layer, function in zip(layers, functions, strict=True):
            layer.stand_in = function
        yield
    finally:
        for layer in layers:
            layer.stand_in = None


def weights_fixed(network: nn.Module, dtype: torch.dtype) -> AbstractContextManager[None]:
    """Within this, each `Linear` of the network is a `fixed_layer`."""
    layers = _layers(network)
    return _standing_in(layers, (fixed_layer(each.weight, each.bias, dtype) for each in layers))


@torch.no_grad()
def _copies(tensors: list[Any], dtype: torch.dtype) -> list[Tensor]:
    copies = [torch.empty_like(tensor, dtype=dtype) for tensor in tensors]
    torch._foreach_copy_(copies, tensors)
    return copies


@contextmanager
def weights_cast(network: nn.Module, dtype: torch.dtype) -> Iterator[None]:
    """For one pass forward and back, each `Linear` has copies of its weights in the given type.

    A few kernels make them all and add up their gradients, where autocast spends six on a layer.
    """
    layers = _layers(network)
    weights: list[Any] = [weight for each in layers for weight in (each.weight, each.bias)]
    copies = [copy.requires_grad_() for copy in _copies(weights, dtype)]
    pairs = zip(copies[::2], copies[1::2], strict=True)
    with _standing_in(layers, (partial(nn.functional.linear, weight=w, bias=b) for w, b in pairs)):
        yield
    gradients = _copies([copy.grad for copy in copies], torch.float32)
    torch._foreach_add_([weight.grad for weight in weights], gradients)


class Linear(nn.Linear):
    stand_in: Callable[[Tensor], Tensor] | None = None

    def forward(self, input: Tensor) -> Tensor:
        if self.stand_in:
            return self.stand_in(input)
        if not suits_kernels(input.device):
            return super().forward(input)
        rows = _Affine.apply(input.flatten(0, -2), self.weight, self.bias)
        return rows.unflatten(0, input.shape[:-1])
