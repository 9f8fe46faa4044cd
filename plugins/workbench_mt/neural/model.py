"""The Transformer: pre-norm layers, learned positions, and one embedding matrix for everything.

With the language embedding added into the position table, this is fairseq's stock `transformer`.

Shapes: R rows, L slots in a row (S source, T target), D width, H heads.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from workbench_mt.corpus.store import MASK, PAD
from workbench_mt.neural.batches import LANGUAGES, POSITIONS, SEGMENTS, TOKENS
from workbench_mt.neural.products import Linear

_EMBEDDING_SCALE = 0.03

Cache = Callable[[Tensor], Tensor]
"""Takes the keys and values of the newest slot, side by side, and returns those of all so far."""


@dataclass(frozen=True, kw_only=True)
class Shape:
    vocabulary_size: int
    positions: int
    layers: int
    width: int
    heads: int
    feed_forward: int
    has_decoder: bool


def attention_bias(is_visible: Tensor) -> Tensor:
    """(R, queries, keys) -> (R, 1, queries, keys), to be added to the attention scores."""
    return torch.where(is_visible, 0.0, -torch.inf).unsqueeze(1)


class Dropout(nn.Module):
    """Dropout that spends one random byte on each value, so its rate is a multiple of 1/256."""

    def __init__(self) -> None:
        super().__init__()
        self.threshold = 0
        self.generator: torch.Generator | None = None

    def start(self, rate: float, generator: torch.Generator) -> None:
        self.threshold, self.generator = round(rate * 256), generator

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.threshold):
            return x
        words = torch.empty(-(-x.numel() // 8), dtype=torch.int64, device=x.device)
        words.random_(-(2**63), None, generator=self.generator)
        draws = words.view(torch.uint8)[: x.numel()].view(x.shape)
        scales = draws.to(x.dtype).ge_(self.threshold).mul_(256 / (256 - self.threshold))
        return x * scales


class Attention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width)
        self.query = Linear(shape.width, shape.width)
        self.key_value = Linear(shape.width, 2 * shape.width)
        self.output = Linear(shape.width, shape.width)

    def forward(self, x: Tensor, keys_values: Tensor, bias: Tensor | None) -> Tensor:
        """Attend from `x`, which is regrouped to have as many rows as the keys have."""
        rows, _, both = keys_values.shape
        size = both // 2 // self.heads
        query = self.query(x).view(rows, -1, self.heads, size)
        key, value = keys_values.unflatten(2, (2, self.heads, size)).unbind(2)
        mixed = functional.scaled_dot_product_attention(  # (R, L, H, D/H) -> (R, H, L, D/H)
            query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), bias
        )
        return self.output(mixed.transpose(1, 2).reshape(x.shape))


class Layer(nn.Module):
    def __init__(self, shape: Shape, dropout: Dropout, is_decoder: bool) -> None:
        super().__init__()
        self.dropout = dropout
        self.attention = Attention(shape)
        self.cross_attention = Attention(shape) if is_decoder else None
        self.norm = nn.LayerNorm(shape.width)
        self.expand = Linear(shape.width, shape.feed_forward)
        self.contract = Linear(shape.feed_forward, shape.width)

    def attend(self, x: Tensor, bias: Tensor | None, cache: Cache | None = None) -> Tensor:
        normed = self.attention.norm(x)
        keys_values = self.attention.key_value(normed)
        keys_values = cache(keys_values) if cache else keys_values
        return x + self.dropout(self.attention(normed, keys_values, bias))

    def attend_to_source(self, x: Tensor, memory: Tensor, bias: Tensor) -> Tensor:
        assert self.cross_attention
        return x + self.dropout(self.cross_attention(self.cross_attention.norm(x), memory, bias))

    def feed_forward(self, x: Tensor) -> Tensor:
        return x + self.dropout(self.contract(functional.gelu(self.expand(self.norm(x)))))


class Stack(nn.Module):
    """The encoder's or the decoder's own weights."""

    def __init__(self, shape: Shape, dropout: Dropout, is_decoder: bool) -> None:
        super().__init__()
        self.dropout = dropout
        self.positions = nn.Parameter(torch.empty(shape.positions, shape.width))
        self.languages = nn.Parameter(torch.empty(2, shape.width))
        self.input_norm = nn.LayerNorm(shape.width)
        self.blocks = [Layer(shape, dropout, is_decoder) for _ in range(shape.layers)]
        self.layers = nn.ModuleList(self.blocks)
        self.norm = nn.LayerNorm(shape.width)

    def embed(
        self, embedding: Tensor, tokens: Tensor, positions: Tensor, languages: Tensor
    ) -> Tensor:
        """(R, L) -> (R, L, D). Positions and languages are broadcast against the tokens."""
        places = _gather(self.positions, positions) + _gather(self.languages, languages)
        return self.dropout(self.input_norm(_gather(embedding, tokens) + places))


def _gather(table: Tensor, indices: Tensor) -> Tensor:
    """As `embedding`, with a faster gradient on a CPU."""
    return table.flatten(0, -2).index_select(0, indices.flatten()).view(*indices.shape, -1)


def _sinusoids(count: int, width: int) -> Tensor:
    """(count, width), with a mean square of 1 (Vaswani et al., 2017, section 3.5)."""
    angles = torch.arange(count).unsqueeze(1) * 1000 ** -(torch.arange(0, width, 2) / width)
    return 2**0.5 * torch.cat([angles.sin(), angles.cos()], 1)[:, :width]


class Network(nn.Module):
    """Encoder and decoder or, for XLM, the encoder alone. `embedding` is also the output layer."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.dropout = Dropout()
        self.embedding = nn.Parameter(torch.empty(shape.vocabulary_size, shape.width))
        self.encoder = Stack(shape, self.dropout, is_decoder=False)
        if shape.has_decoder:
            self.decoder = Stack(shape, self.dropout, is_decoder=True)

    @torch.no_grad()
    def randomize(self, seed: int) -> None:
        """Layers start as in fairseq. Small embeddings and sinusoidal positions learn sooner."""
        generator = torch.Generator().manual_seed(seed)
        for name, weight in self.named_parameters():
            if name == "embedding":
                weight.normal_(0, _EMBEDDING_SCALE, generator=generator)
            elif name.endswith("positions"):
                weight.copy_(_EMBEDDING_SCALE * _sinusoids(*weight.shape))
            elif name.endswith("languages"):
                weight.zero_()
            elif name.endswith(("query.weight", "key_value.weight")):
                for square in weight.split(self.shape.width):
                    nn.init.xavier_uniform_(square, 2**-0.5, generator)
            elif weight.dim() == 2:
                nn.init.xavier_uniform_(weight, generator=generator)
            else:
                weight.fill_(0 if name.endswith("bias") else 1)
        self.embedding[PAD] = 0

    @torch.no_grad()
    def inherit(self, weights: Mapping[str, Tensor]) -> None:
        """Start from another network. If it has no decoder, ours starts as its encoder."""
        for name, weight in self.named_parameters():
            theirs = weights.get(name, weights.get(name.replace("decoder.", "encoder.")))
            if theirs is not None:
                weight[: len(theirs)] = theirs[
                    : len(weight)
                ]  # position tables may differ in length

    def encode(self, x: Tensor, bias: Tensor, wanted: Tensor | None = None) -> Tensor:
        """(R, S, D) -> (R, S, D), or only the states at the flat slots in `wanted`."""
        for layer in self.encoder.blocks:
            x = layer.attend(x, bias)
            if wanted is not None and layer is self.encoder.blocks[-1]:
                x = _gather(x, wanted)
            x = layer.feed_forward(x)
        return self.encoder.norm(x)

    def remember(self, encoded: Tensor) -> list[Tensor]:
        """The keys and values, (R, S, 2D), through which each decoder layer reads the source."""
        layers = self.decoder.blocks
        return [
            layer.cross_attention.key_value(encoded) for layer in layers if layer.cross_attention
        ]

    def decode(
        self,
        x: Tensor,
        bias: Tensor | None,
        memories: Sequence[Tensor],
        source_bias: Tensor,
        caches: Sequence[Cache] = (),
    ) -> Tensor:
        """(R, T, D) -> (R, T, D). With caches, a row holds the newest slot of each beam."""
        for number, layer in enumerate(self.decoder.blocks):
            x = layer.attend(x, bias, caches[number] if caches else None)
            x = layer.feed_forward(layer.attend_to_source(x, memories[number], source_bias))
        return self.decoder.norm(x)

    def forward(self, source: Tensor, target: Tensor, predicted: Tensor) -> Tensor:
        """The state, (len(predicted), D), from which each label of a packed batch is predicted."""
        x = self.encoder.embed(self.embedding, source[TOKENS], source[POSITIONS], source[LANGUAGES])
        sources = source[SEGMENTS].unsqueeze(1)  # (R, 1, S)
        bias = attention_bias(sources.mT == sources)
        if not self.shape.has_decoder:
            return self.encode(x, bias, predicted)
        memories = self.remember(self.encode(x, bias))

        y = self.decoder.embed(self.embedding, target[TOKENS], target[POSITIONS], target[LANGUAGES])
        targets = target[SEGMENTS].unsqueeze(2)  # (R, T, 1)
        bias = attention_bias((targets == targets.mT).tril())
        is_readable = (targets == sources) & (source[TOKENS] != MASK).unsqueeze(1)
        # Padding reads everything, since a softmax over nothing is undefined.
        source_bias = attention_bias(is_readable | (targets == 0))
        return _gather(self.decode(y, bias, memories, source_bias), predicted)
