"""Training speed and memory beside `fairseq-train`, on Europarl, with all cores or one GPU.

Usage: python benchmarks/training.py [PRESET:TOKENS[:OBJECTIVE[:FLAGS ...]] ...], such as
`small:4096` or `base:4096:xlm:--graphs`.
Rates count predicted tokens, with no padding. The first updates are left out.
"""

import json
import re
import statistics
import subprocess
import sys
import time
import timeit
from functools import partial
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import torch

from _models import (
    DATA,
    MERGES,
    ON_GPU,
    exported,
    fairseq,
    peak_memory,
    prepare,
    workbench,
    workspace,
)
from workbench_mt.corpus.store import Corpus
from workbench_mt.fairseq_engine import USER_DIR
from workbench_mt.fairseq_engine.conversion import model_options
from workbench_mt.fairseq_engine.train_options import as_flags
from workbench_mt.lexicon.store import read_lexicon
from workbench_mt.neural.batches import Packer, Position
from workbench_mt.neural.checkpoints import read
from workbench_mt.neural.hardware import DTYPES, fastest_precision
from workbench_mt.neural.model import Shape
from workbench_mt.neural.pretraining_data import usual_text

OBJECTIVES = ("xlm", "mass", "translation")
SIZES = ["small:4096", "small:16384", "base:4096", *["base:16384"] * ON_GPU]
REPORTS_LEFT_OUT = 2
VARIANTS = ["", "--graphs", "--graphs --compile"] if ON_GPU else [""]
PEER_UPDATES, PEER_INTERVAL = 120, 10
"""On a GPU, where each of fairseq's updates takes as long as several of ours."""


class Measured(NamedTuple):
    predicted_per_second: float
    start_up: float
    """Seconds of the whole command that were not spent on updates at that rate."""
    gigabytes: float


def main_file(run: dict) -> Path:
    return Path(run["folder"], run["main_file"])


def updates(preset: str, tokens: int) -> int:
    return 500 if ON_GPU else 12 if (preset, tokens) == ("small", 4096) else 5


def steady_rate(reports: list[tuple[float, float]]) -> float:
    """From the time of each report, and the tokens since the one before.

    A GPU's is the median, which leaves out fairseq's pause after each pass over this small corpus.
    """
    spans = [(b[1], b[0] - a[0]) for a, b in pairwise(reports[REPORTS_LEFT_OUT - 1 :])]
    if ON_GPU:
        return statistics.median(tokens / seconds for tokens, seconds in spans)
    return sum(tokens for tokens, _ in spans) / sum(seconds for _, seconds in spans)


def ours(preset: str, tokens: int, objective: str, variant: str) -> tuple[Measured, dict]:
    stage = f"pretrain --objective {objective} --lexicon lexicon-{preset}"
    stage = "finetune --direction de-en" if objective == "translation" else stage
    steps = updates(preset, tokens)
    options = f"--preset {preset} --batch-tokens {tokens} --steps {steps} --valid-steps {steps}"
    started = time.perf_counter()
    with peak_memory() as peak:
        run = workbench(*f"{stage} --corpus {preset} {options} {variant} --force".split())
    elapsed = time.perf_counter() - started
    curve = f"SELECT * FROM metrics WHERE run_id = {run['id']} AND name = 'tokens_per_second'"
    points, done = workbench("query", f"{curve} ORDER BY step"), run["results"]["target_tokens"]
    rate = steady_rate([(point["seconds"], done / len(points)) for point in points])
    return Measured(rate, elapsed - done / rate, peak[0]), run


def theirs(run: dict, shape: Shape, objective: str) -> Measured:
    """The stock `translation` task or, for pre-training, which fairseq lacks, our plugin's."""
    settings, preset = run["settings"], run["settings"]["preset"]
    steps, interval = (PEER_UPDATES, PEER_INTERVAL) if ON_GPU else (settings["steps"], 1)
    if objective == "translation":
        data = exported(preset)
        task = {"source_lang": "de", "target_lang": "en", "label_smoothing": 0.1}
        task |= {"criterion": "label_smoothed_cross_entropy", **model_options(shape, (0, 1))}
    else:
        data = workbench("show", preset)["folder"]
        lexicon = main_file(workbench("show", f"lexicon-{preset}"))
        task = {"user_dir": USER_DIR, "task": f"mixed_{objective}", "lexicon": lexicon}
        task |= model_options(shape, None)
    options = {
        **{"max_tokens": settings["batch_tokens"], "max_update": steps},
        **{"dropout": settings["dropout"], "optimizer": "adam", "lr": 1e-4, "clip_norm": 1},
        **{"cpu": not ON_GPU, "fp16": ON_GPU, "num_workers": 4 if ON_GPU else 0},
        **{"required_batch_size_multiple": 8 if ON_GPU else 1, "distributed_world_size": 1},
        **{"no_save": True, "disable_validation": True},
        **{"log_format": "json", "log_interval": interval},
    }
    reports, log, started = [], [], time.perf_counter()
    with peak_memory() as peak, fairseq("train", data, *as_flags(task | options)) as process:
        for line in process.stdout:
            log.append(line)
            if found := re.search(r"train_inner.*(\{.*\})", line):
                reports.append((time.perf_counter(), interval * float(json.loads(found[1])["wpb"])))
    if process.returncode:
        sys.exit("".join(log[-20:]))
    elapsed = time.perf_counter() - started
    rate = steady_rate(reports)
    return Measured(rate, elapsed - sum(count for _, count in reports) / rate, peak[0])


def matrix_rate() -> float:
    """Operations a second on large square matrices, in the precision that training uses."""
    device = torch.device("cuda" if ON_GPU else "cpu")
    size = 8192 if ON_GPU else 2048
    square = torch.randn(size, size, device=device).to(DTYPES[fastest_precision(device)])
    times = []
    for _ in range(8):
        started = time.perf_counter()
        (square @ square.T)[0, 0].item()
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)


def operations(shape: Shape, run: dict) -> float:
    """In the matrix products of training, for each predicted token. Attention is left out."""
    read_each = run["results"]["source_tokens"] / run["results"]["target_tokens"]
    square, feed_forward = shape.width**2, 2 * shape.width * shape.feed_forward
    # The encoder's last layer gives only the states that are used: MASS's decoder skips masks.
    used = {"xlm": 1, "mass": read_each - 0.8}.get(run["settings"].get("objective"), read_each)
    weights = shape.layers * read_each * (4 * square + feed_forward)
    weights -= (read_each - used) * (2 * square + feed_forward)
    if shape.has_decoder:
        weights += shape.layers * (6 * square + feed_forward + used * 2 * square)
    return 6 * (weights + shape.vocabulary_size * shape.width)


def substitution_seconds(preset: str, tokens: int) -> float:
    """How much longer a batch of XLM takes to noise and pack with the lexicon than without."""
    corpus = Corpus(workbench("show", preset)["folder"])
    lexicon = read_lexicon(main_file(workbench("show", f"lexicon-{preset}")), corpus.languages)
    times = []
    for entries in ([{}, {}], [lexicon[language] for language in corpus.languages]):
        take = partial(Packer(usual_text(corpus, entries), tokens).take, Position())
        times.append(statistics.median(timeit.repeat(take, number=1, repeat=200)))
    return times[1] - times[0]


def main(cases: list[str], limit: float) -> None:
    print(f"Matrix rate: {limit / 1e9:,.0f} GFLOP/s. Each pair is ours, then fairseq's.")
    for case in cases:
        preset, tokens, chosen, *variants = case.split(":") + [""] * (case.count(":") == 1)
        prepare(DATA / "europarl", preset, MERGES[preset], valid_lines=4)
        workbench("lexicon", "--corpus", preset, "--name", f"lexicon-{preset}")
        extra = substitution_seconds(preset, int(tokens))
        print(f"{preset}, {tokens}: substitution adds {1000 * extra:.2f} ms to packing a batch.")
        peers: dict[str, Measured] = {}
        for objective, variant in product(chosen.split() or OBJECTIVES, variants or VARIANTS):
            own, run = ours(preset, int(tokens), objective, variant)
            shape = Shape(**read(main_file(run)).facts["shape"])
            peer = peers[objective] = peers.get(objective) or theirs(run, shape, objective)
            rate = own.predicted_per_second
            print(
                f"{preset} ({shape.vocabulary_size:,} subwords), {tokens}, {objective} {variant}: "
                f"{rate:,.0f} and {peer.predicted_per_second:,.0f} predicted tokens/s, "
                f"{rate / peer.predicted_per_second:.2f}×; "
                f"{rate * operations(shape, run) / limit:.0%} of the matrix rate; "
                f"{own.gigabytes:.1f} and {peer.gigabytes:.1f} GB; "
                f"{own.start_up:.0f} and {peer.start_up:.0f} s apart from updates",
                flush=True,
            )


if __name__ == "__main__":
    if sys.argv[1:] == ["--matrix-rate"]:
        print(matrix_rate())
    else:
        # In a process of its own, since this one must leave the GPU free.
        limit = float(subprocess.check_output([sys.executable, __file__, "--matrix-rate"]))
        with workspace():
            main(sys.argv[1:] or SIZES, limit)
