"""The `probe` stage."""

import json
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from workbench.errors import ConfigError
from workbench.records import Cell, Table
from workbench.settings import Source
from workbench.stage import Context
from workbench_mt.corpus.publishing import publish
from workbench_mt.corpus.store import Corpus
from workbench_mt.lexicon.store import WITHHELD
from workbench_mt.lineage import corpus_of, upstream
from workbench_mt.neural import checkpoints
from workbench_mt.neural.hardware import computing, has_bf16
from workbench_mt.probe.model import Measures, WordTranslator, fit, pooled
from workbench_mt.probe.pairs import Pair, read_pairs, single_entries, splits
from workbench_mt.probe.stages import ProbeSettings


class _Trained(NamedTuple):
    measured: dict[str, Measures]
    best_step: int
    steps: int


def run(settings: ProbeSettings, context: Context) -> dict[str, Any]:
    corpus = Corpus(corpus_of(settings.embeddings).folder)
    entries = read_pairs(settings.lexicon.path, corpus)
    folds = splits(np.array([*single_entries(entries, corpus).values()]), settings.folds or 1)
    if withheld := _withheld(settings, corpus):
        folds = [parts | {"withheld": np.array(withheld)} for parts in folds]
    with computing(context, "lower batch_pairs") as device:
        embedding = checkpoints.read(settings.embeddings.path).tensors["embedding"].to(device)
        trained = [
            _train(embedding, parts, settings, partial(_report, context, fold, len(folds)))
            for fold, parts in enumerate(folds)
        ]
    sizes = {name: len(part) for name, part in folds[0].items()}
    measured = {name: pooled([each.measured[name] for each in trained]) for name in sizes}

    rows: list[list[Cell]] = [
        [name, sizes[name], *(round(x, 4) for x in m)] for name, m in measured.items()
    ]
    publish(context, "probe", Table(["part", "pairs", *Measures._fields], rows))
    results: dict[str, Any] = {
        f"{name}_{measure}": value
        for name in ("test", "withheld")
        if name in measured
        for measure, value in measured[name]._asdict().items()
    }
    results |= {
        "valid_ppl": measured["valid"].ppl,
        "pairs": sizes,
        "lexicon_pairs": len(entries),
        "best_step": trained[0].best_step,
        "steps": trained[0].steps,
    }
    if settings.folds:
        results["fold_test_ppls"] = [each.measured["test"].ppl for each in trained]
    context.main_file("probe.json").write_text(json.dumps(results, indent=1) + "\n")
    return results


def _train(
    embedding: torch.Tensor,
    parts: dict[str, np.ndarray],
    settings: ProbeSettings,
    report: Callable[[int, int, float], None],
) -> _Trained:
    device = embedding.device
    pairs = {name: torch.from_numpy(part).to(device) for name, part in parts.items()}
    model = WordTranslator(embedding, pairs["train"][:, 0], settings.dropout)
    dtype = torch.bfloat16 if device.type == "cpu" and has_bf16(device) else torch.float32
    best_step, steps = fit(model, pairs["train"], pairs["valid"], settings, dtype, report)
    if steps - best_step < settings.patience:
        print(f"The probe may not have converged in {steps:,} updates; raise steps.")
    return _Trained({name: model.measure(part) for name, part in pairs.items()}, best_step, steps)


def _report(context: Context, fold: int, folds: int, step: int, end: int, ppl: float) -> None:
    if not math.isfinite(ppl):
        raise ConfigError(f"the probe diverged at update {step:,}; lower learning_rate.")
    if fold == 0:
        context.metric("probe_ppl", step, ppl)
    context.progress(fold * end + step, folds * end, f"validation PPL {ppl:,.1f}")


def _withheld(settings: ProbeSettings, corpus: Corpus) -> list[list[int]]:
    """The lexicon's withheld pairs; none if the model has met any through another lexicon."""
    path = settings.lexicon.folder / WITHHELD
    if not path.exists():
        return []
    pairs = single_entries(read_pairs(path, corpus), corpus)
    if met := pairs.keys() & _substituted(settings.embeddings, corpus):
        print(
            f"{len(met):,} of the {len(pairs):,} withheld pairs were substituted in pre-training, "
            "so none is scored; pre-train with the lexicon that withholds them."
        )
        return []
    return list(pairs.values())


def _substituted(trained: Source, corpus: Corpus) -> set[Pair]:
    """The pairs of each lexicon with which a run, or one that it started from, was trained."""
    inputs = upstream(trained).inputs
    own = (read_pairs(lexicon.path, corpus) for lexicon in inputs.get("lexicon", ()))
    return set().union(*own, *(_substituted(init, corpus) for init in inputs.get("init", ())))
