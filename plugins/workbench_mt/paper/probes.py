"""Tables 3 to 5: the word translation probe."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from workbench.exhibits import Entry, Exhibit, Missing, Sheet
from workbench.settings import Source
from workbench_mt.lineage import corpus_of, upstream
from workbench_mt.paper.entries import ABSENT, count, distinct_names, of_kind

_TABLES = {
    4: (("embeddings", "pretrained"), "pretrain", "from embeddings before fine-tuning"),
    5: (("model",), "finetune", "from the embeddings of translation models"),
}
_MEASURES = {"ppl": "PPL", "precision_at_1": "P@1", "precision_at_5": "P@5"}
_PARTS = ("train", "valid", "test", "withheld")


def _input(probe: Entry, name: str) -> Source:
    return upstream(probe.source).inputs[name][0]


def _results(probe: Entry) -> Mapping[str, Any]:
    return upstream(probe.source).results


def probe_tables(entries: Sequence[Entry]) -> Iterator[Exhibit]:
    """Probes share a table only if they test the same pairs: by lexicon, vocabulary and folds."""
    probes = of_kind(entries, "probe")
    by_digest = {entry.source.digest: entry for entry in reversed(entries)}
    groups: dict[tuple[str, str, int], list[Entry]] = defaultdict(list)
    for probe in (probe for probe in probes if upstream(probe.source).done):
        vocabulary = upstream(corpus_of(_input(probe, "embeddings"))).results["vocabulary_hash"]
        folds = len(_results(probe).get("fold_test_ppls", ()))
        groups[_input(probe, "lexicon").digest, vocabulary, folds].append(probe)
    if not groups:
        remedy = (
            "The recipe has no probe step; add one with a lexicon and "
            'sweep.embeddings = ["pretrain", "finetune"], and run it again.'
        )
        yield Missing("Tables 3 to 5", "No probe has finished yet." if probes else remedy)
        return
    named = {}
    for (lexicon, vocabulary, folds), found in groups.items():
        is_shared = any(other == lexicon and words != vocabulary for other, words, _ in groups)
        name = upstream(_input(found[0], "lexicon")).name + f" in {folds} folds" * (folds > 0)
        named[name + f" (vocabulary {vocabulary[:6]})" * is_shared] = found
    yield _pairs(named)
    for number, (kinds, step, subject) in _TABLES.items():
        tables = {name: _probing(found, kinds) for name, found in named.items()}
        for name, found in tables.items():
            if found:
                caption = f"Word translation {subject}" + f", on {name}" * (len(named) > 1)
                yield _measures(number, caption, found, by_digest)
        if not any(tables.values()):
            remedy = f"The recipe has no probe of a {step} step; add one, and run it again."
            waiting = "Its probes have not finished yet."
            yield Missing(f"Table {number}", waiting if _probing(probes, kinds) else remedy)
    if _probing(probes, ["pretrained"]) and not _probing(probes, ["embeddings"]):
        yield Missing("Table 4's fastText baseline", "Add a fasttext step, and a probe of it.")


def _probing(probes: Sequence[Entry], kinds: Sequence[str]) -> list[Entry]:
    """In the order of the kinds."""
    return [p for kind in kinds for p in probes if upstream(_input(p, "embeddings")).kind == kind]


def _pairs(groups: dict[str, list[Entry]]) -> Sheet:
    rows = []
    for name, probes in groups.items():
        results = max(map(_results, probes), key=lambda found: len(found["pairs"]))
        sizes = [results["pairs"].get(part) for part in _PARTS]
        rows.append([name, *map(count, (results["lexicon_pairs"], sum(sizes[:3]), *sizes))])
    return Sheet(
        number=3,
        caption="Word pairs for the word translation probe",
        columns=["lexicon", "pairs", "used", "training", "validation", "test", "withheld"],
        rows=rows,
        notes=["Only pairs with one subword on each side are used."],
    )


def _rows(probes: Sequence[Entry], by_digest: dict[str, Entry]) -> dict[str, list[Entry]]:
    """The seeds of each system, under the probed run's name or, if that is shared, the probe's."""
    probed = distinct_names([by_digest[_input(p, "embeddings").digest] for p in probes])
    found: dict[str, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for probe, name, own in zip(probes, probed, distinct_names(probes), strict=True):
        found[name][own].append(probe)
    return {
        name if len(kinds) == 1 else f"{name} ({own})": seeds
        for name, kinds in found.items()
        for own, seeds in kinds.items()
    }


def _figure(measure: str, values: Sequence[float]) -> str:
    scaled = [value if measure == "ppl" else 100 * value for value in values]
    mean = statistics.fmean(scaled)
    form = ",.1f" if measure != "ppl" else ",.2f" if mean < 1000 else ",.0f"
    return f"{mean:{form}}" + (f" ± {statistics.stdev(scaled):{form}}" if scaled[1:] else "")


def _arrow(settings: Mapping[str, Any]) -> str:
    return str(settings["direction"]).replace("-", "↔" if settings.get("reverse_share") else "→", 1)


def _measures(
    number: int, caption: str, probes: Sequence[Entry], by_digest: dict[str, Entry]
) -> Sheet:
    rows = _rows(probes, by_digest)
    parts = [p for p in ("test", "withheld") if any(f"{p}_ppl" in _results(e) for e in probes)]
    columns = {"model" if number == 5 else "embedding": list(rows)}
    if number == 5:
        models = (upstream(_input(seeds[0], "embeddings")) for seeds in rows.values())
        columns["direction"] = [_arrow(model.settings) for model in models]
    labels = len(columns)
    notes = ["P@k: percentage of pairs whose translation is among the first k."]
    if "withheld" in parts:
        notes.append(
            "Withheld pairs were not substituted in pre-training; test pairs may have been."
        )
    if any(len(seeds) > 1 for seeds in rows.values()):
        columns["seeds"] = [str(len(seeds)) for seeds in rows.values()]
        varied = dict.fromkeys(
            step for seeds in rows.values() for step in _varied(seeds, by_digest)
        )
        notes.append(f"Mean ± standard deviation over seeds, which vary {' and '.join(varied)}.")
    headings, groups, cells = list(columns), [""] * len(columns), list(columns.values())
    for part in parts:
        for measure, heading in _MEASURES.items():
            key = f"{part}_{measure}"
            found = ([r[key] for r in map(_results, seeds) if key in r] for seeds in rows.values())
            cells.append([_figure(measure, values) if values else ABSENT for values in found])
            headings.append(heading)
            groups.append(f"{part} pairs")
    return Sheet(
        number=number,
        caption=caption,
        columns=headings,
        groups=groups,
        rows=list(zip(*cells, strict=True)),
        labels=labels,
        notes=notes,
    )


def _varied(probes: Sequence[Entry], by_digest: dict[str, Entry]) -> list[str]:
    """The steps, behind these probes or their own, that have more than one seed."""
    seeds: dict[str, set[object]] = defaultdict(set)
    waiting = [probe.source for probe in probes]
    seen = set()
    while waiting:
        source = waiting.pop()
        if source.run and source.digest not in seen:
            run = source.run
            seen.add(source.digest)
            entry = by_digest.get(source.digest)
            seeds[entry.step if entry else run.stage].add(run.settings.get("seed"))
            waiting += [given for sources in run.inputs.values() for given in sources]
    return [step for step, found in reversed(seeds.items()) if len(found) > 1]
