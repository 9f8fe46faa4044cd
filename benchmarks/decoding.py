"""Decoding speed beside `fairseq-generate` and CTranslate2, with the same weights, on Multi30k.

Usage: python benchmarks/decoding.py [PRESET ...]

`tiny` is trained first, and its sentences end as they will. The larger networks are untrained, and
every decoder gives them 20 subwords a sentence. Loading is left out. Our time includes reading and
writing text; the peers' is their search alone, at the better of two batch sizes.
"""

import math
import re
import subprocess
import sys
import time
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from _models import DATA, MERGES, ON_GPU, exported, fairseq, prepare, workbench, workspace
from _timing import WORKBENCH
from workbench.workers.devices import cores
from workbench_mt.corpus.lines import read_lines
from workbench_mt.corpus.store import Corpus

LINES = {("tiny", 4): 1000, ("tiny", 100): 100, ("small", 4): 400, ("small", 100): 20}
LINES |= {("base", 4): 64, ("base", 100): 5}
GPU_LINES = {4: 12_000, 100: 500}
BEAMS_A_BATCH = (4096, 16_384) if ON_GPU else (200, 800)
LENGTH = 20


def make_model(preset: str) -> None:
    data = DATA / ("europarl" if preset == "base" else "multi30k")  # for the vocabulary's size
    prepare(data, preset, MERGES[preset], valid_lines=4)
    steps = "--steps 500" if preset == "tiny" else "--steps 1 --batch-tokens 64 --learning-rate 0"
    model = f"--corpus {preset} --direction de-en --preset {preset} --name model-{preset}"
    workbench("finetune", *f"{model} {steps}".split())


def ours(preset: str, beam: int, precision: str) -> tuple[float, list[str]]:
    limit = "" if preset == "tiny" else f"--length-ratio 0 --length-margin {LENGTH}"
    search = f"--beam {beam} {f'--nbest {beam}' * (beam > 4)} {limit} --precision {precision}"
    command = f"translate --model model-{preset} {search} --force --input".split()
    Path("word.de").write_text("Hund\n", encoding="utf-8")
    # The first line waits for the tokeniser and the kernels to load, and once for them to compile.
    trials = (workbench(*command, "word.de", "--length-margin", 1) for _ in range(2 - ON_GPU))
    loading = min(1 / trial["results"]["lines_per_second"] for trial in trials)
    run = workbench(*command, "raw.de")
    lines = Path(run["folder"], "translations.txt").read_text(encoding="utf-8").splitlines()
    return len(lines) / (len(lines) / run["results"]["lines_per_second"] - loading), lines


def with_fairseq(preset: str, beam: int, pieces: list[list[str]], beams: int) -> float:
    model = exported(f"model-{preset}")
    Path("pieces.de-en.de").write_text("".join(f"{' '.join(row)}\n" for row in pieces), "utf-8")
    for language in ("de", "en"):
        Path(f"dict.{language}.txt").write_bytes((model / f"dict.{language}.txt").read_bytes())
    limit = "--max-len-a 2 --max-len-b 8" if preset == "tiny" else f"--max-len-b {LENGTH}"
    options = (
        f". --gen-subset pieces --dataset-impl raw -s de -t en --path {model}/model.pt --quiet "
        f"--beam {beam} --nbest {beam if beam > 4 else 1} {limit} --batch-size {beams // beam} "
        f"--required-batch-size-multiple 1 --num-workers 0 {'--fp16' if ON_GPU else '--cpu'}"
    )
    log = fairseq("generate", *options.split()).communicate()[0]
    found = re.search(r"Translated ([\d,]+) sentences .*\(([\d.]+) sentences/s", log)
    if not found or int(found[1].replace(",", "")) != len(pieces):
        sys.exit(log[-2000:])
    return float(found[2])


def with_ctranslate2(preset: str, beam: int, pieces: list[list[str]], beams: int) -> float:
    if not find_spec("ctranslate2"):
        return math.nan
    import ctranslate2

    model = exported(f"model-{preset}")
    if not (model / "ct2").exists():
        converter = [WORKBENCH.with_name("python"), "-m", "ctranslate2.converters.fairseq"]
        options = f"--model_path {model}/model.pt --data_dir {model} --output_dir {model}/ct2"
        subprocess.run([*converter, *options.split()], check=True, capture_output=True)
    translator = ctranslate2.Translator(
        str(model / "ct2"),
        device="cuda" if ON_GPU else "cpu",
        compute_type="float16" if ON_GPU else "float32",
        intra_threads=cores(),
    )
    limits = {"min_decoding_length": LENGTH, "max_decoding_length": LENGTH + 1}
    started = time.perf_counter()
    translator.translate_batch(
        pieces,
        beam_size=beam,
        num_hypotheses=beam if beam > 4 else 1,
        max_batch_size=beams // beam,
        **({"max_decoding_length": 80} if preset == "tiny" else limits),
    )
    return len(pieces) / (time.perf_counter() - started)


def measure(preset: str, beam: int) -> None:
    text = read_lines(DATA / "multi30k" / ("mono.de.gz" if ON_GPU else "test.de"))
    lines = list(islice(text, GPU_LINES[beam] if ON_GPU else LINES[preset, beam]))
    Path("raw.de").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    corpus = Corpus(workbench("show", preset)["folder"])
    pieces = [
        [corpus.subwords[number] for number in corpus.encode_words(words).values]
        for words in corpus.tokenize(lines, "de")
    ]
    (exact, expected), (half, found) = (ours(preset, beam, p) for p in ("fp32", "half"))
    peer, mark = (
        max(decoder(preset, beam, pieces, beams) for beams in BEAMS_A_BATCH)
        for decoder in (with_fairseq, with_ctranslate2)
    )
    same = sum(a == b for a, b in zip(expected, found, strict=True))
    print(
        f"{preset}, beam {beam}, sentences/s: fairseq {peer:.2f}; CTranslate2 {mark:.2f}; "
        f"ours {exact:.2f} ({exact / peer:.2f}×); in half precision {half:.2f} "
        f"({half / peer:.2f}×), with {same} of {len(lines)} lines the same",
        flush=True,
    )


if __name__ == "__main__":
    with workspace():
        for name in sys.argv[1:] or MERGES:
            make_model(name)
            for size in (4, 100):
                measure(name, size)
