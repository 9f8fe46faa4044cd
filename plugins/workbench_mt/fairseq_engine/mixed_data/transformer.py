"""fairseq's encoder and decoder, with language embeddings and MASS's view of the source.

Shapes: B sentences, S source and T target slots, N predicted subwords, D width, V vocabulary.
"""

from argparse import Namespace
from typing import Any

import torch
from fairseq import utils
from fairseq.models import BaseFairseqModel, register_model, register_model_architecture
from fairseq.models.transformer import TransformerModel, base_architecture
from torch import Tensor, nn

from workbench_mt.corpus.store import MASK, PAD
from workbench_mt.fairseq_engine.conversion import ARCHITECTURE, FIRST_POSITION


class Places(nn.Module):
    """Stands in for a stack's position table, which can be told no positions and no language."""

    def __init__(self, table: Any) -> None:
        super().__init__()
        self.weight, self.max_positions = table.weight, table.max_positions
        self.languages = nn.Parameter(torch.zeros(2, table.embedding_dim))

    def choose(self, positions: Tensor, languages: Tensor) -> None:
        """For the next call: positions from 0, (B, L) or (L,), and language numbers, (B,)."""
        self.chosen = positions + FIRST_POSITION, languages.unsqueeze(1)

    def forward(self, tokens: Tensor, incremental_state: None = None) -> Tensor:
        positions, languages = self.chosen
        look_up = nn.functional.embedding
        return look_up(positions, self.weight) + look_up(languages, self.languages)


@register_model("mixed_transformer")
class MixedTransformer(BaseFairseqModel):
    """The encoder and decoder of a stock `transformer` or, for XLM, its encoder alone."""

    add_args = TransformerModel.add_args

    def __init__(self, stock: Any, has_decoder: bool) -> None:
        super().__init__()
        self.encoder = stock.encoder
        self.decoder = stock.decoder if has_decoder else None
        for stack in (stock.encoder, stock.decoder):
            stack.embed_positions = Places(stack.embed_positions)

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> "MixedTransformer":
        return cls(TransformerModel.build_model(args, task), task.objective == "mass")

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        positions: Tensor,
        languages: Tensor,
    ) -> Tensor:
        """Logits, (N, V), for the slots of `prev_output_tokens`, (B, T), that are not padding."""
        slots = torch.arange(src_tokens.shape[1], device=src_tokens.device)
        self.encoder.embed_positions.choose(slots, languages)
        encoded = self.encoder(src_tokens, src_lengths)
        rows, columns = (prev_output_tokens != PAD).nonzero(as_tuple=True)
        if self.decoder is None:
            states = encoded["encoder_out"][0][positions[rows, columns], rows]  # from (S, B, D)
        else:
            encoded["encoder_padding_mask"] = [(src_tokens == PAD) | (src_tokens == MASK)]
            self.decoder.embed_positions.choose(positions, languages)
            # No layer is number -1, so none takes the slower path that returns its attention.
            states, _ = self.decoder.extract_features(
                prev_output_tokens, encoded, alignment_layer=-1
            )
            states = states[rows, columns]
        return nn.functional.linear(states, self.encoder.embed_tokens.weight)

    def get_targets(self, sample: dict[str, Any], net_output: Tensor) -> Tensor:
        return sample["target"][sample["target"] != PAD]

    def get_normalized_probs(
        self, net_output: Tensor, log_probs: bool, sample: Any = None
    ) -> Tensor:
        return (utils.log_softmax if log_probs else utils.softmax)(net_output, dim=-1)

    def max_positions(self) -> int:
        return self.encoder.max_positions()


@register_model_architecture("mixed_transformer", "mixed_transformer")
def architecture(args: Namespace) -> None:
    """The paper's size, unless options give another. The decoder's follows the encoder's."""
    vars(args).update(ARCHITECTURE)
    for size in ("layers", "attention_heads"):
        if hasattr(args, f"encoder_{size}"):
            vars(args).setdefault(f"decoder_{size}", getattr(args, f"encoder_{size}"))
    base_architecture(args)
