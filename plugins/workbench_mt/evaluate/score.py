"""What `score` does."""

import json
from typing import Any

from workbench.stage import Context
from workbench_mt.corpus.lines import read_lines
from workbench_mt.evaluate.references import load_references
from workbench_mt.evaluate.stages import ScoreSettings

RAW_FILE, TOKENIZED_FILE = "translations.txt", "tokenized.txt"
"""In the folder of every run that makes translations."""


def run(settings: ScoreSettings, context: Context) -> dict[str, Any]:
    given = settings.hypotheses
    if given.run:
        hypotheses = list(read_lines(given.folder / RAW_FILE))
        tokenized = list(read_lines(given.folder / TOKENIZED_FILE))
    else:
        hypotheses = tokenized = list(read_lines(given.path, settings.encoding))
    scored = load_references(settings.origin, settings).score(hypotheses, tokenized)
    context.record("output", scored)
    results = {**scored.metrics, "signature": scored.signature}
    context.main_file("scores.json").write_text(json.dumps(results, indent=2) + "\n", "utf-8")
    return results
