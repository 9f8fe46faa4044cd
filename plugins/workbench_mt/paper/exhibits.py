"""Table 1 and Figure 4: the data, and how pre-training went."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from workbench.exhibits import Entry, Exhibit, Figure, Missing, Panel, Sheet
from workbench.settings import Source
from workbench_mt.lineage import corpus_of, prepared_corpus, upstream
from workbench_mt.paper.entries import ABSENT, count, distinct_names, of_kind
from workbench_mt.paper.probes import probe_tables


def exhibits(entries: Sequence[Entry]) -> Iterator[Exhibit]:
    yield _data(entries)
    yield from probe_tables(entries)
    yield _pretraining(entries)


def _data(entries: Sequence[Entry]) -> Exhibit:
    corpora = [entry for entry in of_kind(entries, "corpus") if upstream(entry.source).done]
    if not corpora:
        return Missing("Table 1", "No corpus has been prepared yet.")
    rows: dict[tuple[str, ...], None] = {}  # subsets with other seeds have the same sizes
    for entry, name in zip(corpora, distinct_names(corpora), strict=True):
        own, whole = upstream(entry.source), upstream(prepared_corpus(entry.source))
        sizes = {**whole.results, **own.results}
        start = f"{name}: " * (len(corpora) > 1)
        pairs = (count(sizes[f"{part}_pairs"]) for part in ("train", "valid", "test"))
        rows[f"{start}{'–'.join(whole.settings['languages'])} parallel", *pairs] = None
        for language, size in sizes["mono_sentences"].items():
            if size:
                rows[f"{start}{language} monolingual", count(size), ABSENT, ABSENT] = None
    for run in (upstream(entry.source) for entry in entries):
        if run.stage == "testset" and run.done:
            rows[run.settings["title"], ABSENT, ABSENT, count(run.results["sentences"])] = None
    return Sheet(
        number=1,
        caption="Sentences of parallel and monolingual data, after filtering",
        columns=["dataset", "training", "validation", "test"],
        rows=list(rows),
    )


def _pretraining(entries: Sequence[Entry]) -> Exhibit:
    """Perplexities share a panel only if they have one vocabulary and one objective."""
    trained = of_kind(entries, "pretrained")
    if not trained:
        return Missing("Figure 4", "The recipe has no pretrain step.")
    corpora: dict[str, Source] = {}
    groups: dict[tuple[str, str], dict[str, list[Source]]] = defaultdict(lambda: defaultdict(list))
    for entry, name in zip(trained, distinct_names(trained), strict=True):
        corpus = prepared_corpus(corpus_of(entry.source))
        corpora[corpus.digest] = corpus
        objective = upstream(entry.source).settings["objective"]
        groups[corpus.digest, objective][name].append(entry.source)
    panels = []
    for (digest, objective), lines in groups.items():
        run = upstream(corpora[digest])
        for language in run.settings["languages"]:
            title = f"{objective.upper()}, {language}" + f", {run.name}" * (len(corpora) > 1)
            panels.append(Panel(title, f"valid_ppl/{language}", lines))
    has_seeds = any(len(sources) > 1 for lines in groups.values() for sources in lines.values())
    return Figure(
        number=4,
        caption="Validation perplexity during pre-training, by epoch",
        measure="Perplexity",
        panels=panels,
        notes=["Each seed has a line of its own."] * has_seeds,
    )
