"""Alignment error rates, and how often each lexicon rule substitutes a right word.

Usage: python benchmarks/lexicon_quality.py [DATA], where DATA holds `hansards` and `romanian`.
"""

import sys
from pathlib import Path

import numpy as np

from workbench_mt.corpus.ragged import Ragged
from workbench_mt.lexicon import rules
from workbench_mt.lexicon.align import align, read_words

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from gold_links import as_sets, error_rate, read_links  # noqa: E402


def report_rules(source: Ragged, target: Ragged, links: Ragged, gold: Path) -> None:
    """A substitution is right when the gold links join the word to that translation."""
    pairs, counts, _ = rules.count_links(source, target, links)
    lexicons = {"paper": rules.paper(pairs, counts, 3, 3)}
    for share in (0.1, 0.2, 0.3):
        lexicons[f"weighted, min_share {share}"] = rules.weighted(pairs, counts, 2, share)
    lines = gold.read_text().replace("?", "-").splitlines()
    running = source.values[: source.offsets[len(lines)]]
    for name, chances in lexicons.items():
        chance = dict(zip(map(tuple, pairs.tolist()), chances[:, 0], strict=True))
        right = 0.0
        for index, line in enumerate(lines):
            words, translations = source.row(index), target.row(index)
            linked = {(i, translations[j]) for i, j in read_links(line)}
            right += sum(chance.get((words[i], translation), 0) for i, translation in linked)
        covered = np.isin(running, pairs[chances[:, 0] > 0, 0])
        print(f"  {name}: covers {covered.mean():.0%}, {right / covered.sum():.0%} right")


def main(data: Path) -> None:
    hansards = [read_words(data / "hansards" / f"train.{side}.xz") for side in ("en", "fr")]
    romanian = [read_words(data / "romanian" / f"text.{side}") for side in ("ro", "en")]
    sample = [side.take(np.arange(10_000)) for side in hansards]
    for name, sides in (("hansards", hansards), ("hansards", sample), ("romanian", romanian)):
        source, target = sides
        gold = data / name / "gold.txt"
        for model in ("ibm2", "hmm"):
            links = align(source, target, model)
            errors = error_rate(as_sets(links), gold)
            print(f"{name}, {source.rows:,} pairs, {model}: AER {errors:.2f}")
            if sides is sample:
                report_rules(source, target, links, gold)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT.parent / "shared" / "data")
