"""The log probability that a translation model gives to each of some sentence pairs."""

from collections.abc import Callable

import numpy as np
import torch

from workbench_mt.corpus.store import Ragged
from workbench_mt.neural.batches import SEGMENTS, Packer, Position
from workbench_mt.neural.datasets import ParallelText
from workbench_mt.neural.loss import on_device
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
    packer, position = Packer(pairs, _BATCH_TOKENS[device.type]), Position()
    chunk = max(1, _CHUNK_LOGITS[device.type] // len(network.embedding))
    scores = np.zeros(size)
    while position.drawn < size or position.waiting:
        waiting, first = position.waiting, position.drawn
        batch = packer.take(position, size)
        visits = np.array([*waiting, *range(first, position.drawn)])  # by segment number, from 1
        *inputs, labels = on_device(batch, device)
        logs = [
            (states @ network.embedding.T).log_softmax(1).gather(1, label.unsqueeze(1))
            for states, label in zip(
                network(*inputs).split(chunk), labels.split(chunk), strict=True
            )
        ]
        owners = pairs.visited(visits)[batch.target[SEGMENTS].ravel()[batch.predicted] - 1]
        np.add.at(scores, owners, torch.cat(logs).squeeze(1).cpu().numpy())
        progress(position.drawn - len(position.waiting))
    return scores
