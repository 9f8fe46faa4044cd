"""Replaying a function as a CUDA graph, which launches all of its kernels at once."""

from collections.abc import Callable

import torch
from torch import Tensor

Shapes = tuple[torch.Size, ...]


class Replayed:
    """Records the function for each set of shapes. A result lasts until the next call.

    The function must not wait for the device, and may change tensors only in place.
    """

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self.function = function
        self.stream = torch.cuda.Stream()
        self.inputs: dict[tuple[int, torch.Size], Tensor] = {}
        self.warm: set[Shapes] = set()
        self.graphs: dict[Shapes, tuple[torch.cuda.CUDAGraph, Tensor]] = {}

    def __call__(self, *given: Tensor) -> Tensor:
        inputs = [
            self.inputs.setdefault((number, tensor.shape), tensor).copy_(tensor)
            for number, tensor in enumerate(given)
        ]
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self.warm:
            self.warm.add(shapes)
            return self._warm_up(inputs)
        if shapes not in self.graphs:
            self.graphs[shapes] = self._record(inputs)
        graph, result = self.graphs[shapes]
        graph.replay()
        return result

    def _warm_up(self, inputs: list[Tensor]) -> Tensor:
        """A plain call, for all that is set up on first use. It takes over the graphs' memory."""
        torch.cuda.synchronize()
        self.graphs.clear()
        torch.cuda.empty_cache()
        with torch.cuda.stream(self.stream):
            result = self.function(*inputs)
        torch.cuda.current_stream().wait_stream(self.stream)
        return result

    def _record(self, inputs: list[Tensor]) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        graph = torch.cuda.CUDAGraph()
        memory = next((other.pool() for other, _ in self.graphs.values()), None)
        with torch.cuda.graph(graph, memory, self.stream, capture_error_mode="thread_local"):
            return graph, self.function(*inputs)
