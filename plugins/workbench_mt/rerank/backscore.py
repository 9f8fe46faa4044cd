"""What `backscore` does."""

from typing import Any

from workbench.errors import DataError
from workbench.settings import Source
from workbench.stage import Context
from workbench_mt.corpus.lines import read_lines, write_lines
from workbench_mt.corpus.store import Corpus
from workbench_mt.evaluate.escapes import unescape
from workbench_mt.evaluate.origin import Origin
from workbench_mt.lineage import corpus_of, prepared_corpus
from workbench_mt.neural.checkpoints import load_network
from workbench_mt.neural.hardware import computing
from workbench_mt.neural.pair_scores import score_pairs
from workbench_mt.rerank.features import Candidates
from workbench_mt.rerank.stages import BackscoreSettings


def run(settings: BackscoreSettings, context: Context) -> dict[str, Any]:
    prepared = prepared_corpus(corpus_of(settings.model))
    corpus = Corpus(prepared.folder)
    target, source = settings.languages
    languages = corpus.numbers((target, source))
    pairs = []
    for lists, origin, given in settings.jobs:
        candidates = Candidates.read(lists, origin, settings.encoding)
        lines = _sources(origin, given, settings.encoding)
        if len(lines) != len(candidates.lists):
            raise DataError(
                f"{candidates.name} has {len(candidates.lists):,} sentences but its source has "
                f"{len(lines):,} lines; give the text that was translated as --sources."
            )
        if origin.corpus == prepared.folder:
            hypotheses = [line.split() for line in candidates.words]
        else:
            hypotheses = corpus.tokenize(candidates.words, target)
        sources = corpus.encode_sentences(corpus.tokenize(lines, source))
        pairs.append(
            (corpus.encode_sentences(hypotheses), sources.take(candidates.lists.sentences))
        )

    sizes = [hypotheses.rows for hypotheses, _ in pairs]
    scores: list[float] = []

    def progress(done: int) -> None:
        context.progress(len(scores) + done, sum(sizes))

    with computing(context, "score it with --device cpu") as device:
        network = load_network(settings.model.path).to(device)
        for pair in pairs:
            scores += score_pairs(network, *pair, languages, progress).tolist()
    write_lines(context.main_file("scores.txt"), (f"{score:.4f}" for score in scores))
    return {"hypotheses": sizes}


def _sources(origin: Origin, given: Source | None, encoding: str) -> list[str]:
    if given:
        return list(read_lines(given.path, encoding))
    if origin.input:
        return list(read_lines(origin.input.path, origin.input_encoding))
    if origin.corpus and origin.split and origin.source_language:
        return Corpus(origin.corpus).raw(origin.split, origin.source_language)
    return unescape([sentence.source or "" for sentence in origin.log])
