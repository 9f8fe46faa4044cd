"""BLEU of n-best lists: of every hypothesis, and of the choices before and after reranking."""

from typing import Any

from workbench import significance
from workbench.records import Scored
from workbench.stage import Context
from workbench_mt.evaluate.references import ReferenceSet
from workbench_mt.evaluate.statistics import Ints, list_statistics, sentence_statistics
from workbench_mt.rerank.features import Candidates
from workbench_mt.rerank.forms import is_lower_case
from workbench_mt.rerank.tuning import oracle

REPORTED = ("bleu_before", "bleu_after", "bleu_oracle", "gain_interval", "p_value")


def judge_lists(candidates: Candidates, references: ReferenceSet) -> tuple[list[str], Ints]:
    """Every hypothesis as it would be written out, and its BLEU statistics."""
    lists, streams = candidates.lists, references.references
    lines = candidates.lines(range(len(lists.totals)), streams)
    if not references.ignore_case and is_lower_case(lines) and not is_lower_case(streams[0]):
        print(f"{candidates.name} is in lower case and its references are not; see --ignore-case.")
    return lines, list_statistics(references.bleu(), lines, lists.offsets, streams)


class Judge:
    """Does at once all the scoring that needs no weights."""

    def __init__(self, candidates: Candidates, references: ReferenceSet) -> None:
        self._candidates, self._references = candidates, references
        self._lines, self._statistics = judge_lists(candidates, references)
        self._firsts = candidates.lists.offsets[:-1]
        self._before = self._score(self._firsts)

    def report(self, chosen: Ints, context: Context) -> dict[str, Any]:
        """Record the decoder's choices and the new ones, and compare them."""
        after = self._score(chosen)
        context.record("before", self._before)
        context.record("output", after)
        bleu = self._before.metrics["bleu"], after.metrics["bleu"]
        offsets = self._candidates.lists.offsets
        # The oracle's search is greedy, so it starts from both.
        best = max(oracle(offsets, self._statistics, rows) for rows in (self._firsts, chosen))
        gain = significance.gain(
            *(significance.estimate(scored.statistics["bleu"]) for scored in (after, self._before))
        )
        values = *bleu, max(best, *bleu), gain.interval, significance.p_value(gain)
        return dict(zip(REPORTED, values, strict=True)) | {"signature": after.signature}

    def _score(self, rows: Ints) -> Scored:
        lines = [self._lines[row] for row in rows]
        tokenized = self._candidates.tokenized(rows, lines)
        return self._references.score(lines, tokenized, sentence_statistics)
