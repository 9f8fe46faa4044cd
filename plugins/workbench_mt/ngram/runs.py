"""What `lm` and `lm-score` do: files in, files out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

from workbench.errors import DataError
from workbench.stage import Context
from workbench_mt.corpus.lines import read_lines, read_untidy, write_lines
from workbench_mt.lineage import name_of
from workbench_mt.ngram import sources
from workbench_mt.ngram.backoff import LanguageModel
from workbench_mt.ngram.build import build_model, excluding
from workbench_mt.ngram.counting import Driver, Job
from workbench_mt.ngram.local import Local
from workbench_mt.ngram.sources import Input
from workbench_mt.ngram.stages import LmScoreSettings, LmSettings

_SCORED_CHARACTERS = 1 << 18


def build(settings: LmSettings, context: Context) -> dict[str, Any]:
    path = context.main_file("model.ngrams")
    job = Job(
        order=settings.order,
        from_counts=bool(settings.counts or settings.count_urls),
        lowercase=settings.lowercase,
        min_counts=settings.min_counts,
        sample=settings.sample,
    )
    if settings.exclude:
        files = (read_untidy(file.path, settings.encoding) for file in settings.exclude)
        job = excluding(job, chain.from_iterable(files))
    with _driver(settings, context) as (driver, inputs):

        def word_model(words: list[str]) -> LanguageModel:
            build_model(path, inputs, replace(job, order=1), driver, ["\n".join(words)])
            return LanguageModel(path)

        only = _hypotheses(settings, None if job.lowercase else word_model)
        header, ngrams = build_model(path, inputs, job, driver, only if settings.only else None)
    if 0 in ngrams:
        print(f"The model has no {ngrams.index(0) + 1}-grams; a lower --order would do.")
    return {"ngrams": ngrams, "bytes": path.stat().st_size, "tokens": header.tokens}


@contextmanager
def _driver(settings: LmSettings, context: Context) -> Iterator[tuple[Driver, list[Input]]]:
    inputs = [sources.file_input(text.path, settings.encoding) for text in settings.text]
    for counts in settings.counts:
        inputs += sources.count_inputs(counts.path, settings.encoding)
    if settings.corpus and settings.language:
        inputs.append(sources.corpus_input(settings.corpus.folder, settings.language))
    if not settings.spark:
        yield (
            Local(context.folder, settings.memory_bytes, context.threads, context.progress),
            inputs,
        )
        return
    from workbench_mt.ngram.spark import Spark, connect

    context.progress(0, 1, "counting on Spark")
    with connect(settings.spark, settings.spark_options) as session:
        spark = Spark(session, settings.memory_bytes, settings.encoding)
        for address in (*settings.text_urls, *settings.count_urls):
            if not (files := spark.files_at(address)):
                raise DataError(
                    f"Spark finds no file with content at {address}; check the address."
                )
            inputs += sources.without_web1t_extras(files) if settings.count_urls else files
        yield spark, inputs


def _hypotheses(
    settings: LmSettings, word_model: Callable[[list[str]], LanguageModel] | None
) -> Iterator[str]:
    """Every form in which `rerank` may give the lists to the model."""
    from workbench_mt.rerank.forms import all_forms
    from workbench_mt.rerank.moses import read_lists

    for lists in settings.only:
        found = read_lists(lists.path, "utf-8" if lists.run else settings.encoding)
        yield from sources.cut(all_forms(found, word_model), 1 << 20)


def score(settings: LmScoreSettings, context: Context) -> dict[str, Any]:
    lm, given = settings.lm.run, settings.input.path
    model = LanguageModel(settings.lm.path, name_of(settings.lm), context.threads)
    if settings.raw and lm:
        from workbench_mt.corpus.store import Corpus

        corpus, lines = Corpus(lm.inputs["corpus"][0].folder), read_lines(given, settings.encoding)
        scores = model.score(list(map(" ".join, corpus.tokenize(lines, lm.settings["language"]))))
    else:
        texts = read_untidy(given, settings.encoding)
        scores = model.score_texts(sources.cut(texts, _SCORED_CHARACTERS))
    write_lines(context.main_file("scores.txt"), (f"{x:.6f}" for x in scores.log10.tolist()))
    words, unknown = int(scores.words.sum()), int(scores.unknown.sum())
    if 2 * unknown > words:
        print(
            f"{unknown:,} of {words:,} words are unknown to the model. Is the input in its "
            "language, and tokenised as its text was? --raw does that for a corpus's model."
        )
    return {
        "sentences": len(scores.log10),
        "words": words,
        "unknown_words": unknown,
        "hit_rates": scores.hit_rates,
        "log10_total": float(scores.log10.sum()),
    }
