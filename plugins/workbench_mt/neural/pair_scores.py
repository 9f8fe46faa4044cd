"""The log probability that a translation model gives to each of some sentence pairs."""

from collections.abc import Callable

import numpy as np
import torch

from workbench_mt.corpus.store import Ragged
from workbench_mt.neural.batches import SEGMENTS, Packer, pack
from workbench_mt.neural.datasets import ParallelText
from workbench_mt.neural.model import Network

_BATCH_TOKENS = {"cpu": 2048, "cuda": 16384}
_CHUNK_LOGITS = {"cpu": 2**21, "cuda": 2**26}


@torch.inference_mode()
def score_pairs(
    network: Network,
    source: Ragged,
    target: Ragged,
    languages: tuple[int, int],
    progress: Callable[[int], None] = lambda done: None,
) -> np.ndarray:
    """log P(target | source) for each pair of rows of subwords: natural, and with `</s>`.

    A sentence too long for the position table is cut.
    """
    device, size, limit = network.embedding.device, source.rows, network.shape.positions
    pairs = ParallelText(source, target, languages, limit, seed=0)
    # A dataset shuffles by its size and seed, so a text of numbers shows which pair each visit is.
    numbers = Ragged(np.arange(size, dtype=np.int32), np.arange(size + 1))
    pair_of = ParallelText(numbers, numbers, languages, 2, seed=0).examples(np.arange(size))
    geometry = Packer(pairs, _BATCH_TOKENS[device.type]).geometry
    window = 8 + int(1.3 * geometry.rows * geometry.target_slots / (target.lengths.mean() + 1))
    chunk = max(1, _CHUNK_LOGITS[device.type] // len(network.embedding))

    scores, visits, drawn = np.zeros(size), np.arange(0), 0
    while drawn < size or len(visits):
        fresh = np.arange(drawn, min(size, drawn + window - len(visits)))
        visits, drawn = np.append(visits, fresh), drawn + len(fresh)
        batch, is_packed = pack(pairs.examples(visits), geometry, uses_decoder=True)
        slots, labels = (array[: batch.target_tokens] for array in (batch.predicted, batch.labels))
        *inputs, wanted = (
            torch.from_numpy(array).to(device)
            for array in (batch.source, batch.target, slots, labels)
        )
        logs = [
            (states @ network.embedding.T).log_softmax(1).gather(1, label.unsqueeze(1))
            for states, label in zip(
                network(*inputs).split(chunk), wanted.split(chunk), strict=True
            )
        ]
        owners = visits[batch.target[SEGMENTS].ravel()[slots] - 1]
        np.add.at(scores, pair_of.source[owners, 0], torch.cat(logs).squeeze(1).cpu().numpy())
        visits = visits[~is_packed]
        progress(drawn - len(visits))
    return scores
