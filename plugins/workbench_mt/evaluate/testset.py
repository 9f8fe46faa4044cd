"""The `testset` stage: a test set as plain lines, and how much of it a corpus already has."""

from typing import Any

import numpy as np

from workbench.records import Cell, Table
from workbench.stage import Context
from workbench_mt.corpus.lines import write_lines
from workbench_mt.corpus.overlap import overlap
from workbench_mt.corpus.publishing import publish
from workbench_mt.corpus.store import TRAINING, Corpus
from workbench_mt.directions import direction_of_set
from workbench_mt.evaluate.stages import REFERENCE_FILE, TestSetSettings


def run(settings: TestSetSettings, context: Context) -> dict[str, Any]:
    sources, references, unreferenced = settings.read()
    source, target = direction_of_set(vars(settings), settings.corpus)
    write_lines(context.main_file("source.txt"), sources)
    for number, lines in enumerate(references, 1):
        write_lines(context.folder / REFERENCE_FILE.format(number), lines)

    sides = {source: [sources], target: references}
    found = overlap(Corpus(settings.corpus.folder), sides, (*TRAINING, "valid"))
    seen = np.flatnonzero(np.any(list(found.values()), axis=0)).tolist()
    counts = {name: int(is_there.sum()) for name, is_there in found.items()}
    publish(context, "overlap", Table(["text", "test sentences in it"], list(counts.items())))
    results: dict[str, Any] = {
        "sentences": len(sources),
        "references": len(references),
        "overlap": len(seen),
    }
    warnings = []
    if seen:
        rows: list[list[Cell]] = [
            [
                i + 1,
                " ".join(name for name in found if found[name][i]),
                sources[i],
                references[0][i],
            ]
            for i in seen
        ]
        context.record("seen", Table(["sentence", "in", "source", "reference"], rows))
        where = ", ".join(f"{count:,} in {name}" for name, count in counts.items() if count)
        warnings.append(
            f"The corpus has {len(seen):,} of the {len(sources):,} sentences ({where}), "
            "which may raise the scores."
        )
    if unreferenced:
        warnings.append(f"Sentences left out because they have no reference: {unreferenced:,}.")
    for warning in warnings:
        print(warning)
    return results | ({"warnings": warnings} if warnings else {})
