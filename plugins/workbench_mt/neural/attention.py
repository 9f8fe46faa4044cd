"""Multi-head attention, and which slots may read which.

Shapes: R rows, Q query and K key slots in a row, D width, H heads.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from workbench_mt.neural.kernels.attention import Spans, attend_in_spans
from workbench_mt.neural.kernels.calling import suits_kernels
from workbench_mt.neural.products import Linear, working_type


class Rows(NamedTuple):
    """What queries may read, in the form for torch's attention."""

    bias: Tensor | None
    """(R, 1, Q or 1, K), to be added to the scores."""
    slots: Tensor | None = None
    """(R, K) flat slots, if the keys are not yet in rows."""


Reach = Spans | Rows
_SLOTS_MULTIPLE = 64
_ALIGNMENT = 16


def _bias(is_visible: Tensor) -> Tensor:
    """With the type and the aligned rows that torch would otherwise give it in every layer."""
    *rows, keys = is_visible.unsqueeze(1).shape
    room = is_visible.new_zeros(*rows, keys + -keys % _ALIGNMENT, dtype=working_type(is_visible))
    return room[..., :keys].masked_fill_(~is_visible.unsqueeze(1), -torch.inf)


def gather(table: Tensor, indices: Tensor) -> Tensor:
    """As `embedding`, with a faster gradient on a CPU."""
    return table.flatten(0, -2).index_select(0, indices.flatten()).view(*indices.shape, -1)


def in_use(segments: Tensor) -> Tensor | None:
    """The flat slots that are not padding, where keys need not be in rows.

    Some padding comes too, since the library of products prepares anew for each number of rows.
    """
    if not suits_kernels(segments.device):
        return None
    is_padding = segments.flatten() == 0
    count = len(is_padding) - int(is_padding.sum())
    return is_padding.argsort(stable=True)[: count + -count % _SLOTS_MULTIPLE]


def reach(
    queries: Tensor, keys: Tensor, is_causal: bool = False, wanted: Tensor | None = None
) -> Reach:
    """Each query, (R, Q), reads the keys, (R, K), that have its segment number. 0 is padding.

    `wanted` is the flat slots of the queries that will be asked, if not all.
    """
    if suits_kernels(queries.device):
        return Spans.of(queries if wanted is None else queries.take(wanted), keys, is_causal)
    queries = queries.unsqueeze(2)
    is_visible = queries == keys.unsqueeze(1)
    # Padding reads everything, since a softmax over nothing is undefined.
    return Rows(_bias((is_visible.tril() if is_causal else is_visible) | (queries == 0)))


def look_up(slots: Tensor, is_real: Tensor | None, queries: int) -> Reach:
    """Each run of so many queries reads the keys at the flat slots in one row of (R, K)."""
    if not suits_kernels(slots.device):
        return Rows(None if is_real is None else _bias(is_real.unsqueeze(1)), slots)
    is_read = np.ones(slots.shape, bool) if is_real is None else is_real.numpy()
    count, offsets = len(slots) * queries, np.append(0, is_read.sum(1).cumsum())
    starts = np.arange(0, count + 1, queries)
    return Spans(np.arange(count), starts, slots.numpy()[is_read], offsets, is_causal=False)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query = Linear(width, width)
        self.key_value = Linear(width, 2 * width)
        self.output = Linear(width, width)

    def forward(
        self, x: Tensor, keys_values: Tensor, visible: Reach, wanted: Tensor | None = None
    ) -> Tensor:
        """Attend from `x`, or its `wanted` slots. It is regrouped into the rows of the keys."""
        if isinstance(visible, Spans):
            x = x if wanted is None else gather(x, wanted)
            return self.output(attend_in_spans(self.query(x), keys_values, visible, self.heads))
        if visible.slots is not None:
            keys_values = keys_values.flatten(0, -2)[visible.slots]
        bias = None if visible.bias is None else visible.bias.to(keys_values.dtype)
        rows, _, both = keys_values.shape
        size = both // 2 // self.heads
        query = self.query(x).view(rows, -1, self.heads, size)
        key, value = keys_values.unflatten(2, (2, self.heads, size)).unbind(2)
        mixed = functional.scaled_dot_product_attention(  # (R, L, H, D/H) -> (R, H, L, D/H)
            query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), bias
        )
        mixed = mixed.transpose(1, 2).reshape(x.shape)
        return self.output(mixed if wanted is None else gather(mixed, wanted))
