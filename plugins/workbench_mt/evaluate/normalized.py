"""A second score, for references with forms that a model of normalised text never writes."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

from sacrebleu.metrics.chrf import CHRF

from workbench_mt.corpus.normalize import base_language, normalize
from workbench_mt.evaluate.bleu import choose_tokenizer
from workbench_mt.evaluate.references import ReferenceSet

_UYGHUR_VOWEL = re.compile("[ۇۈې]")


def score_normalized(
    hypotheses: Sequence[str], given: ReferenceSet, language: str | None
) -> dict[str, Any]:
    """Results with both sides normalised; none if that changes no reference."""
    rules = _choose_rules(language, given.references)
    references = [[normalize(line, rules) for line in lines] for lines in given.references]
    changed = sum(map(str.__ne__, chain(*references), chain(*given.references), strict=True))
    if not changed:
        return {}
    print(
        f"{changed:,} of {sum(map(len, references)):,} references hold forms that normalising "
        "removes. bleu counts those as they stand; bleu_normalized has both sides normalised."
    )
    hypotheses = [normalize(line, rules) for line in hypotheses]
    bleu, chrf = given.bleu(), CHRF(lowercase=given.ignore_case)
    return {
        "unnormalized_references": changed,
        "bleu_normalized": bleu.corpus_score(hypotheses, references).score,
        "chrf_normalized": chrf.corpus_score(hypotheses, references).score,
        "signature_normalized": f"{bleu.get_signature()}|norm:{rules}",
    }


def _choose_rules(language: str | None, references: Sequence[Sequence[str]]) -> str:
    """`ug`, `zh`, or `common` for the steps that all languages share."""
    if language:
        return base_language(language) if base_language(language) in ("ug", "zh") else "common"
    script = choose_tokenizer(None, references)
    if script == "intl":
        lines = [normalize(line, "ug") for line in references[0]]
        return (
            "ug"
            if 2 * sum(bool(_UYGHUR_VOWEL.search(line)) for line in lines) > len(lines)
            else "common"
        )
    return "zh" if script == "zh" else "common"
