"""Giving torch's tensors and threads to a numba kernel."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
# numba's threads would compete with torch's, which spin while they wait; so borrow torch's.
_in_parallel = ctypes.CDLL(torch._C.__file__).GOMP_parallel
_in_parallel.argtypes = [_Callback, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint]
_this_thread = threading.local()
_SHARES_A_THREAD = 2
BLOCK = 256
"""Rows are summed in blocks of so many, whichever thread has them."""


def blocks(x: Tensor) -> int:
    return -(-len(x) // BLOCK)


def suits_kernels(device: torch.device) -> bool:
    """On a CPU, unless the work is in fp16."""
    if device.type != "cpu":
        return False
    return not torch.is_autocast_enabled("cpu") or torch.get_autocast_dtype("cpu") != torch.float16


def as_array(tensor: Tensor) -> np.ndarray:
    """The tensor's memory. numpy has no bf16, so that comes as its bits."""
    tensor = tensor.detach()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def share_out(kernel: Callable[..., None], count: int, *arguments: Any) -> None:
    """Cover `range(count)` with calls of `kernel(start, stop, *arguments)`, on every thread."""
    arguments = tuple(as_array(each) if isinstance(each, Tensor) else each for each in arguments)
    threads = min(count, torch.get_num_threads())
    if threads <= 1:
        return kernel(0, count, *arguments)
    size = -(-count // (threads * _SHARES_A_THREAD))
    starts = iter(range(0, count, size))
    errors: list[BaseException] = []

    def work(_: object = None) -> None:
        if not vars(_this_thread):
            # Never released: Python would otherwise set up each of torch's threads at every call.
            _this_thread.hold = ctypes.pythonapi.PyGILState_Ensure()
        try:
            for start in starts:
                kernel(start, min(count, start + size), *arguments)
        except BaseException as error:  # ctypes would drop it
            errors.append(error)

    _in_parallel(_Callback(work), None, threads, 0)
    if errors:
        raise errors[0]
