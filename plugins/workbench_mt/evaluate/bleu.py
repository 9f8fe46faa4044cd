"""sacreBLEU's BLEU, with the tokeniser that suits the language."""

from collections.abc import Sequence

import regex
from sacrebleu.metrics.bleu import BLEU

from workbench.errors import DataError
from workbench_mt.corpus.normalize import ARABIC_SCRIPT, base_language


def choose_tokenizer(language: str | None, references: Sequence[Sequence[str]]) -> str:
    """`zh` for Chinese, `intl` for Arabic script, otherwise `13a`.

    Where the language's code is missing or says neither, the script of the references decides.
    """
    code = base_language(language or "")
    if code in ("zh", "yue"):
        return "zh"
    if code in ARABIC_SCRIPT:
        return "intl"
    text = " ".join(references[0])
    # A Han character carries about as much as a word of an alphabet.
    units = {
        "13a": r"[^\P{L}\p{Han}\p{Arabic}]+",
        "zh": r"\p{Han}",
        "intl": r"\p{Arabic}+",
    }
    return max(units, key=lambda name: len(regex.findall(units[name], text)))


def require_same_length(hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> None:
    """sacreBLEU would silently score the shorter of the two."""
    for lines in references:
        if len(lines) != len(hypotheses):
            raise DataError(
                f"there are {len(hypotheses):,} translations but {len(lines):,} references; "
                "give one reference line for each translation."
            )


def corpus_bleu(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], language: str
) -> float:
    """BLEU of raw text, from 0 to 100. `references` has one sequence for each reference file."""
    require_same_length(hypotheses, references)
    if not hypotheses:
        return 0.0
    metric = BLEU(tokenize=choose_tokenizer(language, references), force=True)
    return metric.corpus_score(hypotheses, references).score
