"""What `score` does."""

import json
from collections.abc import Sequence
from typing import Any

from sacrebleu.metrics.chrf import CHRF

from workbench.stage import Context
from workbench_mt.corpus.lines import read_lines
from workbench_mt.evaluate.escapes import like_references
from workbench_mt.evaluate.normalized import score_normalized
from workbench_mt.evaluate.references import ask_sacrebleu, load_references
from workbench_mt.evaluate.stages import ScoreSettings
from workbench_mt.evaluate.statistics import sentence_statistics
from workbench_mt.lineage import RAW_FILE, TOKENIZED_FILE


def _count(metric: Any, hypotheses: Sequence[str], references: list[list[str]]) -> Any:
    """sacreBLEU's own counting of chrF would take most of the time and of the memory."""
    count = sentence_statistics if isinstance(metric, CHRF) else ask_sacrebleu
    return count(metric, hypotheses, references)


def run(settings: ScoreSettings, context: Context) -> dict[str, Any]:
    given, origin = settings.hypotheses, settings.origin
    references = load_references(origin, settings)
    if given.run:
        hypotheses = list(read_lines(given.folder / RAW_FILE))
        tokenized = list(read_lines(given.folder / TOKENIZED_FILE))
    elif origin.log:
        firsts = [s.hypotheses[0].text if s.hypotheses else "" for s in origin.log]
        hypotheses = tokenized = like_references(firsts, references.references)
        if skipped := sum(not sentence.hypotheses for sentence in origin.log):
            print(f"The log has no translation of {skipped:,} sentences, which count as empty.")
    else:
        hypotheses = tokenized = list(read_lines(given.path, settings.encoding))
    scored = references.score(hypotheses, tokenized, _count)
    context.record("output", scored)
    results = {**scored.metrics, "signature": scored.signature}
    results |= score_normalized(hypotheses, references, origin.language)
    context.main_file("scores.json").write_text(json.dumps(results, indent=2) + "\n", "utf-8")
    return results
