"""The `translate` stage: a line out for every line in, and on request a Moses n-best list."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from typing import Any, TextIO

import torch

from workbench.files import atomic_path
from workbench.records import Cell, Table
from workbench.stage import Context
from workbench_mt.corpus.lines import count_lines, read_lines
from workbench_mt.corpus.store import Corpus, Ragged
from workbench_mt.directions import direction_of
from workbench_mt.lineage import RAW_FILE, TOKENIZED_FILE, corpus_of
from workbench_mt.neural.checkpoints import load_network
from workbench_mt.neural.decoding import Sampling, Search
from workbench_mt.neural.hardware import computing, fastest_precision
from workbench_mt.neural.search import Hypothesis, search_text
from workbench_mt.neural.settings import TranslateSettings, settled

_NBEST_FILE = "nbest.txt"
_BLOCK_LINES = 4096


def _blocks(settings: TranslateSettings, corpus: Corpus, language: str) -> Iterator[Ragged]:
    """The input's subwords, a block of lines at a time, so that memory does not grow with it."""
    if settings.input:
        lines = read_lines(settings.input.path, settings.encoding)
        while block := corpus.tokenize(islice(lines, _BLOCK_LINES), language):
            yield corpus.encode_sentences(block)
    else:
        text = corpus.text(settled(settings.split), language)
        for words in text.spread(settings.max_lines, _BLOCK_LINES):
            yield corpus.spelled(words)


def _nbest_entry(line: int, words: list[str], found: Hypothesis) -> str:
    text = " ".join(words).replace("&", "&amp;").replace("|", "&#124;")
    scores = f"model= {found.log_probability:.5f} norm= {found.score:.6f}"
    return f"{line} ||| {text} ||| {scores} subwords= {len(found.subwords)} ||| {found.score:.6f}\n"


def search_of(settings: TranslateSettings, corpus: Corpus, device: str) -> Search:
    sampling = Sampling(seed=settings.seed, temperature=settings.temperature, top_k=settings.top_k)
    is_half = settings.precision == "half"
    return Search(
        languages=corpus.numbers(direction_of(vars(settings), settings.model)),
        beam=settings.beam,
        length_penalty=settings.length_penalty,
        length_ratio=settings.length_ratio,
        length_margin=settings.length_margin,
        precision=fastest_precision(torch.device(device)) if is_half else "fp32",
        sampling=sampling if settings.sample else None,
    )


def run(settings: TranslateSettings, context: Context) -> dict[str, Any]:
    corpus = Corpus(corpus_of(settings.model).folder)
    search = search_of(settings, corpus, context.device)
    source, target = (corpus.languages[number] for number in search.languages)
    if settings.input:
        total = count_lines(settings.input.path, settings.encoding)
    else:
        total = corpus.text(settled(settings.split), source).rows
        total = min(total, settings.max_lines or total)
    names = [RAW_FILE, TOKENIZED_FILE, *([_NBEST_FILE] if settings.nbest else [])]
    context.main_file(_NBEST_FILE if settings.nbest else RAW_FILE)

    cut: list[list[Cell]] = []
    with computing(context, "use a smaller beam") as device, ExitStack() as stack:
        network = load_network(settings.model.path).to(device)
        longest = network.shape.positions - 1
        files: list[TextIO] = []
        for name in names:
            partial = stack.enter_context(atomic_path(context.folder / name))
            files.append(stack.enter_context(partial.open("w", encoding="utf-8", newline="\n")))
        first, started = 0, time.monotonic()
        for block in _blocks(settings, corpus, source):
            cut += [[first + i, n] for i, n in enumerate(block.lengths.tolist(), 1) if n > longest]
            outputs: dict[int, tuple[str, str, str]] = {}
            for line, found in search_text(network, block, search, first):
                ranked = [
                    (corpus.decode_words(h.subwords), h) for h in found[: settings.nbest or 1]
                ]
                outputs[line] = (
                    corpus.detokenize(ranked[0][0], target) + "\n",
                    " ".join(ranked[0][0]) + "\n",
                    "".join(_nbest_entry(first + line, *entry) for entry in ranked),
                )
                context.progress(first + len(outputs), total)
            for column, file in enumerate(files):
                file.writelines(outputs[line][column] for line in range(block.rows))
            first += block.rows
        seconds = time.monotonic() - started

    results = {"lines": first, "cut_lines": len(cut), "lines_per_second": first / seconds}
    if cut:
        context.record("cut lines", Table(("line", "subwords"), cut))
        warning = (
            f"Lines cut to their first {longest} subwords: {len(cut):,}, the first being line "
            f"{cut[0][0]}. Split them into sentences to have all of their text translated."
        )
        print(warning)
        return {**results, "warnings": [warning]}
    return results
