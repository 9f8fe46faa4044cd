"""Attention within each sentence of a packed batch, which costs nothing for the rest of its row.

Shapes: N query slots and M key slots in the batch, D width; m queries and n keys in a sentence,
d the width of a head.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor

from workbench_mt.neural.kernels.calling import share_out
from workbench_mt.neural.kernels.floats import REORDERED, exp, multiply, narrow, scratch, widen


class Spans(NamedTuple):
    """For each sentence, the flat slots of its queries, and of the keys that they may read."""

    queries: np.ndarray
    query_offsets: np.ndarray
    keys: np.ndarray
    key_offsets: np.ndarray
    is_causal: bool

    @classmethod
    def of(cls, query_segments: Tensor, key_segments: Tensor, is_causal: bool) -> "Spans":
        """From the segment number of each slot. Segment 0 neither reads nor is read."""
        sides = [segments.numpy().ravel() for segments in (query_segments, key_segments)]
        numbers = np.intersect1d(sides[0], sides[1])
        numbers, arrays = numbers[numbers > 0], []
        for segments in sides:
            slots = np.flatnonzero(np.isin(segments, numbers))
            slots = slots[np.argsort(segments[slots], kind="stable")]
            arrays += [slots, np.append(np.searchsorted(segments[slots], numbers), len(slots))]
        return cls(arrays[0], arrays[1], arrays[2], arrays[3], is_causal)


@njit
def _take(out: np.ndarray, x: np.ndarray, slots: np.ndarray, first: int, size: int) -> None:
    for i in range(len(slots)):
        row = x[slots[i], first : first + size]
        for c in range(size):
            out[i, c] = widen(row[c])


@njit
def _put(out: np.ndarray, x: np.ndarray, slots: np.ndarray, first: int, size: int) -> None:
    for i in range(len(slots)):
        row = out[slots[i], first : first + size]
        for c in range(size):
            row[c] = narrow(x[i, c], out)


@njit(fastmath=REORDERED, error_model="numpy")
def _softmax(scores: np.ndarray, m: int, n: int, scale: np.float32, is_causal: bool) -> None:
    for i in range(m):
        row, seen, top = scores[i], i + 1 if is_causal else n, np.float32(-np.inf)
        for j in range(seen):
            top = max(top, row[j])
        for j in range(len(row)):
            row[j] = (row[j] - top) * scale if j < seen else np.float32(-100)
    flat = scores[:m].ravel()
    for j in range(len(flat)):
        flat[j] = exp(flat[j])
    for i in range(m):
        row, total = scores[i], np.float32(0)
        for j in range(n):
            total += row[j]
        total = np.float32(1) / total
        for j in range(n):
            row[j] *= total


@njit(cache=True, nogil=True, fastmath=REORDERED)
def _attend(
    start: int,
    stop: int,
    spans: Spans,
    heads: int,
    query: np.ndarray,
    key_value: np.ndarray,
    is_backward: bool,
    mixed: np.ndarray,
    of_query: np.ndarray,
    of_key_value: np.ndarray,
) -> None:
    """Write `mixed`, (N, D); or, backward, read its gradient there and write the other two."""
    width = query.shape[1]
    d = width // heads
    scale = np.float32(d**-0.5)
    for sentence in range(start, stop):
        queries = spans.queries[spans.query_offsets[sentence] : spans.query_offsets[sentence + 1]]
        keys = spans.keys[spans.key_offsets[sentence] : spans.key_offsets[sentence + 1]]
        m, n = len(queries), len(keys)
        asked, given, result = scratch(m, d), scratch(max(m, n), d), scratch(max(m, n), d)
        across, weights, slopes = scratch(d, n), scratch(m, n), scratch(m * is_backward, n)
        for head in range(0, width, d):
            _take(asked, query, queries, head, d)
            _take(across.T, key_value, keys, head, d)
            multiply(weights, asked, across, m, d, n)
            _softmax(weights, m, n, scale, spans.is_causal)
            if not is_backward:
                _take(given, key_value, keys, width + head, d)
                multiply(result, weights, given, m, n, d)
                _put(mixed, result, queries, head, d)
                continue
            _take(given, mixed, queries, head, d)
            multiply(result, weights.T, given, n, m, d)
            _put(of_key_value, result, keys, width + head, d)
            _take(across.T, key_value, keys, width + head, d)
            multiply(slopes, given, across, m, d, n)
            for i in range(m):
                mean = np.float32(0)
                for j in range(n):
                    mean += weights[i, j] * slopes[i, j]
                for j in range(n):
                    slopes[i, j] = weights[i, j] * (slopes[i, j] - mean) * scale
            multiply(result, slopes.T, asked, n, m, d)
            _put(of_key_value, result, keys, head, d)
            _take(given, key_value, keys, head, d)
            multiply(result, slopes, given, m, n, d)
            _put(of_query, result, queries, head, d)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, query: Tensor, key_value: Tensor, spans: Spans, heads: int) -> Tensor:
        ctx.save_for_backward(query, key_value)
        ctx.layout = len(spans.query_offsets) - 1, spans, heads
        mixed = torch.zeros_like(query)
        share_out(_attend, *ctx.layout, query, key_value, False, mixed, mixed, mixed)
        return mixed

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        query, key_value = ctx.saved_tensors
        slopes = torch.zeros_like(query), torch.zeros_like(key_value)
        share_out(_attend, *ctx.layout, query, key_value, True, gradient.contiguous(), *slopes)
        return *slopes, None, None


def attend_in_spans(query: Tensor, key_value: Tensor, spans: Spans, heads: int) -> Tensor:
    """(..., D) and (..., 2D) -> (..., D). A slot that reads nothing gets zeros."""
    flat = (x.flatten(0, -2).contiguous() for x in (query, key_value))
    return _Attention.apply(*flat, spans, heads).view(query.shape)
