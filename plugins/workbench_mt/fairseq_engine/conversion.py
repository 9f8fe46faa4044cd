"""Our network as fairseq's, and back. Needs no fairseq.

Pre-training uses `mixed_transformer`, which keeps the language embeddings. For one direction,
given as the numbers of its two languages, they fold into the position tables, and what remains is
the stock `transformer`.
"""

from __future__ import annotations

import pickle
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from workbench.errors import DataError

if TYPE_CHECKING:  # fairseq's interpreter may have too old a torch for that module
    from workbench_mt.neural.model import Network, Shape

Direction = tuple[int, int] | None

FIRST_POSITION = 2
STACKS = ("encoder", "decoder")
ARCHITECTURE: dict[str, Any] = {
    "activation_fn": "gelu",
    "layernorm_embedding": True,
    "no_scale_embedding": True,
    "share_all_embeddings": True,
    **{f"{stack}_{name}": True for stack in STACKS for name in ("normalize_before", "learned_pos")},
}
"""The options that make fairseq's Transformer ours, whatever its size."""

_LANGUAGES = "embed_positions.languages"
_MODULES = {
    "positions": "embed_positions.weight",
    "languages": _LANGUAGES,
    "input_norm": "layernorm_embedding",
    "norm": "layer_norm",
}
_IN_LAYERS = {
    "norm": ["final_layer_norm"],
    "expand": ["fc1"],
    "contract": ["fc2"],
    **{
        f"{ours}.{part}": [theirs + name for name in names]
        for ours, theirs in (("attention", "self_attn"), ("cross_attention", "encoder_attn"))
        for part, names in {
            "norm": ["_layer_norm"],
            "query": [".q_proj"],
            "key_value": [".k_proj", ".v_proj"],
            "output": [".out_proj"],
        }.items()
    },
}


def model_options(shape: Shape, direction: Direction) -> dict[str, Any]:
    """fairseq's options for a network of this shape."""
    sizes = {
        "layers": shape.layers,
        "embed_dim": shape.width,
        "attention_heads": shape.heads,
        "ffn_embed_dim": shape.feed_forward,
    }
    return {
        "arch": "transformer" if direction else "mixed_transformer",
        **ARCHITECTURE,
        **{f"{stack}_{name}": size for stack in STACKS for name, size in sizes.items()},
        "max_source_positions": shape.positions,
        "max_target_positions": shape.positions,
    }


def _their_names(name: str) -> list[str]:
    """The tensors of fairseq that, end to end, are this one of ours."""
    if name == "embedding":
        return ["encoder.embed_tokens.weight"]
    stack, module, *rest = name.split(".")
    if module != "layers":
        return [".".join([stack, _MODULES[module], *rest])]
    number, *inner, kind = rest
    return [f"{stack}.layers.{number}.{part}.{kind}" for part in _IN_LAYERS[".".join(inner)]]


def fold_languages(state: Mapping[str, Tensor], direction: tuple[int, int]) -> dict[str, Tensor]:
    """The weights of an encoder-decoder `mixed_transformer` as those of a `transformer`."""
    folded = dict(state)
    for stack, language in zip(STACKS, direction, strict=True):
        table = folded[f"{stack}.embed_positions.weight"].clone()
        table[FIRST_POSITION:] += folded.pop(f"{stack}.{_LANGUAGES}")[language]
        folded[f"{stack}.embed_positions.weight"] = table
    return folded


def to_fairseq(network: Network, direction: Direction) -> dict[str, Tensor]:
    """The network's weights as fairseq's `state_dict`."""
    state = {}
    for name, weight in network.state_dict().items():
        if name.endswith("positions"):
            weight = torch.nn.functional.pad(weight, (0, 0, FIRST_POSITION, 0))
        names = _their_names(name)
        for theirs, part in zip(names, weight.chunk(len(names)), strict=True):
            state[theirs] = part.to("cpu", copy=True)
    # Without a version, fairseq takes the weights for a layout that had no final norm.
    state["encoder.version"] = torch.tensor([3.0])
    if network.shape.has_decoder:
        state["decoder.version"] = torch.tensor([3.0])
        for tied in ("embed_tokens", "output_projection"):
            state[f"decoder.{tied}.weight"] = state["encoder.embed_tokens.weight"]
    return fold_languages(state, direction) if direction else state


@torch.no_grad()
def from_fairseq(state: Mapping[str, Tensor], network: Network, direction: Direction) -> None:
    """Put fairseq's weights into a network, which keeps any language embeddings that they lack."""
    for name, weight in network.named_parameters():
        if not (direction and name.endswith("languages")):
            theirs = torch.cat([state[part] for part in _their_names(name)])
            weight.copy_(theirs[FIRST_POSITION:] if name.endswith("positions") else theirs)
    if direction:
        for stack, language in zip((network.encoder, network.decoder), direction, strict=True):
            stack.positions.sub_(stack.languages[language])


def save_checkpoint(path: Path, network: Network, direction: Direction, **options: Any) -> None:
    """Write a checkpoint that fairseq can decode with, or start training from."""
    options |= {"task": "translation", "data": ".", "criterion": "cross_entropy"}
    checkpoint = {
        "args": Namespace(**model_options(network.shape, direction), **options),
        "model": to_fairseq(network, direction),
        "optimizer_history": [{"lr_scheduler_state": {}, "num_updates": 0}],
        "extra_state": {"train_iterator": {"epoch": 1, "iterations_in_epoch": 0}},
    }
    with path.open("wb") as file:  # so that a full disk is reported as one
        torch.save(checkpoint, file)


def load_checkpoint(path: Path) -> dict[str, Any]:
    """Read one of fairseq's checkpoints, running no code from it."""
    # Not the context manager: on leaving, that takes away what fairseq's own loading needs.
    torch.serialization.add_safe_globals([Namespace])
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise DataError(
            f"{path} is damaged, or holds more than tensors and plain values, which is never "
            "loaded; use a checkpoint as fairseq wrote it."
        ) from error
