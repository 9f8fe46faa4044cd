"""How often each lexicon rule substitutes a right word, on 10,000 pairs of the Hansards."""

import sys
from pathlib import Path

import numpy as np

from workbench_mt.corpus.lines import read_untidy
from workbench_mt.corpus.numbering import Numbered
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.lexicon import rules
from workbench_mt.lexicon.align import align, read_words

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from gold_links import read_links  # noqa: E402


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


def main() -> None:
    data = ROOT.parent / "shared" / "data" / "hansards"
    whole = [read_words(read_untidy(data / f"train.{side}.xz")) for side in ("en", "fr")]
    source, target = (Numbered(words, text.take(np.arange(10_000))) for words, text in whole)
    for model in ("ibm2", "hmm"):
        print(model)
        report_rules(source.text, target.text, align(source, target, model), data / "gold.txt")


if __name__ == "__main__":
    main()
