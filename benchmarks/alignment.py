"""`workbench align` beside fast_align's code and eflomal: whole commands, on the same files.

Usage: python benchmarks/alignment.py [ibm2] [hmm] [small]; by default all three.
"""

import lzma
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from _timing import OLD_PYTHON, seconds
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.lexicon.pairs import Pairs
from workbench_mt.lexicon.symmetrize import grow_diag_final_and

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared" / "data"
sys.path.insert(0, str(ROOT / "tests"))

from gold_links import as_sets, error_rate, read_links  # noqa: E402

SYSTRAN = """
import sys, time, systran_align
started = time.perf_counter()
systran_align.generate_alignment_probabilities(
    "joined", "forward", "reverse",
    favor_diagonal=True, optimize_tension=True, variational_bayes=True,
)
print(time.perf_counter() - started)
sides = ([line.split() for line in open(name)] for name in ("source", "target"))
with open("links", "w") as links:
    for result in systran_align.Aligner("forward", "reverse").align_batch(*sides):
        print(*(f"{i}-{j}" for i, j in result["alignments"]), file=links)
"""
EFLOMAL = """
import eflomal
eflomal.Aligner().align(open("source"), open("target"), "forward", "reverse")
"""


def write_pairs(folder: Path, sides: list[list[str]]) -> None:
    joined = [" ||| ".join(pair) for pair in zip(*sides, strict=True)]
    for name, lines in zip(("source", "target", "joined"), (*sides, joined), strict=True):
        (folder / name).write_text("".join(f"{line}\n" for line in lines))


def links_in(path: Path) -> list[set[tuple[int, ...]]]:
    return [read_links(line) for line in path.read_text().split("\n", 500)[:-1]]


def peer(folder: Path, script: str, python: Path | str = sys.executable) -> tuple[float, str]:
    started = time.perf_counter()
    output = subprocess.check_output([python, "-c", script], cwd=folder, text=True)
    return time.perf_counter() - started, output


def ours(folder: Path, model: str, gold: Path, repeats: int) -> float:
    command = f"align --source source --target target --model {model} --output links --force"
    seconds(folder, *command.split())  # The first use compiles.
    taken = seconds(folder, *command.split(), repeats=repeats)
    print(f"  {model}: {taken:.2f} s, AER {error_rate(links_in(folder / 'links'), gold):.2f}")
    shutil.rmtree(folder / "runs")
    (folder / "experiments.db").unlink()
    return taken


def beside_fast_align(folder: Path, gold: Path) -> None:
    taken, training = peer(folder, SYSTRAN, OLD_PYTHON)
    errors = error_rate(links_in(folder / "links"), gold)
    print(f"  systran-align: {taken:.1f} s ({float(training):.1f} s to train), AER {errors:.2f}")
    print(f"  {taken / ours(folder, 'ibm2', gold, repeats=5):.1f} times as fast")


def beside_eflomal(folder: Path, gold: Path, samples: int) -> None:
    """eflomal is random. Its two directions are joined in both usual ways, outside its time."""
    times, errors = [], {"intersection": [], "grow-diag-final-and": []}
    for _ in range(samples):
        times.append(peer(folder, EFLOMAL)[0])
        both = list(zip(*(links_in(folder / name) for name in ("forward", "reverse")), strict=True))
        errors["intersection"].append(error_rate([a & b for a, b in both], gold))
        errors["grow-diag-final-and"].append(error_rate(symmetrized(both), gold))
    rates = ", ".join(f"{statistics.mean(found):.2f} by {name}" for name, found in errors.items())
    print(f"  eflomal: {statistics.median(times):.1f} s, AER {rates}")
    print(f"  {statistics.median(times) / ours(folder, 'hmm', gold, repeats=3):.1f} times as fast")


def symmetrized(both: list[tuple[set, set]]) -> list[set]:
    size = 1 + max(max(link) for pair in both for links in pair for link in links)
    best = np.full((2, len(both), size), -1, np.int16)
    for line, (forward, reverse) in enumerate(both):
        for i, j in forward:
            best[0, line, j] = i
        for i, j in reverse:
            best[1, line, i] = j
    text = Ragged.from_rows([range(size)] * len(both))
    return as_sets(grow_diag_final_and(Pairs(text, text), *best.reshape(2, -1)))


def main(parts: list[str]) -> None:
    hansards = [
        lzma.decompress((DATA / f"hansards/train.{side}.xz").read_bytes()).decode().splitlines()
        for side in ("en", "fr")
    ]
    romanian = [(DATA / f"romanian/text.{side}").read_text().splitlines() for side in ("ro", "en")]
    with TemporaryDirectory() as made:
        folder, gold = Path(made), DATA / "hansards" / "gold.txt"
        write_pairs(folder, hansards)
        print(f"Hansards, {len(hansards[0]):,} pairs")
        if "ibm2" in parts:
            beside_fast_align(folder, gold)
        if "hmm" in parts:
            beside_eflomal(folder, gold, samples=1)
        if "small" in parts:
            for name, sides in (
                ("hansards", [side[:10_000] for side in hansards]),
                ("romanian", romanian),
            ):
                print(f"{name.capitalize()}, {len(sides[0]):,} pairs")
                write_pairs(folder, sides)
                beside_eflomal(folder, DATA / name / "gold.txt", samples=2)
                ours(folder, "ibm2", DATA / name / "gold.txt", repeats=1)


if __name__ == "__main__":
    main(sys.argv[1:] or ["ibm2", "hmm", "small"])
