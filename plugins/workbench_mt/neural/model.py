"""The Transformer: pre-norm layers, learned positions, and one embedding matrix for everything.

With the language embedding added into the position table, this is fairseq's stock `transformer`.

Shapes: R rows, L slots in a row (S source, T target), D width, H heads.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from workbench_mt.corpus.store import MASK, PAD
from workbench_mt.neural.attention import Attention, Reach, gather, in_use, reach
from workbench_mt.neural.batches import LANGUAGES, POSITIONS, SEGMENTS, TOKENS
from workbench_mt.neural.dropout import Dropout
from workbench_mt.neural.kernels.calling import suits_kernels
from workbench_mt.neural.kernels.pointwise import gelu
from workbench_mt.neural.products import Linear

_EMBEDDING_SCALE = 0.03

Cache = Callable[[Tensor], Tensor]
"""Takes the keys and values of the newest slot, side by side, and returns all that it holds."""


@dataclass(frozen=True, kw_only=True)
class Shape:
    vocabulary_size: int
    positions: int
    layers: int
    width: int
    heads: int
    feed_forward: int
    has_decoder: bool

    @property
    def dropouts(self) -> int:
        """How often a pass through the network applies dropout."""
        return 1 + 2 * self.layers + self.has_decoder * (1 + 3 * self.layers)


class Stream(NamedTuple):
    """The residual stream. Its latest branch is added on the way through the next norm."""

    x: Tensor
    branch: Tensor
    slots: tuple[Tensor, Tensor] | None = None
    """The row and column of each state, once they are no longer in rows."""


class Layer(nn.Module):
    def __init__(self, shape: Shape, dropout: Dropout, is_decoder: bool) -> None:
        super().__init__()
        self.dropout = dropout
        self.attention = Attention(shape.width, shape.heads)
        self.cross_attention = Attention(shape.width, shape.heads) if is_decoder else None
        self.norm = nn.LayerNorm(shape.width)
        self.expand = Linear(shape.width, shape.feed_forward)
        self.contract = Linear(shape.feed_forward, shape.width)

    def _normed(self, stream: Stream, norm: nn.LayerNorm) -> tuple[Tensor, Tensor]:
        return self.dropout(stream.x, stream.branch, norm, stream.slots)

    def attend(
        self,
        stream: Stream,
        visible: Reach,
        cache: Cache | None = None,
        wanted: Tensor | None = None,
    ) -> Stream:
        """Given the flat slots that are `wanted`, only those go on."""
        x, normed = self._normed(stream, self.attention.norm)
        keys_values = self.attention.key_value(normed)
        keys_values = cache(keys_values) if cache else keys_values
        branch = self.attention(normed, keys_values, visible, wanted)
        if wanted is None:
            return Stream(x, branch)
        return Stream(gather(x, wanted), branch, (wanted // x.shape[1], wanted % x.shape[1]))

    def attend_to_source(self, stream: Stream, memory: Tensor, visible: Reach) -> Stream:
        assert self.cross_attention is not None
        x, normed = self._normed(stream, self.cross_attention.norm)
        return Stream(x, self.cross_attention(normed, memory, visible))

    def feed_forward(self, stream: Stream) -> Stream:
        x, normed = self._normed(stream, self.norm)
        activate = gelu if suits_kernels(x.device) else functional.gelu
        return Stream(x, self.contract(activate(self.expand(normed))), stream.slots)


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
    ) -> Stream:
        """(R, L) -> (R, L, D). Positions and languages are broadcast against the tokens."""
        places = gather(self.positions, positions) + gather(self.languages, languages)
        x = self.input_norm(gather(embedding, tokens) + places)
        return Stream(torch.zeros_like(x), x)

    def close(self, stream: Stream) -> Tensor:
        return self.dropout(stream.x, stream.branch, self.norm, stream.slots)[1]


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
                # Position tables may differ in length.
                weight[: len(theirs)] = theirs[: len(weight)]

    def encode(self, x: Stream, segments: Tensor, wanted: Tensor | None = None) -> Tensor:
        """(R, S, D) -> (R, S, D), or only the states at the flat slots in `wanted`."""
        *early, last = self.encoder.blocks
        visible = reach(segments, segments)
        for layer in early:
            x = layer.feed_forward(layer.attend(x, visible))
        visible = visible if wanted is None else reach(segments, segments, wanted=wanted)
        return self.encoder.close(last.feed_forward(last.attend(x, visible, wanted=wanted)))

    def remember(self, encoded: Tensor) -> list[Tensor]:
        """The keys and values, (R, S, 2D), through which each decoder layer reads the source."""
        readers = [layer.cross_attention for layer in self.decoder.blocks]
        return [reader.key_value(encoded) for reader in readers if reader is not None]

    def decode(
        self,
        x: Stream,
        visible: Reach,
        memories: Sequence[Tensor],
        readable: Reach,
        caches: Sequence[Cache] = (),
    ) -> Tensor:
        """(R, T, D) -> (R, T, D). With caches, a row holds the newest slot of each beam."""
        for number, layer in enumerate(self.decoder.blocks):
            x = layer.attend(x, visible, caches[number] if caches else None)
            x = layer.feed_forward(layer.attend_to_source(x, memories[number], readable))
        return self.decoder.close(x)

    def forward(
        self, source: Tensor, target: Tensor, predicted: Tensor, draws: Tensor | None = None
    ) -> Tensor:
        """The state, (len(predicted), D), from which each label of a packed batch is predicted.

        Without `draws`, the random bytes that `Dropout` describes, nothing is dropped.
        """
        with self.dropout.using(draws):
            return self._states(source, target, predicted)

    def _states(self, source: Tensor, target: Tensor, predicted: Tensor) -> Tensor:
        sources, targets = source[SEGMENTS], target[SEGMENTS]
        x = self.encoder.embed(self.embedding, source[TOKENS], source[POSITIONS], source[LANGUAGES])
        if not self.shape.has_decoder:
            return self.encode(x, sources, predicted)
        read = sources * (source[TOKENS] != MASK)
        wanted = in_use(read)
        memories = self.remember(self.encode(x, sources, wanted))

        y = self.decoder.embed(self.embedding, target[TOKENS], target[POSITIONS], target[LANGUAGES])
        readable = reach(targets, read if wanted is None else read.take(wanted))
        visible = reach(targets, targets, is_causal=True)
        return gather(self.decode(y, visible, memories, readable), predicted)
