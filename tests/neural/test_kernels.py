"""Each kernel against torch, at sizes that leave lanes and tiles partly filled."""

import pytest
import torch

from workbench_mt.neural.kernels.attention import Spans, attend_in_spans
from workbench_mt.neural.kernels.pointwise import gelu, sum_of_rows


def with_gradients(function, *inputs):
    inputs = [each.clone().requires_grad_() for each in inputs]
    found = function(*(each * 1 for each in inputs))
    push = torch.randn(found.shape, generator=torch.Generator().manual_seed(1))
    return found, *torch.autograd.grad(found, inputs, push)


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize(("heads", "size"), [(1, 5), (3, 12), (2, 40), (2, 64)])
def test_attention_within_sentences_of_many_lengths(heads, size, is_causal):
    torch.manual_seed(size)
    segments = torch.arange(1, 8).repeat_interleave(torch.tensor([50, 1, 16, 17, 2, 33, 1]))
    query, key_value = torch.randn(120, heads * size), torch.randn(120, 2 * heads * size)
    is_visible = segments == segments.unsqueeze(1)

    def plainly(query, key_value):
        parts = (x.view(120, heads, size).transpose(0, 1) for x in (query, *key_value.chunk(2, 1)))
        mask = is_visible.tril() if is_causal else is_visible
        mixed = torch.nn.functional.scaled_dot_product_attention(*parts, mask)
        return mixed.transpose(0, 1).flatten(1)

    spans = Spans.of(segments, segments, is_causal)
    ours = with_gradients(lambda q, kv: attend_in_spans(q, kv, spans, heads), query, key_value)
    torch.testing.assert_close(ours, with_gradients(plainly, query, key_value))


def test_gelu_far_into_both_tails():
    x = torch.linspace(-30, 30, 7 * 143).view(7, 143)
    torch.testing.assert_close(with_gradients(gelu, x), with_gradients(torch.nn.functional.gelu, x))
    assert gelu(torch.tensor([[torch.nan]])).isnan()


def test_rows_add_up_across_blocks():
    x = torch.arange(601 * 19.0).view(601, 19) % 7
    assert torch.equal(sum_of_rows(x.bfloat16()), x.sum(0))
