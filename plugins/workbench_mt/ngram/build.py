"""From input to a stored model, with either driver."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

from workbench.errors import DataError
from workbench_mt.ngram.counting import Driver, Job, ngram_keys
from workbench_mt.ngram.keys import Keys, as_text, sentence_ids, sentence_keys
from workbench_mt.ngram.sources import Input
from workbench_mt.ngram.store import Header, write_store
from workbench_mt.ngram.table import Shard, Table, shards_of


def build_model(
    path: Path,
    inputs: Sequence[Input],
    job: Job,
    driver: Driver,
    only: Iterable[str] | None = None,
) -> tuple[Header, list[int]]:
    """Write a model, and return its header and how many n-grams it has of each order.

    With `only`, which gives strings of whole lines, it has just what scoring those needs.
    """
    covered: Iterable[Shard] = ()
    if only is not None:
        sentences: list[Keys] = []
        job = replace(job, wanted=Table.join(shards_of(_needed(only, job, sentences))))
        covered = shards_of(sentences)
    if job.min_count(1) > 1 and job.order > 1:
        with driver.count(replace(job, order=1), _up_to(1, inputs)) as words:
            job = replace(job, vocabulary=Table.join(words.shards))

    with driver.count(job, _up_to(job.order, inputs)) as counted:
        if not 0 < counted.tokens < 2**63:
            raise DataError(_why_unusable(job, counted.tokens))
        is_closed = not job.from_counts and all(a <= b for a, b in pairwise(job.min_counts[1:]))
        header = Header(job.order, counted.tokens, job.lowercase, is_closed, only is not None)
        return header, write_store(path, header, chain(counted.shards, covered))


def excluding(job: Job, texts: Iterable[str]) -> Job:
    """A job that skips the sentences in strings of whole lines."""
    return replace(job, excluded=Table.join(shards_of(map(sentence_keys, _ids(texts, job)))))


def _ids(texts: Iterable[str], job: Job) -> Iterator[Keys]:
    return (sentence_ids(as_text(text, job.lowercase), keep_empty=True) for text in texts)


def _needed(texts: Iterable[str], job: Job, sentences: list[Keys]) -> Iterator[Keys]:
    """Every n-gram of some sentences, and so every history. Their own keys go into `sentences`."""
    for ids in _ids(texts, job):
        sentences.append(sentence_keys(ids))
        yield from ngram_keys(ids, job.order)


def _up_to(order: int, inputs: Sequence[Input]) -> list[Input]:
    return [given for given in inputs if given.lowest_order <= order]


def _why_unusable(job: Job, tokens: int) -> str:
    if tokens:
        return (
            f"the unigram counts add up to {tokens:.3g}, past the limit of 9e18; check the input."
        )
    if job.sample < 1 or job.excluded:
        return "no words are left to count; raise --sample, or exclude less."
    missing = "unigram counts" if job.from_counts else "words"
    return f"the input has no {missing}, which a model needs; give some that has."
