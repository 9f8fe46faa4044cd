"""What `rerank` does."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from workbench.errors import ConfigError, DataError, suggest
from workbench.records import Table
from workbench.stage import Context
from workbench_mt.corpus.lines import write_lines
from workbench_mt.corpus.normalize import base_language
from workbench_mt.corpus.scripts import in_latin
from workbench_mt.evaluate.references import ReferenceSet, load_references
from workbench_mt.evaluate.score import RAW_FILE, TOKENIZED_FILE
from workbench_mt.evaluate.statistics import Ints, list_statistics
from workbench_mt.rerank.features import OWN, Candidates
from workbench_mt.rerank.mert import Floats, choose
from workbench_mt.rerank.stages import RerankSettings, parse_weights
from workbench_mt.rerank.tuning import Weights, oracle, total, tune

MAX_OWN_FEATURES = 32
"""The decoder's commonest features get weights. The others act through its total alone."""
TABLE_ROWS, TABLE_DEPTH = 11_000, 10
_TIE_BREAK = 1e-9


def run(settings: RerankSettings, context: Context) -> dict[str, Any]:
    context.progress(0, 10, "reading the lists")
    test = Candidates.read(settings.nbest, settings.origin, settings.encoding)
    references = load_references(test.origin, settings) if test.origin.has_references else None
    given = parse_weights(settings.weights)
    own = test.lists.names[:MAX_OWN_FEATURES]
    own += [name for name in test.lists.names[MAX_OWN_FEATURES:] if OWN + name in given]
    features = test.features(settings.lm, own)

    results: dict[str, Any] = {}
    if settings.dev_nbest:
        weights, results = _tune(settings, context, test, references, own)
    elif given:
        for name in given.keys() - features.keys():
            raise ConfigError(f"there is no feature '{name}'; {suggest(name, features)}")
        weights, results["weights_from"] = {"decoder": 1.0} | given, "given"
    else:
        weights, results["weights_from"] = _baseline(test) | {"lm": _TIE_BREAK}, "untuned"
        print(
            "Nothing was tuned, so the decoder's choices stand and the language model only breaks "
            "ties. Give --dev-nbest to tune the weights, or --weights."
        )

    context.progress(7, 10, "choosing and scoring")
    scores, offsets = total(features, weights), test.lists.offsets
    chosen = choose(scores, offsets)
    lines = test.lines(chosen.tolist(), references.references if references else ())
    write_lines(context.main_file(RAW_FILE), lines)
    write_lines(context.folder / TOKENIZED_FILE, _tokenized(test, chosen, lines))
    write_lines(context.folder / "weights.txt", (f"{name}={w}" for name, w in weights.items()))
    context.record("nbest", _table(test, features, weights, scores))
    bleu = dict.fromkeys(("bleu_before", "bleu_after", "bleu_oracle"))
    if references:
        bleu = _judge(context, test, references, chosen)
    changed = int(np.count_nonzero(chosen != offsets[:-1]))
    return {**bleu, "weights": weights, **results, "sentences": len(chosen), "changed": changed}


def _baseline(*candidates: Candidates) -> Weights:
    """The weights that choose as the decoder did: the first of each list."""
    if all(lists.is_sorted for lists in candidates):
        return {"decoder": 1.0}
    return {"decoder": 0.0, "position": -1.0}


def _statistics(candidates: Candidates, references: ReferenceSet) -> tuple[list[str], Ints]:
    """Every hypothesis as it would be written out, and its BLEU statistics."""
    lines = candidates.lines(range(len(candidates.words)), references.references)
    offsets = candidates.lists.offsets
    return lines, list_statistics(references.bleu(), lines, offsets, references.references)


def _tokenized(candidates: Candidates, rows: Ints, lines: Sequence[str]) -> Sequence[str]:
    return [candidates.words[row] for row in rows] if candidates.source.run else lines


def _tune(
    settings: RerankSettings,
    context: Context,
    test: Candidates,
    test_references: ReferenceSet | None,
    own: list[str],
) -> tuple[Weights, dict[str, Any]]:
    assert settings.dev_nbest is not None
    context.progress(1, 10, "reading the development lists")
    dev = Candidates.read(settings.dev_nbest, settings.dev_origin, settings.encoding)
    if own and set(own).isdisjoint(dev.lists.names):
        raise DataError(
            f"{dev.name} and {test.name} have no feature in common, so weights tuned on one mean "
            "nothing for the other; make both with the same decoder."
        )
    references = load_references(dev.origin, settings)
    features, baseline = dev.features(settings.lm, own), _baseline(test, dev)
    names = [name for name in features if name != "position" or name in baseline]
    tuned = tune(
        features,
        dev.lists.offsets,
        _statistics(dev, references)[1],
        baseline,
        [[name for name in names if not name.startswith(OWN)], names],
        settings.restarts,
        np.random.default_rng(settings.seed),
        lambda share: context.progress(3 + 4 * share, 10, "tuning"),
    )
    origin = "development set"
    if dev.source.digest == test.source.digest or (
        test_references and references.references == test_references.references
    ):
        origin = "test set"
        print("The test set was also given as the development set, so bleu_after is inflated.")
    if tuned.weights == baseline:
        origin = "decoder"
        print("No weights beat the decoder's on held-out development sentences; its choices stand.")
    return tuned.weights, {
        "weights_from": origin,
        "dev_bleu_before": tuned.before,
        "dev_bleu_after": tuned.after,
        "dev_bleu_held_out": tuned.held_out,
    }


def _judge(
    context: Context, test: Candidates, references: ReferenceSet, chosen: Ints
) -> dict[str, Any]:
    lines, statistics = _statistics(test, references)
    offsets, bleu = test.lists.offsets, []
    for name, rows in (("before", offsets[:-1]), ("output", chosen)):
        hypotheses = [lines[row] for row in rows]
        scored = references.score(hypotheses, _tokenized(test, rows, hypotheses))
        context.record(name, scored)
        bleu.append(scored.metrics["bleu"])
    best = oracle(offsets, statistics, offsets[:-1])
    if best < bleu[1]:  # the oracle's search is greedy
        best = oracle(offsets, statistics, chosen)
    return {
        "bleu_before": bleu[0],
        "bleu_after": bleu[1],
        "bleu_oracle": max(best, *bleu),
        "signature": scored.signature,
    }


def _table(
    test: Candidates, features: Mapping[str, Floats], weights: Weights, scores: Floats
) -> Table:
    """The best few of each list after reranking, and the decoder's first wherever it fell."""
    sentences, before = test.lists.sentences, features["position"].astype(np.int64)
    ranked = np.lexsort((-scores, sentences))
    after = before  # places within the lists, which is what `ranked` fills in order
    depth = min(max(1, TABLE_ROWS // len(test.lists) - 1), TABLE_DEPTH)
    shown = np.flatnonzero((after <= depth) | (before[ranked] == 1))[:TABLE_ROWS]
    rows = ranked[shown]
    names = [n for n in features if n != "position" and (not n.startswith(OWN) or weights.get(n))]
    columns = {
        "sentence": sentences[rows].tolist(),
        "rank": after[shown].tolist(),
        "was": before[rows].tolist(),
        **{name: _cells(features[name][rows]) for name in names},
        "total": scores[rows].round(4).tolist(),
        "hypothesis": [test.words[row] for row in rows],
    }
    if base_language(test.origin.language or "") == "ug":
        columns["hypothesis_latin"] = [in_latin(test.words[row]) for row in rows]
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def _cells(values: Floats) -> list[float]:
    is_whole = (values == values.round()).all()
    return [int(value) for value in values] if is_whole else values.round(4).tolist()
