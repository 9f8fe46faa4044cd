"""Our noised text as a fairseq dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from fairseq.data import FairseqDataset

from workbench_mt.corpus.store import PAD, Ragged
from workbench_mt.neural.datasets import NoisedText

LONGEST_EPOCH = 2**18
_CHUNK = 2**12


class NoisedDataset(FairseqDataset):
    """An epoch is the next so many visits to each text, noised at once.

    fairseq sorts an epoch by length before it cuts batches, and lengths follow from the noise.
    """

    can_reuse_epoch_itr_across_epochs = False

    def __init__(self, texts: Sequence[NoisedText], most: int | None = None) -> None:
        self.texts = [(text, min(text.size, most or text.size)) for text in texts]
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        if epoch == self.epoch:
            return
        self.epoch = epoch
        values: dict[str, list[np.ndarray]] = {}
        for text, size in self.texts:
            for start in range((epoch - 1) * size, epoch * size, _CHUNK):
                examples = text.examples(np.arange(start, min(start + _CHUNK, epoch * size)))
                for name, array in examples._asdict().items():
                    if array.ndim == 2:
                        side = "source" if name == "source" else "target"
                        lengths = getattr(examples, f"{side}_lengths")
                        array = array[np.arange(array.shape[1]) < lengths[:, None]]
                    values.setdefault(name, []).append(array)
        flat = {name: np.concatenate(parts) for name, parts in values.items()}
        self.sizes, self.languages = flat["source_lengths"], flat["source_languages"]
        self.source = Ragged.from_lengths(flat["source"], self.sizes)
        self.labels, self.previous, self.positions = (
            Ragged.from_lengths(flat[name], flat["target_lengths"])
            for name in ("labels", "previous", "positions")
        )

    def __len__(self) -> int:
        return sum(size for _, size in self.texts)

    def __getitem__(self, index: int) -> dict[str, int]:
        """Rows are gathered a batch at a time, by `collater`."""
        return {"id": index}

    def size(self, index: int) -> int:
        return self.sizes[index]

    num_tokens = size

    def num_tokens_vec(self, indices: np.ndarray) -> np.ndarray:
        return self.sizes[indices]

    def ordered_indices(self) -> np.ndarray:
        return np.argsort(self.sizes, kind="stable")

    def collater(self, samples: Sequence[dict[str, int]]) -> dict[str, Any]:
        if not len(samples):
            return {}
        indices = np.array([sample["id"] for sample in samples])

        def padded(text: Ragged) -> torch.Tensor:
            rows = text.take(indices)
            is_text = np.arange(rows.lengths.max()) < rows.lengths[:, None]
            block = np.full(is_text.shape, PAD, np.int64)
            block[is_text] = rows.values
            return torch.from_numpy(block)

        target = padded(self.labels)
        return {
            "id": torch.from_numpy(indices),
            "nsentences": len(indices),
            "ntokens": int((target != PAD).sum()),
            "net_input": {
                "src_tokens": padded(self.source),
                "src_lengths": torch.from_numpy(self.sizes[indices]),
                "prev_output_tokens": padded(self.previous),
                "positions": padded(self.positions),
                "languages": torch.from_numpy(self.languages[indices]),
            },
            "target": target,
        }
