"""Tuning on 2,000 100-best lists and reranking 2,000 more, with as many features as Moses has."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from _news import made_up_lists, read_news
from _timing import seconds
from workbench_mt.corpus.lines import write_lines

FEATURES = "d: {} {} {} {} {} {} {} lm: {} {} tm: {} {} {} {} {} w: {}".replace("{}", "{:.6g}")


def write_lists(path: Path, references: list[str]) -> None:
    """Each feature is a noisy count of the wrong words, and the total is their mean."""
    rng, entries = np.random.default_rng(len(path.name)), []
    for number, (reference, texts) in enumerate(
        zip(references, made_up_lists(references), strict=True)
    ):
        right = set(reference.split())
        errors = np.array([len(right.symmetric_difference(text.split())) for text in texts])
        features = rng.normal(0, np.arange(4, 19), (len(texts), 15)) - errors[:, None]
        for at in np.argsort(-features.mean(1)):
            scores = f"{FEATURES.format(*features[at].tolist())} ||| {features[at].mean():.6g}"
            entries.append(f"{number} ||| {texts[at]}  ||| {scores}")
    write_lines(path, entries)
    write_lines(path.with_suffix(".ref"), references)


def main(folder: Path) -> None:
    news = read_news()
    write_lists(folder / "dev", news[:2000])
    write_lists(folder / "test", news[2000:4000])
    write_lines(folder / "news", news[4000:])
    seconds(folder, "lm", "--text", "news", "--name", "lm")
    tuning = "rerank --lm lm --nbest test --dev-nbest dev --dev-references dev.ref --force"
    judging = f"{tuning} --references test.ref"
    seconds(folder, *judging.split())  # compiles
    for name, command in (("tune and rerank", tuning), ("and report BLEU", judging)):
        print(f"{name}: {seconds(folder, *command.split(), repeats=3):.2f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as made:
        main(Path(made))
