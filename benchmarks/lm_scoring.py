"""Scoring unseen text and n-best lists, against kenlm on an ARPA file of the same n-grams.

Usage: python benchmarks/lm_scoring.py [LISTS...], to score those n-best files as well.
"""

import json
import os
import shutil
import subprocess
import sys
import timeit
from itertools import accumulate, chain
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from _news import DATA, ORDERS, counts_query, load_windows, made_up_lists, read_news
from _timing import OLD_PYTHON, seconds
from workbench_mt.corpus.lines import write_lines
from workbench_mt.ngram.backoff import LanguageModel
from workbench_mt.rerank.moses import read_lists

KENLM = """
import json, sys, timeit, kenlm
quiet = kenlm.Config()
quiet.show_progress, quiet.arpa_complain = False, kenlm.ARPALoadComplain.NONE
model = kenlm.Model(sys.argv[1], quiet)
for request in sys.stdin:
    lines = json.loads(request)
    print(min(timeit.repeat(lambda: list(map(model.score, lines)), number=1, repeat=7)), flush=True)
"""


def write_arpa(text: Path, path: Path) -> None:
    """The probabilities are stand-ins. They do not change what kenlm has to look up."""
    parts, sizes = [path.with_suffix(f".{order}") for order in ORDERS], []
    with duckdb.connect() as db:
        load_windows(db, text)
        for order, part in zip(ORDERS, parts, strict=True):
            words = ", ".join(f"w{n + 1}" for n in range(order))
            backoff = ", -0.4" if order < max(ORDERS) else ""
            rows = f"SELECT (-1 / n)::DECIMAL(5, 4), concat_ws(' ', {words}){backoff}"
            sizes += db.execute(
                f"""COPY ({rows} FROM ({counts_query(order)}))
                TO '{part}' (FORMAT csv, DELIMITER '\t', QUOTE '', HEADER false)"""
            ).fetchone()
    with path.open("wb") as arpa:
        header = "".join(f"ngram {n}={size}\n" for n, size in zip(ORDERS, sizes, strict=True))
        arpa.write(f"\\data\\\n{header}".encode())
        for order, part in zip(ORDERS, parts, strict=True):
            arpa.write(f"\n\\{order}-grams:\n".encode())
            with part.open("rb") as lines:
                shutil.copyfileobj(lines, arpa)
            part.unlink()
        arpa.write(b"\n\\end\\\n")


def compare(name: str, lines: list[str], model: LanguageModel, peer: subprocess.Popen) -> None:
    scores = model.score(lines)
    print(json.dumps(lines), file=peer.stdin, flush=True)
    theirs = float(peer.stdout.readline())
    print(f"{name}, {scores.words.sum():,} words: kenlm {theirs:.4f} s")
    for threads in (1, os.cpu_count()):
        model.threads = threads
        ours = min(timeit.repeat(lambda: model.score(lines), number=1, repeat=7))
        print(f"  threads {model.threads}: {ours:.4f} s ({theirs / ours:.1f}x)")


def main(folder: Path) -> None:
    news = read_news()
    cut = sum(words < 1_000_000 for words in accumulate(line.count(" ") + 1 for line in news)) + 1
    unseen = news[:cut]
    write_lines(folder / "seen", news[cut:])
    seconds(folder, "lm", "--text", "seen", "--output", "model")
    write_arpa(folder / "seen", folder / "model.arpa")
    moses = read_lists(DATA / "nbest" / "moses-europarl" / "test.100best.gz")
    command, pipe = [OLD_PYTHON, "-c", KENLM, folder / "model.arpa"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as peer:
        models = LanguageModel(folder / "model"), peer
        compare("unseen text", unseen, *models)
        compare("2,000 made-up lists", list(chain(*made_up_lists(unseen[:2000]))), *models)
        compare("100 lists of Moses", moses.texts, *models)
        if given := [read_lists(Path(path)) for path in sys.argv[1:]]:
            lines = [line for lists in given for line in lists.texts]
            compare(f"{sum(map(len, given)):,} lists given", lines, *models)


if __name__ == "__main__":
    with TemporaryDirectory() as made:
        main(Path(made))
