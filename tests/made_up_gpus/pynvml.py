"""Stands in for NVIDIA's library on the path: a host with two idle cards."""

from types import SimpleNamespace


class NVMLError(Exception):
    pass


_ANSWERS = {
    "nvmlInit": lambda: None,
    "nvmlDeviceGetCount": lambda: 2,
    "nvmlDeviceGetHandleByIndex": lambda index: index,
    "nvmlDeviceGetMemoryInfo": lambda card: SimpleNamespace(used=0, total=80 << 30),
    "nvmlDeviceGetUtilizationRates": lambda card: SimpleNamespace(gpu=0),
    "nvmlDeviceGetUUID": lambda card: f"GPU-made-up-{card}",
    "nvmlDeviceGetName": lambda card: "made up",
    "nvmlDeviceGetComputeRunningProcesses": lambda card: [],
}
globals().update(_ANSWERS)
