"""Attention within each sentence of a packed batch, which costs nothing for the rest of its row.

Shapes: N query slots and M key slots in the batch, D width; m queries and n keys in a sentence,
d the width of a head.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor

from workbench_mt.kernel import helper
from workbench_mt.lanes import (
    LANES,
    counting_from,
    exp,
    if_below,
    load,
    maximum,
    spread,
    store,
    total,
)
from workbench_mt.neural.kernels.calling import share_out
from workbench_mt.neural.kernels.matrices import multiply, put, scratch, take, turn


class Spans(NamedTuple):
    """For each sentence, the flat slots of its queries, and of the keys that they may read."""

    queries: np.ndarray
    query_offsets: np.ndarray
    keys: np.ndarray
    key_offsets: np.ndarray
    is_causal: bool

    @classmethod
    def of(cls, query_segments: Tensor, key_segments: Tensor, is_causal: bool) -> Spans:
        """From the segment number of each slot. Segment 0 neither reads nor is read."""
        sides = [segments.numpy().ravel() for segments in (query_segments, key_segments)]
        size = max(segments.max() for segments in sides) + 1
        counts = np.array([np.bincount(segments, minlength=size) for segments in sides])
        is_shared, arrays = counts.all(0) & (np.arange(size) > 0), []
        for segments, count in zip(sides, counts, strict=True):
            slots = np.flatnonzero(is_shared[segments])
            slots = slots[np.argsort(segments[slots], kind="stable")]
            arrays += [slots, np.append(0, count[is_shared].cumsum())]
        return cls(arrays[0], arrays[1], arrays[2], arrays[3], is_causal)


@helper
def _softmax(scores: np.ndarray, m: int, n: int, scale: float, is_causal: bool) -> None:
    """Down each column of (n, m), so that the queries share the lanes."""
    step = scores.shape[1]
    for i in range(0, m, LANES):
        last_seen, top, mass = counting_from(i if is_causal else n), spread(-np.inf), spread(0)
        for j in range(n):
            score = if_below(last_seen, j, -np.inf, load(scores, j * step + i, LANES) * scale)
            store(scores, j * step + i, LANES, score)
            top = maximum(top, score)
        for at in range(i, i + n * step, step):
            weight = exp(load(scores, at, LANES) - top)
            store(scores, at, LANES, weight)
            mass += weight
        share = 1 / mass
        for at in range(i, i + n * step, step):
            store(scores, at, LANES, load(scores, at, LANES) * share)


@helper
def _through_softmax(slopes: np.ndarray, weights: np.ndarray, m: int, n: int, scale: float) -> None:
    """Turn the gradient of the weights, (n, m), into that of the scores."""
    step = weights.shape[1]
    for i in range(0, m, LANES):
        mean = spread(0)
        for at in range(i, i + n * step, step):
            mean += load(weights, at, LANES) * load(slopes, at, LANES)
        for at in range(i, i + n * step, step):
            slope = load(weights, at, LANES) * (load(slopes, at, LANES) - mean)
            store(slopes, at, LANES, slope * scale)


@helper
def _score_one(
    scores: np.ndarray, asked: np.ndarray, held: np.ndarray, n: int, head: int, d: int
) -> None:
    """A lone query, as in decoding, would leave all lanes but one idle."""
    for j in range(n):
        terms = spread(0)
        for c in range(head, head + d, LANES):
            terms += load(asked, c, head + d - c) * load(held, j * held.shape[1] + c, head + d - c)
        store(scores, j * scores.shape[1], LANES, spread(total(terms)))


@njit(cache=True, nogil=True)
def _attend(
    start: int,
    stop: int,
    all_queries: np.ndarray,
    query_offsets: np.ndarray,
    all_keys: np.ndarray,
    key_offsets: np.ndarray,
    is_causal: bool,
    heads: int,
    query: np.ndarray,
    key_value: np.ndarray,
    is_backward: bool,
    mixed: np.ndarray,
    of_query: np.ndarray,
    of_key_value: np.ndarray,
) -> None:
    """Write `mixed`, (N, D); or, backward, read its gradient there and write the other two."""
    width, m, n = query.shape[1], 0, 0
    for sentence in range(start, stop):
        m = max(m, query_offsets[sentence + 1] - query_offsets[sentence])
        n = max(n, key_offsets[sentence + 1] - key_offsets[sentence])
    d, back, zero = width // heads, int(is_backward), np.int64(0)
    asked, asked_turned, result = scratch(m, width), scratch(width, m), scratch(m, width)
    given, given_turned = scratch(back * m, width), scratch(back * width, m)
    held, of_held = scratch(n, 2 * width), scratch(back * n, 2 * width)
    weights, slopes = scratch(n, m), scratch(back * n, m)
    plain, turned, scale = np.bool_(False), np.bool_(True), d**-0.5
    for sentence in range(start, stop):
        queries = all_queries[query_offsets[sentence] : query_offsets[sentence + 1]]
        keys = all_keys[key_offsets[sentence] : key_offsets[sentence + 1]]
        m, n = len(queries), len(keys)
        take(asked, query, queries)
        take(held, key_value, keys)
        if m > 1:
            turn(asked_turned, asked, m, width)
        if is_backward:
            take(given, mixed, queries)
            turn(given_turned, given, m, width)
        for h in range(0, width, d):
            key, value, row = (held, h), (held, width + h), h * asked_turned.shape[1]
            if m > 1:
                multiply((weights, zero), key, plain, (asked_turned, row), (n, d, m))
            else:
                _score_one(weights, asked, held, n, h, d)
            _softmax(weights, m, n, scale, is_causal)
            if not is_backward:
                multiply((result, h), (weights, zero), turned, value, (m, n, d))
                continue
            multiply((of_held, width + h), (weights, zero), plain, (given, h), (n, m, d))
            multiply((slopes, zero), value, plain, (given_turned, row), (n, d, m))
            _through_softmax(slopes, weights, m, n, scale)
            multiply((of_held, h), (slopes, zero), plain, (asked, h), (n, m, d))
            multiply((result, h), (slopes, zero), turned, key, (m, n, d))
        put(of_query if is_backward else mixed, result, queries)
        if is_backward:
            put(of_key_value, of_held, keys)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, query: Tensor, key_value: Tensor, spans: Spans, heads: int) -> Tensor:
        ctx.save_for_backward(query, key_value)
        ctx.layout = len(spans.query_offsets) - 1, *spans, heads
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
