"""Updates on random sentences, as the native engine makes, in place of ones of a single length."""

from typing import Any

import numpy as np
from fairseq.data import EpochBatchIterator
from fairseq.tasks import FairseqTask

from workbench.errors import ConfigError

HELP = "make each update from random sentences, with --max-tokens not counting padding"
_PIECES = 4


class ShufflingTask(FairseqTask):
    """An update's sentences go through the model in a few pieces of like length, to pad little."""

    def get_batch_iterator(self, dataset: Any, **options: Any) -> Any:
        if not (self.cfg.shuffle_sentences and dataset is self.datasets.get("train")):
            return super().get_batch_iterator(dataset, **options)
        tokens, seed, epoch = options["max_tokens"], options["seed"], options["epoch"]
        if not tokens or options["num_shards"] > 1:
            raise ConfigError(
                "--shuffle-sentences needs --max-tokens and one device; leave it out."
            )
        dataset.set_epoch(epoch)
        order = np.random.default_rng([seed, epoch]).permutation(len(dataset))
        sides = dataset.sizes.reshape(len(dataset), -1)
        ends = sides[order, sides.sum(0).argmax()].cumsum()  # on the longer side
        cuts = np.linspace(0, ends[-1], -(-ends[-1] // tokens) + 1)[1:-1]
        updates = [
            update[np.argsort(dataset.num_tokens_vec(update), kind="stable")]
            for update in np.split(order, np.searchsorted(ends, cuts, "right"))
            if len(update)
        ]

        def collate(items: list[dict[str, Any]]) -> dict[str, Any]:
            by_id = {item["id"]: item for item in items}
            ids = np.array(list(by_id), np.int64)
            most = max(tokens // _PIECES, int(dataset.num_tokens(ids[-1])))
            pieces = dataset.batch_by_size(ids, max_tokens=most)
            return {"pieces": [dataset.collater([by_id[i] for i in piece]) for piece in pieces]}

        return EpochBatchIterator(
            dataset,
            collate,
            updates,
            seed=seed,
            epoch=epoch,
            num_workers=options["num_workers"],
            buffer_size=options["data_buffer_size"],
        )

    def train_step(self, sample: dict[str, Any], *arguments: Any, **options: Any) -> Any:
        step = super().train_step
        results = [step(piece, *arguments, **options) for piece in sample.get("pieces", [sample])]
        losses, sizes, logs = zip(*results, strict=True)
        return sum(losses), sum(sizes), {key: sum(log[key] for log in logs) for key in logs[0]}
