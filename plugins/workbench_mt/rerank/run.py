"""What `rerank` does."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from workbench.errors import ConfigError, DataError, suggest
from workbench.records import Table
from workbench.stage import Context
from workbench_mt.corpus.lines import write_lines
from workbench_mt.corpus.normalize import base_language
from workbench_mt.corpus.scripts import in_latin
from workbench_mt.evaluate.escapes import unescape
from workbench_mt.evaluate.references import ReferenceSet, load_references
from workbench_mt.evaluate.statistics import Ints
from workbench_mt.lineage import RAW_FILE, TOKENIZED_FILE
from workbench_mt.rerank.features import OWN, Candidates
from workbench_mt.rerank.judging import REPORTED, Judge, judge_lists
from workbench_mt.rerank.leaks import refuse_leaks
from workbench_mt.rerank.mert import Floats, choose
from workbench_mt.rerank.stages import RerankSettings, parse_weights
from workbench_mt.rerank.tuning import Weights, total, tune

MAX_OWN_FEATURES = 32
"""The decoder's commonest features get weights. The others act through its total alone."""
TABLE_ROWS, TABLE_DEPTH = 11_000, 10
_TIE_BREAK = 1e-9

Outcome = tuple[Weights, dict[str, Any]]
"""Weights, and the results that say where they came from."""


class Development(NamedTuple):
    """The development lists, their references, and each hypothesis's BLEU statistics."""

    candidates: Candidates
    references: ReferenceSet
    statistics: Ints


def run(settings: RerankSettings, context: Context) -> dict[str, Any]:
    context.progress(0, 10, "reading the lists")
    given = parse_weights(settings.weights)
    # Kernels leave the interpreter free, so the development lists are dealt with beside the others.
    with ThreadPoolExecutor(1) as beside:
        reading = beside.submit(_read_development, settings) if settings.dev_nbest else None
        test = Candidates.read(settings.nbest, settings.origin, settings.encoding)
        references = _references(test, settings) if test.origin.has_references else None
        own = test.lists.names[:MAX_OWN_FEATURES]
        own += [name for name in test.lists.names[MAX_OWN_FEATURES:] if OWN + name in given]
        features, hit_rates = test.features(settings.lm, settings.reverse, own, context.threads)
        if reading:
            context.progress(2, 10, "reading the development lists")
            search = _tuner(settings, context, test, references, own, reading.result())
            tuning = beside.submit(search)
        judge = Judge(test, references) if references else None
        weights, results = tuning.result() if reading else _untuned(test, features, given)

    context.progress(8, 10, "choosing and scoring")
    scores, offsets = total(features, weights), test.lists.offsets
    chosen = choose(scores, offsets)
    lines = test.lines(chosen.tolist(), references.references if references else ())
    write_lines(context.main_file(RAW_FILE), lines)
    write_lines(context.folder / TOKENIZED_FILE, test.tokenized(chosen, lines))
    write_lines(context.folder / "weights.txt", (f"{name}={w}" for name, w in weights.items()))
    context.record("nbest", _table(test, features, weights, scores))
    return {
        **(judge.report(chosen, context) if judge else dict.fromkeys(REPORTED)),
        "weights": weights,
        **results,
        "hit_rates": hit_rates,
        "sentences": len(chosen),
        "changed": int(np.count_nonzero(chosen != offsets[:-1])),
    }


def _references(candidates: Candidates, settings: RerankSettings) -> ReferenceSet:
    references = load_references(candidates.origin, settings)
    refuse_leaks(settings.lm, candidates.origin, references)
    return references


def _untuned(test: Candidates, features: Mapping[str, Floats], given: Weights) -> Outcome:
    for name in given.keys() - features.keys():
        raise ConfigError(f"there is no feature '{name}'; {suggest(name, features)}")
    if given:
        return {"decoder": 1.0} | given, {"weights_from": "given"}
    print(
        "Nothing was tuned, so the decoder's choices stand and the language model only breaks "
        "ties. Give --dev-nbest to tune the weights, or --weights."
    )
    return _baseline(test) | {"lm": _TIE_BREAK}, {"weights_from": "untuned"}


def _baseline(*candidates: Candidates) -> Weights:
    """The weights that choose as the decoder did: the first of each list."""
    if all(lists.is_sorted for lists in candidates):
        return {"decoder": 1.0}
    return {"decoder": 0.0, "position": -1.0}


def _read_development(settings: RerankSettings) -> Development:
    assert settings.dev_nbest is not None
    dev = Candidates.read(settings.dev_nbest, settings.dev_origin, settings.encoding)
    references = _references(dev, settings)
    return Development(dev, references, judge_lists(dev, references)[1])


def _tuner(
    settings: RerankSettings,
    context: Context,
    test: Candidates,
    test_references: ReferenceSet | None,
    own: list[str],
    development: Development,
) -> Callable[[], Outcome]:
    """Score the development lists, and return the search that remains to be done."""
    dev, references, statistics = development
    if own and set(own).isdisjoint(dev.lists.names):
        raise DataError(
            f"{dev.name} and {test.name} have no feature in common, so weights tuned on one mean "
            "nothing for the other; make both with the same decoder."
        )
    features = dev.features(settings.lm, settings.reverse, own, context.threads).columns
    baseline = _baseline(test, dev)
    names = [name for name in features if name != "position" or name in baseline]
    feature_sets = [[name for name in names if not name.startswith(OWN)], names]
    origin = "development set"
    if dev.source.digest == test.source.digest or (
        test_references and references.references == test_references.references
    ):
        origin = "test set"
        print("The test set was also given as the development set, so bleu_after is inflated.")
    context.progress(5, 10, "tuning")

    def search() -> Outcome:
        rng, offsets = np.random.default_rng(settings.seed), dev.lists.offsets
        effort = settings.restarts, rng, context.threads
        tuned = tune(features, offsets, statistics, baseline, feature_sets, *effort)
        if tuned.weights == baseline:
            print("No weights beat the decoder's on held-out sentences; its choices stand.")
        return tuned.weights, {
            "weights_from": "decoder" if tuned.weights == baseline else origin,
            "dev_bleu_before": tuned.before,
            "dev_bleu_after": tuned.after,
            "dev_bleu_held_out": tuned.held_out,
        }

    return search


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
    words = unescape([test.lists.texts[row] for row in rows])
    names = [n for n in features if n != "position" and (not n.startswith(OWN) or weights.get(n))]
    columns = {
        "sentence": sentences[rows].tolist(),
        "rank": after[shown].tolist(),
        "was": before[rows].tolist(),
        **{name: _cells(features[name][rows]) for name in names},
        "total": scores[rows].round(4).tolist(),
        "hypothesis": words,
    }
    if base_language(test.origin.language or "") == "ug":
        columns["hypothesis_latin"] = list(map(in_latin, words))
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def _cells(values: Floats) -> list[float]:
    is_whole = (values == values.round()).all()
    return [int(value) for value in values] if is_whole else values.round(4).tolist()
