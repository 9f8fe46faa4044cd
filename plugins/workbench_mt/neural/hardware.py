"""Setting up the device, and what to say when its memory runs out."""

import ctypes
import os
import platform
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from workbench.errors import DeviceBusy, WorkbenchError
from workbench.stage import Context, Finding

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_MOST_SIDE_BY_SIDE = 4
"""More would wait for Python's lock."""


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 runs in hardware. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))


def fastest_precision(device: torch.device) -> str:
    return "bf16" if has_bf16(device) else "fp16" if device.type == "cuda" else "fp32"


def in_precision(device: torch.device, precision: str) -> torch.autocast:
    """Within this, matrix products are in `bf16`, `fp16` or `fp32`."""
    return torch.autocast(device.type, DTYPES[precision], enabled=precision != "fp32")


def is_out_of_memory(error: BaseException) -> bool:
    # On a CPU, or on a GPU too full to start CUDA, torch raises no error of a special type.
    is_typed = isinstance(error, MemoryError | torch.OutOfMemoryError)
    return is_typed or any(
        sign in str(error) for sign in ("can't allocate memory", "out of memory")
    )


def tune_process() -> None:
    if platform.libc_ver()[0] == "glibc":
        # By default glibc hands large freed blocks back, and every step faults them in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_ARENA_MAX, 1)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
    # oneDNN keeps about 1 MB for each shape of product, and by default 1,024 shapes, twice over.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "256")
    torch.set_flush_denormal(True)
    # cuDNN's attention is compiled for each shape, and decoding has a new one at every step.
    torch.backends.cuda.enable_cudnn_sdp(False)


@contextmanager
def computing(context: Context, remedy: str) -> Iterator[torch.device]:
    """Yield the run's device, set up for speed. `remedy` says how to need less memory."""
    torch.set_num_threads(context.threads)
    tune_process()
    try:
        with np.errstate(all="ignore"):  # training itself reports numbers that are not finite
            yield torch.device(context.device)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        # The card was idle when it was claimed, so somebody else may have come since.
        raise (DeviceBusy if context.device == "cuda" else WorkbenchError)(
            f"out of memory on {context.device}; free some and resume the run, or {remedy}."
        ) from error
    finally:
        torch.set_flush_denormal(False)


@contextmanager
def side_by_side(jobs: int, device: torch.device) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield a `map` that shares torch's threads among jobs whose steps are too small to share."""
    threads = torch.get_num_threads()
    count = min(jobs, threads, _MOST_SIDE_BY_SIDE)
    if count <= 1 or device.type != "cpu":
        yield map
        return
    pool = ThreadPoolExecutor(
        count, initializer=torch.set_num_threads, initargs=(threads // count,)
    )
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def examine() -> Iterator[Finding]:
    """For `workbench doctor`: what torch can train on."""
    precision = fastest_precision(torch.device("cpu"))
    detail = f"{torch.__version__}, which trains in {precision} on this CPU"
    if torch.cuda.is_available():
        yield Finding("torch", "ok", f"{detail} and can use the GPUs")
    elif not any(Path("/dev").glob("nvidia[0-9]*")) or os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        yield Finding("torch", "ok", detail)
    else:
        remedy = "install a build of torch for the CUDA version that `nvidia-smi` shows."
        yield Finding("torch", "problem", f"{detail} but cannot use the GPUs", remedy)
