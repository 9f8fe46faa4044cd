"""Replaying a function as a CUDA graph, which launches all of its kernels at once."""

from collections.abc import Callable

import torch
from torch import Tensor


class Replayed:
    """Records the function once for each set of shapes. A result lasts until the next call.

    The function must not wait for the device, and may change tensors only in place.
    """

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self.function = function
        self.stream = torch.cuda.Stream()
        self.memory = torch.cuda.graph_pool_handle()
        self.inputs: dict[tuple[int, torch.Size], Tensor] = {}
        self.graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, Tensor]] = {}

    def __call__(self, *given: Tensor) -> Tensor:
        inputs = [
            self.inputs.setdefault((number, tensor.shape), tensor).copy_(tensor)
            for number, tensor in enumerate(given)
        ]
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes in self.graphs:
            graph, result = self.graphs[shapes]
            graph.replay()
            return result
        # Recording executes nothing, so the warm-up that it needs is this call's real work.
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            result = self.function(*inputs)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self.memory, self.stream, capture_error_mode="thread_local"):
            recorded = self.function(*inputs)
        self.graphs[shapes] = graph, recorded
        torch.cuda.current_stream().wait_stream(self.stream)
        return result
