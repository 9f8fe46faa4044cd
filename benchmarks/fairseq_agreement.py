"""Whether the two engines learn alike on Multi30k, and decode alike with the same weights.

Usage: python benchmarks/fairseq_agreement.py [DATA [WORKSPACE]], where DATA holds `multi30k`.
It takes about 40 minutes of one core. Given a WORKSPACE, it keeps its runs there and reuses them.
"""

import os
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from _models import prepare, workbench
from _timing import WORKBENCH
from workbench_mt.evaluate.fairseq_log import read_log

ENGINES, SEEDS = ("native", "fairseq"), (1, 2, 3)
TRAINING = "--corpus corpus --preset tiny --valid-steps 100 --precision fp32"
PRETRAIN = "pretrain --lexicon lexicon --steps 300 --batch-tokens 1024"
OBJECTIVES = {
    "translation": "finetune --direction de-en --steps 400",
    "xlm": f"{PRETRAIN} --objective xlm",
    "mass": f"{PRETRAIN} --objective mass",
}


def stage(line: str, *arguments: object) -> dict:
    return workbench(*line.split(), *arguments, "--threads", 1)


def compare_curves(objective: str) -> None:
    """Curves agree at a point when the engines' means differ by no more than the seeds' range."""
    points: dict = defaultdict(lambda: defaultdict(list))
    for seed in SEEDS:
        for engine in ENGINES:
            options = f"--engine {engine} --seed {seed} --name {objective}-{engine}-{seed}"
            run = stage(f"{OBJECTIVES[objective]} {TRAINING} {options}")
            results = run["results"]
            points["source_tokens", results["steps"]][engine].append(results["source_tokens"])
            curves = f"SELECT * FROM metrics WHERE run_id = {run['id']} AND name LIKE 'valid%'"
            for point in workbench("query", curves):
                points[point["name"], point["step"]][engine].append(point["value"])
    for (name, step), values in points.items():
        native, fairseq = (statistics.mean(values[engine]) for engine in ENGINES)
        spread = max(max(seeds) - min(seeds) for seeds in values.values())
        ranges = (f"{engine} {min(v):.2f} to {max(v):.2f}" for engine, v in values.items())
        verdict = "within" if abs(native - fairseq) <= spread else "OUTSIDE"
        print(
            f"{objective}, {name} at {step}: {', '.join(ranges)}; means {native:.2f} and "
            f"{fairseq:.2f}, {verdict} the spread",
            flush=True,
        )


def compare_beams(model: str, scratch: Path) -> None:
    """Our default limit is twice the source plus 10; fairseq counts the source's `</s>` too."""
    ours = stage(f"translate --model {model} --beam 4 --nbest 1 --output", scratch / "ours")
    workbench("export", "corpus", "--output", scratch / "data-bin")
    workbench("export", model, "--output", scratch / "model")
    search = "-s de -t en --beam 4 --max-len-a 2 --max-len-b 8 --required-batch-size-multiple 1"
    command = f"data-bin --path model/model.pt {search} --max-tokens 2000 --results-path ."
    subprocess.run(
        [WORKBENCH.with_name("fairseq-generate"), *command.split()],
        cwd=scratch,
        env=os.environ | {"OMP_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore"},
        check=True,
    )
    lines = Path(ours["folder"], "tokenized.txt").read_text(encoding="utf-8").splitlines()
    theirs = [s.hypotheses[0].words for s in read_log(scratch / "generate-test.txt")]
    same = sum(a == b for a, b in zip(lines, theirs, strict=True))
    print(f"beam 4 with the weights of {model}: {same:,} of {len(lines):,} lines are the same")


def main(data: Path) -> None:
    prepare(data / "multi30k", "corpus", merges=2000)
    stage("lexicon --corpus corpus --name lexicon")
    compare_curves("translation")
    for engine in ENGINES:
        with TemporaryDirectory() as scratch:
            compare_beams(f"translation-{engine}-1", Path(scratch))
    compare_curves("xlm")
    compare_curves("mass")
    stock = "--engine fairseq --fairseq-batches sorted --seed 1"
    results = stage(f"{OBJECTIVES['translation']} {TRAINING} {stock}")["results"]
    print(f"translation, {stock}: PPL {results['valid_ppl']:.2f}, BLEU {results['valid_bleu']:.2f}")


if __name__ == "__main__":
    root = Path(__file__).resolve().parent.parent
    given = [Path(argument).resolve() for argument in sys.argv[1:]]
    with TemporaryDirectory() as temporary:
        workspace = given[1] if len(given) > 1 else Path(temporary)
        workspace.mkdir(exist_ok=True)
        os.environ["WORKBENCH_HOME"] = str(workspace)
        os.chdir(workspace)
        main(given[0] if given else root.parent / "shared" / "data")
