"""Time and memory as the text grows, and one filtering pass over count files.

It needs 15 GB in the temporary folder.
"""

import resource
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from xopen import xopen

from _news import DATA
from _timing import seconds

_TYPES, _BATCH = 1_000_000, 1_000_000


def spellings(ending: str) -> np.ndarray:
    """A word for each rank, padded to 8 bytes."""
    return np.array([f"w{rank:x}{ending}" for rank in range(_TYPES)], "S8")


def zipf(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    return np.exp(rng.random((rows, columns), np.float32) * np.log(_TYPES - 9)).astype(np.int32)


def write_rows(path: Path, words: int, length: int, ending: str) -> None:
    """Independent words by Zipf's law, which make more distinct n-grams than real text does."""
    rng, inner, last = np.random.default_rng(1), spellings(" "), spellings("")
    with xopen(path, "wb") as file:
        for _ in range(words // _BATCH):
            ranks = zipf(rng, _BATCH // length, length)
            ends = np.full((len(ranks), 1), ending, "S8")
            rows = np.hstack([inner[ranks[:, :-1]], last[ranks[:, -1:]], ends])
            file.write(rows.tobytes().translate(None, b"\0"))


def peak_megabytes() -> float:
    """Of the largest command so far."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024


def main(folder: Path) -> None:
    (folder / "word").write_text("word\n")
    (folder / "unigram").write_text("w1\t1\n")
    lists = str(DATA / "nbest" / "moses-europarl" / "test.100best.gz")
    filtering = "lm", "--lowercase", "--only", lists, "--counts", "unigram"
    seconds(folder, "lm", "--text", "word")  # compiles
    seconds(folder, *filtering)

    write_rows(folder / "5gm.gz", 100_000_000, 5, "\t1234\n")
    taken = seconds(folder, *filtering, "5gm.gz")
    print(f"filtering 20M gzipped 5-grams: {taken:.1f} s, peak {peak_megabytes():,.0f} MiB")

    rates = []
    for words, repeats in ((8_000_000, 3), (200_000_000, 1)):
        write_rows(folder / "text", words, 25, "\n")
        taken = seconds(
            folder, "lm", "--text", "text", "--memory", "2G", "--force", repeats=repeats
        )
        size = max(path.stat().st_size for path in folder.glob("runs/*/model.ngrams"))
        rates.append(taken / words)
        print(
            f"{words:,} words: {taken:.1f} s, {rates[-1] * 1e9:.0f} ns a word "
            f"({rates[-1] / rates[0]:.2f}x), peak {peak_megabytes():,.0f} MiB, "
            f"model {size / 1e9:.2f} GB"
        )


if __name__ == "__main__":
    with TemporaryDirectory() as made:
        main(Path(made))
