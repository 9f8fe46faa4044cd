"""This host's cores and GPUs, and which of them a run may have."""

import hashlib
import os
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from workbench.history.model import Run
from workbench.history.queue import Slot
from workbench.workers.liveness import this_host

MAX_THREADS = 16
THREADS_BESIDE_GPU = 4
IDLE_GPU_BYTES = 1 << 30
"""An idle card shows up to this much memory in use, for its driver or a display."""
THREAD_VARIABLES = tuple(
    f"{library}_NUM_THREADS" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")
)


@dataclass(frozen=True)
class Gpu:
    index: int
    uuid: str
    name: str
    load: int
    memory_used: int
    memory_total: int
    processes: int

    @property
    def is_free(self) -> bool:
        # Inside a container other people's processes are hidden, but their memory is not.
        return not self.processes and self.memory_used < IDLE_GPU_BYTES


@cache
def _nvml() -> Any:
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return None
    return pynvml


def gpus() -> list[Gpu]:
    """The GPUs that `CUDA_VISIBLE_DEVICES` allows, numbered as `nvidia-smi` does."""
    nvml = _nvml()
    found = []
    for index in range(nvml.nvmlDeviceGetCount() if nvml else 0):
        with suppress(nvml.NVMLError):  # a card that has fallen off the bus
            card = nvml.nvmlDeviceGetHandleByIndex(index)
            memory = nvml.nvmlDeviceGetMemoryInfo(card)
            load = 0
            with suppress(nvml.NVMLError):  # not every card reports it
                load = nvml.nvmlDeviceGetUtilizationRates(card).gpu
            found.append(
                Gpu(
                    index=index,
                    uuid=nvml.nvmlDeviceGetUUID(card),
                    name=nvml.nvmlDeviceGetName(card),
                    load=load,
                    memory_used=memory.used,
                    memory_total=memory.total,
                    processes=len(nvml.nvmlDeviceGetComputeRunningProcesses(card)),
                )
            )
    return visible(found, os.environ.get("CUDA_VISIBLE_DEVICES"))


def visible(cards: list[Gpu], allowed: str | None) -> list[Gpu]:
    """CUDA's rule: indices or UUID prefixes, up to the first entry that names no card."""
    if allowed is None:
        return cards
    chosen = []
    for entry in map(str.strip, allowed.split(",")):
        named = [c for c in cards if entry == str(c.index) or (entry and c.uuid.startswith(entry))]
        if len(named) != 1:
            break
        chosen += named
    return chosen


def cores() -> int:
    """The cores that this process may use, within its container's quota."""
    count = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        count = min(count, max(1, int(quota) // int(period)))
    return count


class Machine:
    """What is free here at one moment, given the workspace's running runs.

    A GPU that is not `allowed` counts as busy: runs wait for it, and never fall back to the CPU.
    """

    def __init__(
        self,
        running: Sequence[Run],
        cards: Sequence[Gpu],
        cores: int,
        allowed: Container[int] | None = None,
    ) -> None:
        self.host = this_host()
        affinity = str(sorted(os.sched_getaffinity(0)))
        self.core_set = hashlib.sha256(affinity.encode()).hexdigest()[:8]
        self.cores = cores
        self.cards = len(cards)
        here = [run for run in running if run.host == self.host]
        self.free_cores = cores - sum(r.threads or 0 for r in here if r.core_set == self.core_set)
        taken = {uuid for run in here if run.gpu for uuid in run.gpu.split(",")}
        self._ours = [card for card in cards if allowed is None or card.index in allowed]
        self.free_gpus = [card for card in self._ours if card.is_free and card.uuid not in taken]
        self._beside_gpu = max(1, min(THREADS_BESIDE_GPU, cores // (len(cards) + 1)))

    def can_ever_run(self, run: Run) -> bool:
        return not self.wants_gpu(run) or run.wanted_devices <= self.cards

    def wants_gpu(self, run: Run) -> bool:
        return run.wanted_device == "cuda" or (run.wanted_device == "auto" and self.cards > 0)

    def reserve(self, run: Run, rivals: int = 1, *, wait_for_cores: bool = True) -> Slot | None:
        """A slot for one of `rivals` runs that want cores, or None if it has to wait.

        A run keeps its number of threads from one attempt to the next, because sums of floats
        depend on it.
        """
        on_gpu, count = self.wants_gpu(run), run.wanted_devices
        share = count * self._beside_gpu if on_gpu else min(MAX_THREADS, self.free_cores // rivals)
        threads = run.threads or max(1, share)
        if not on_gpu and self.free_gpus and not run.threads:  # leave cores to feed the idle GPUs
            threads = max(1, min(threads, self.free_cores - self._beside_gpu * len(self.free_gpus)))
        threads = max(threads, count)
        if on_gpu and len(self.free_gpus) < count:
            if count <= len(self._ours):
                self.free_gpus.clear()  # or later runs would take each card as it comes free
            return None
        if wait_for_cores and self.free_cores < min(threads, self.cores):
            return None
        self.free_cores -= threads
        if not on_gpu:
            return Slot(self.host, self.core_set, threads)
        cards = [self.free_gpus.pop(0) for _ in range(count)]
        device = "cuda:" + ",".join(str(card.index) for card in cards)
        return Slot(self.host, self.core_set, threads, device, ",".join(c.uuid for c in cards))


def environment(run: Run) -> dict[str, str]:
    """The variables that hold a run's libraries to its slot."""
    limits = dict.fromkeys(THREAD_VARIABLES, str(run.threads))
    return limits | {"CUDA_VISIBLE_DEVICES": run.gpu or ""}
