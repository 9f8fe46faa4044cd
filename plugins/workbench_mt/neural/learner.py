"""One device's part in an update: the gradient of its rows, a piece at a time, and Adam's step."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from workbench_mt.neural.batches import Batch
from workbench_mt.neural.dropout import draw
from workbench_mt.neural.fusing import fusing
from workbench_mt.neural.graphs import Replayed
from workbench_mt.neural.hardware import DTYPES, in_precision, is_out_of_memory
from workbench_mt.neural.loss import cross_entropy, on_device
from workbench_mt.neural.model import Network
from workbench_mt.neural.optimizer import Adam, schedule
from workbench_mt.neural.products import weights_cast

_PIECE_TOKENS = {"cpu": 2**12, "cuda": 2**15}
_CAST_TOGETHER = {"cpu": ("fp16",), "cuda": ("fp16", "bf16")}
"""The precisions that `weights_cast` serves. In bf16, a CPU has products of its own."""
_LABELS_MULTIPLE, _PLAIN_LABELS_MULTIPLE = 256, 16
"""So that only a few shapes occur: each costs a graph, a compilation or oneDNN's preparing."""


@dataclass(frozen=True, kw_only=True)
class Method:
    """The training settings that an update follows, as plain values. Nothing is left as auto."""

    seed: int
    steps: int
    learning_rate: float
    warmup: float
    decay: str
    adam_betas: tuple[float, float]
    clip_norm: float
    dropout: float
    label_smoothing: float
    consistency: float
    precision: str
    piece_tokens: int | None
    graphs: bool
    compile: bool

    def rate_at(self, step: int) -> float:
        return self.learning_rate * schedule(step, self.steps, self.warmup, self.decay)


class Learner:
    """Number `rank` of `count` learners, each of which is given the whole of every batch."""

    def __init__(self, network: Network, method: Method, rank: int = 0, count: int = 1) -> None:
        self.network, self.method, self.rank, self.count = network, method, rank, count
        self.device = network.embedding.device
        network.dropout.rate = method.dropout
        self.optimizer = Adam(
            network, method.adam_betas, method.clip_norm, is_scaled=method.precision == "fp16"
        )
        self.piece_tokens = method.piece_tokens or _PIECE_TOKENS[self.device.type]
        self._uses = {"compile": method.compile, "graphs": method.graphs}
        self._pass: Callable[..., Tensor] | None = None

    def learn(self, batch: Batch, step: int, add_up: Callable[[Tensor], None]) -> Tensor:
        """Make an update, and return its loss. `add_up` sums a tensor over the learners."""
        rows = batch.source.shape[1]
        ours = range(self.rank * rows // self.count, (self.rank + 1) * rows // self.count)
        slots = max(batch.source.shape[2], batch.target.shape[2])
        while True:
            size = min(len(ours), self.piece_tokens // slots) or 1
            try:
                loss = self._accumulate(batch, step, ours, size)
                break
            except Exception as error:
                if not self._give_way(error, size, slots):
                    raise
            self._pass = None
            self.optimizer.gradients.zero_()
        add_up(self.optimizer.gradients)
        add_up(loss)
        return loss + self.optimizer.update(step, self.method.rate_at(step))

    def _give_way(self, error: Exception, rows: int, slots: int) -> bool:
        """Ask less of the device, if that may mend the error. The update stays the same."""
        if is_out_of_memory(error) and rows > 1:
            self.piece_tokens = -(-rows // 2) * slots
            print(f"Out of memory; going on in pieces of {self.piece_tokens:,} tokens.")
            return True
        if used := [name for name, is_used in self._uses.items() if is_used]:
            self._uses[used[0]] = False  # compiling gains little without graphs, so it goes first
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
            print(f"Going on without the setting `{used[0]}`, after {cause}")
        return bool(used)

    def _accumulate(self, batch: Batch, step: int, ours: range, size: int) -> Tensor:
        method, shape = self.method, self.network.shape
        self._pass = self._pass or self._make_pass()
        rows, source_slots = batch.source.shape[1:]
        passes = 2 if method.consistency else 1
        draws = passes * shape.dropouts, max(source_slots, batch.target.shape[2]), shape.width
        seeds = np.random.default_rng([method.seed, step]).integers(2**63, size=(rows,)).tolist()
        multiple = _LABELS_MULTIPLE if any(self._uses.values()) else _PLAIN_LABELS_MULTIPLE
        factor = self.optimizer.scale / max(1, batch.target_tokens)
        loss = torch.zeros((), device=self.device)
        size = math.ceil(len(ours) / math.ceil(len(ours) / size)) if ours else 1  # even pieces
        for start in ours[::size]:
            stop = min(start + size, ours.stop)
            piece = batch.rows(start, stop, shape.has_decoder, multiple)
            if not piece.target_tokens:
                continue
            inputs = on_device(piece, self.device)
            if method.dropout:
                inputs.append(draw(seeds[start:stop], draws, self.device))
            loss += self._pass(factor, *inputs)
        return loss

    def _make_pass(self) -> Callable[..., Tensor]:
        network, method = self.network, self.method
        is_cast = method.precision in _CAST_TOGETHER[self.device.type]

        def forward_and_back(
            factor: Tensor,
            source: Tensor,
            target: Tensor,
            predicted: Tensor,
            labels: Tensor,
            draws: Tensor | None = None,
        ) -> Tensor:
            passes = draws.chunk(2, 1) if method.consistency and draws is not None else [draws]
            with weights_cast(network, DTYPES[method.precision]) if is_cast else nullcontext():
                with in_precision(self.device, method.precision), fusing(self._uses["compile"]):
                    found = torch.stack([network(source, target, predicted, d) for d in passes])
                    loss = cross_entropy(
                        found, network.embedding, labels, method.label_smoothing, method.consistency
                    )
                (loss * factor).backward()
            return loss.detach()

        return Replayed(forward_and_back) if self._uses["graphs"] else forward_and_back
