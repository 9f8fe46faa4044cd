"""A file of translations, scored as some others were, with no run recorded."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from workbench.errors import ConfigError
from workbench.records import Scored
from workbench_mt.corpus.lines import read_lines
from workbench_mt.evaluate.fairseq_log import is_log
from workbench_mt.evaluate.references import ReferenceSet


def read(path: Path) -> list[str]:
    if is_log(path, "utf-8"):
        raise ConfigError(
            f"{path} is a log of fairseq; give it to `workbench score`, and compare that run."
        )
    return list(read_lines(path))


def score(lines: Sequence[str], like: Scored) -> Scored:
    signed = dict(part.partition(":")[::2] for part in like.signature.split("|"))
    references = [list(stream) for stream in like.references]
    scored = ReferenceSet(
        references=references,
        tokenized_references=references,
        tokenizer=signed["tok"],
        ignore_case=signed.get("case") == "lc",
        name=like.test_set,
        direction=like.direction,
        sources=like.sources,
    )
    with redirect_stdout(sys.stderr):  # its warnings are meant for a run's log
        return scored.score(lines, lines)
