"""BLEU of each corpus's references after a trip to subwords and back, with default settings."""

import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench_mt.corpus.stages import PREPARE
from workbench_mt.corpus.store import Corpus
from workbench_mt.evaluate.bleu import corpus_bleu

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared" / "data"
sys.path.insert(0, str(ROOT / "tests"))

from direct import run_stage  # noqa: E402
from small_corpus import round_trip  # noqa: E402

CORPORA = [
    (("ug", "zh"), "ug-zh/train.{}.gz", "ug-zh/test.{}"),
    (("ug", "zh"), "ug-zh/train.{}.gz", "ug-zh/flores.{}"),
    (("de", "en"), "multi30k/train.{}.gz", "multi30k/test.{}"),
    (("de", "en"), "europarl/train.{}.gz", "europarl/test.{}"),
    (("en", "fr"), "hansards/train.{}.xz", 1000),
    (("ro", "en"), "romanian/text.{}", 60),
]


def main() -> None:
    for languages, train, test in CORPORA:
        given = {"train": [DATA / train.format(language) for language in languages]}
        if isinstance(test, int):
            given["held_out"] = test
        else:
            given["test"] = [DATA / test.format(language) for language in languages]
        with TemporaryDirectory() as folder:
            with redirect_stdout(StringIO()):
                run = run_stage(PREPARE, Path(folder), languages=languages, **given)
            corpus = Corpus(run.folder)
            for language in languages:
                back, references = (
                    round_trip(corpus, "test", language),
                    corpus.raw("test", language),
                )
                print(f"{train} {test} {language}: {corpus_bleu(back, [references], language):.2f}")
            for warning in run.run.results.get("warnings", ()):
                print(f"  {warning}")


if __name__ == "__main__":
    main()
