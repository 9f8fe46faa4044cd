import pytest

from direct import run_stage
from small_corpus import prepare_pairs, sentences
from workbench.errors import WorkbenchError
from workbench_mt.corpus.stages import SUBSET
from workbench_mt.corpus.store import Corpus


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    train = [(f"Haus {n}", f"house {n}") for n in range(100)]
    mono = [f"Baum {n}" for n in range(60)], [f"tree {n}" for n in range(40)]
    return prepare_pairs(tmp_path_factory.mktemp("whole"), train, mono=mono)


def test_subsets_are_nested_paired_and_keep_the_vocabulary_and_held_out_text(whole, tmp_path):
    larger = original = Corpus(whole.folder)
    for share in (1.0, 0.5, 0.1):
        run = run_stage(SUBSET, tmp_path / str(share), corpus=whole, parallel=share, mono=share / 2)
        part = Corpus(run.folder)
        assert run.run.results["train_pairs"] == 100 * share
        assert run.run.results["mono_sentences"] == {"de": 30 * share, "en": 20 * share}
        german, english = (sentences(part, "train", name) for name in part.languages)
        assert [line.replace("Haus", "house") for line in german] == english
        for text in (("train", "de"), ("mono", "de"), ("mono", "en")):
            assert set(sentences(part, *text)) <= set(sentences(larger, *text))
        assert part.subwords == original.subwords
        assert part.raw("test", "en") == original.raw("test", "en")
        assert sentences(part, "valid", "de") == sentences(original, "valid", "de")
        larger = part


@pytest.mark.parametrize("share", [0.0, 0.001])
def test_a_subset_needs_a_pair(whole, tmp_path, share):
    with pytest.raises(WorkbenchError, match="raise"):
        run_stage(SUBSET, tmp_path, corpus=whole, parallel=share)
