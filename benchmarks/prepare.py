"""`workbench prepare` beside sacremoses, jieba and subword-nmt, and at the paper's size.

Usage: python benchmarks/prepare.py [peers] [scale] [agreement]; by default all three.

The Uyghur-Chinese data is enlarged by joining the start of one line to the end of another. One
join in five falls inside words, so that the vocabulary keeps growing as that of real text does.
"""

import json
import logging
import os
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import redirect_stderr, suppress
from functools import cache
from io import StringIO
from itertools import pairwise
from multiprocessing import Pool
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from _timing import WORKBENCH
from workbench.files import remove_tree
from workbench_mt.corpus.lines import read_lines, write_lines
from workbench_mt.corpus.normalize import normalize
from workbench_mt.corpus.tokenize import Tokenizer

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "ug-zh"
LANGUAGES = ("ug", "zh")
CORES = len(os.sched_getaffinity(0))


def spliced(rows: list[tuple[str, ...]], count: int) -> list[tuple[str, ...]]:
    """Distinct rows. The sides of a pair are cut at the same share of their lengths."""
    rng, made = random.Random(1), {}

    def cut(line: str, share: float, is_inside: bool) -> int:
        at = int(share * len(line))
        return at if is_inside else line.find(" ", at) + 1 or at

    while len(made) < count:
        share, is_inside = rng.random(), rng.random() < 0.2
        row = tuple(
            a[: cut(a, share, is_inside)] + b[cut(b, share, is_inside) :]
            for a, b in zip(rng.choice(rows), rng.choice(rows), strict=True)
        )
        made[row] = None
    return list(made)


def enlarge(folder: Path, pairs: int, mono: int) -> None:
    real = zip(*(read_lines(DATA / f"train.{name}.gz") for name in LANGUAGES), strict=True)
    for name, lines in zip(LANGUAGES, zip(*spliced(list(real), pairs), strict=True), strict=True):
        write_lines(folder / f"train.{name}", lines)
    with Pool(2) as pool:
        pool.starmap(enlarge_mono, [(folder, name, mono // 2) for name in LANGUAGES])


def enlarge_mono(folder: Path, language: str, count: int) -> None:
    real = [(line,) for line in read_lines(DATA / f"mono.{language}.gz")]
    write_lines(folder / f"mono.{language}", (line for (line,) in spliced(real, count)))


def ours(folder: Path, merges: int) -> float:
    """Memory is the peak of the sum over all its processes, with the files that they map."""
    command = [WORKBENCH, "prepare", "--languages", *LANGUAGES, "--merges", str(merges)]
    for part, where in (("train", folder), ("mono", folder), ("valid", DATA), ("test", DATA)):
        command += [f"--{part}", *(where / f"{part}.{name}" for name in LANGUAGES)]
    workspace = folder / "workspace"
    workspace.mkdir()
    variables = os.environ | {"WORKBENCH_HOME": str(workspace)}
    started, before, peak = time.perf_counter(), os.times(), 0
    with psutil.Popen([*command, "--json"], env=variables, stdout=subprocess.PIPE) as process:
        while True:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(subprocess.TimeoutExpired):
                output, _ = process.communicate(timeout=0.2)
                break
    taken, busy = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
    run = json.loads(output)
    words = (workspace / run["folder"] / "words.txt").read_bytes().count(b"\n")
    print(
        f"  workbench: {taken:.1f} s, {busy / taken:.1f} cores busy, {peak / 1e9:.2f} GB; "
        f"{words:,} distinct words; dropped {run['results']['dropped']}"
    )
    remove_tree(workspace)
    return taken


@cache
def peer_tokenizer(language: str):
    if language == "zh":
        import jieba

        jieba.setLogLevel(logging.ERROR)
        return lambda line: " ".join(" ".join(jieba.cut(line)).split())
    from sacremoses import MosesTokenizer

    moses = MosesTokenizer(language)
    return lambda line: moses.tokenize(line, escape=False, return_str=True)


@cache
def peer_subwords(codes: str):
    from subword_nmt.apply_bpe import BPE

    return BPE(StringIO(codes))


def peer_tokenize(language: str, lines: list[str]) -> tuple[list[str], Counter[str]]:
    tokenized = list(map(peer_tokenizer(language), lines))
    return tokenized, Counter(" ".join(tokenized).split())


def peer_segment(codes: str, lines: list[str]) -> list[str]:
    return list(map(peer_subwords(codes).segment, lines))


def peers(folder: Path, merges: int) -> float:
    """Tokenising, counting and applying BPE use every core. Nothing is normalised or filtered."""
    from subword_nmt.learn_bpe import learn_bpe

    times, tasks = [time.perf_counter()], []
    for path in sorted(folder.glob("*.??")):
        lines = path.read_text().splitlines()
        tasks += [(path.suffix[1:], lines[at : at + 10_000]) for at in range(0, len(lines), 10_000)]
    with Pool(CORES) as pool:
        blocks, counts = zip(*pool.starmap(peer_tokenize, tasks, chunksize=1), strict=True)
        times.append(time.perf_counter())
        vocabulary, codes = Counter(), StringIO()
        for block in counts:
            vocabulary.update(block)
        with redirect_stderr(StringIO()):
            entries = (f"{word} {count}" for word, count in vocabulary.items())
            learn_bpe(entries, codes, merges, is_dict=True)
        times.append(time.perf_counter())
        segmented = pool.starmap(peer_segment, [(codes.getvalue(), b) for b in blocks], chunksize=1)
        (folder / "segmented").write_text("\n".join(map("\n".join, segmented)))
    times.append(time.perf_counter())
    steps = " + ".join(f"{after - before:.1f}" for before, after in pairwise(times))
    print(f"  peers: {times[-1] - times[0]:.1f} s ({steps} to tokenise, learn and apply)")
    return times[-1] - times[0]


def agreement() -> None:
    for language in LANGUAGES:
        paths = sorted(DATA.glob(f"*.{language}*"))
        lines = [normalize(line, language) for path in paths for line in read_lines(path)]
        found = map(" ".join, Tokenizer(language).split_lines(lines))
        same = sum(map(str.__eq__, found, map(peer_tokenizer(language), lines), strict=True))
        print(f"{language}: {same:,} of {len(lines):,} real lines are tokenised as by the peer")


def main(parts: list[str]) -> None:
    with TemporaryDirectory() as made:
        folder = Path(made)
        print("Warming up")
        enlarge(folder, 1000, 0)
        ours(folder, 100)
        if "peers" in parts:
            print(f"100,000 pairs and 800,000 monolingual lines, 8,000 merges, {CORES} cores")
            enlarge(folder, 100_000, 800_000)
            taken = sorted(ours(folder, 8000) for _ in range(3))[1]
            print(f"  {peers(folder, 8000) / taken:.1f} times as fast")
        if "agreement" in parts:
            agreement()
        for share in (0.25, 0.5, 1) if "scale" in parts else ():
            pairs, mono = int(170_000 * share), int(10_000_000 * share)
            print(f"{pairs:,} pairs and {mono:,} monolingual lines, 50,000 merges")
            enlarge(folder, pairs, mono)
            ours(folder, 50_000)


if __name__ == "__main__":
    main(sys.argv[1:] or ["peers", "scale", "agreement"])
