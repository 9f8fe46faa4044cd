"""Prepare a corpus from a few lines of text."""

from direct import run_stage
from workbench_mt.corpus.stages import PREPARE

HELD_OUT = {"valid": [("Der Morgen", "The morning")], "test": [("Der Abend", "The evening")]}


def prepare_pairs(folder, train, *, languages=("de", "en"), mono=None, context=None, **given):
    """`train`, `valid` and `test` are lists of pairs; `mono` is a list of lines a language."""
    pairs = {"train": train} | {part: given.pop(part, HELD_OUT[part]) for part in HELD_OUT}
    texts = {part: list(zip(*rows, strict=True)) for part, rows in pairs.items()}
    if mono:
        texts["mono"] = mono
    folder.mkdir(parents=True, exist_ok=True)
    for part, sides in texts.items():
        given[part] = [folder / f"{part}.{language}" for language in languages]
        for path, lines in zip(given[part], sides, strict=True):
            path.write_text("".join(f"{line}\n" for line in lines), given.get("encoding", "utf-8"))
    return run_stage(PREPARE, folder / "corpus", context, languages=languages, **given)


def sentences(corpus, part, language):
    text = corpus.text(part, language)
    return [" ".join(corpus.words[word] for word in text.row(i)) for i in range(text.rows)]


def round_trip(corpus, part, language):
    text = corpus.subword_text(part, language)
    return [corpus.detokenize(corpus.decode_words(text.row(i)), language) for i in range(text.rows)]
