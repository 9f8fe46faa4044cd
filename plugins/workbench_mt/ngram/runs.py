"""What `lm` and `lm-score` do: files in, files out."""

from collections.abc import Iterator
from typing import Any

from workbench.stage import Context
from workbench_mt.corpus.lines import read_blocks, read_lines, write_lines
from workbench_mt.ngram.backoff import LanguageModel
from workbench_mt.ngram.counting import Piece
from workbench_mt.ngram.local import Plan, build_model
from workbench_mt.ngram.sources import corpus_blocks, count_files, count_pieces, text_pieces
from workbench_mt.ngram.stages import LmScoreSettings, LmSettings


def build(settings: LmSettings, context: Context) -> dict[str, Any]:
    path = context.main_file("model.ngrams")
    plan = Plan(settings.order, settings.memory_bytes, context.threads)
    pieces = _pieces(settings, plan.piece_size)
    header = build_model(
        pieces, path, plan, lowercase=settings.lowercase, progress=context.progress
    )
    if 0 in header.ngrams:
        print(f"The input has no {header.ngrams.index(0) + 1}-grams; a lower --order would do.")
    return {"ngrams": header.ngrams, "bytes": path.stat().st_size, "tokens": header.tokens}


def _pieces(settings: LmSettings, size: int) -> Iterator[Piece]:
    if settings.corpus and settings.language:
        blocks = corpus_blocks(settings.corpus.folder, settings.language)
    else:
        blocks = (b for text in settings.text for b in read_blocks(text.path, settings.encoding))
    yield from text_pieces(blocks, settings.lowercase, size)
    for counts in settings.counts:
        for path in count_files(counts.path):
            yield from count_pieces(path, settings.encoding, settings.lowercase, size)


def score(settings: LmScoreSettings, context: Context) -> dict[str, Any]:
    model, lm = LanguageModel(settings.lm.path), settings.lm.run
    if settings.raw and lm:
        from workbench_mt.corpus.store import Corpus

        lines = list(read_lines(settings.input.path, settings.encoding))
        sentences = Corpus(lm.inputs["corpus"][0].folder).tokenize(lines, lm.settings["language"])
        scores = model.score(map(" ".join, sentences))
    else:
        scores = model.score_blocks(read_blocks(settings.input.path, settings.encoding))
    write_lines(context.main_file("scores.txt"), (f"{value:.6f}" for value in scores.log10))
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
        "log10_total": float(scores.log10.sum()),
    }
