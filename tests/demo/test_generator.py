import subprocess
import sys
from collections import Counter

import pytest

from workbench.files import content_hash
from workbench_mt.corpus.lines import read_lines
from workbench_mt.corpus.scripts import in_latin
from workbench_mt.demo import uyghur
from workbench_mt.demo.generator import LANGUAGES, MONOLINGUAL, PARALLEL, write_corpus


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo")
    write_corpus(path, 1)
    return path


def test_a_seed_gives_the_same_bytes_in_any_process_with_no_heavy_import(tmp_path, folder):
    code = (
        "import pathlib, sys; from workbench_mt.demo.generator import write_corpus;"
        "write_corpus(pathlib.Path(sys.argv[1]), 1); assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "again"], check=True)
    write_corpus(tmp_path / "other", 2)
    assert content_hash(folder) == content_hash(tmp_path / "again")
    assert content_hash(folder) != content_hash(tmp_path / "other")


@pytest.mark.parametrize("language", LANGUAGES)
def test_parts_have_their_sizes_and_share_no_sentence(folder, language):
    sizes = {**PARALLEL, "mono": MONOLINGUAL}
    parts = {part: list(read_lines(folder / f"{part}.{language}")) for part in sizes}
    assert {part: len(lines) for part, lines in parts.items()} == sizes
    assert len(set().union(*parts.values())) == sum(sizes.values())


def test_many_test_words_are_rare_in_the_pairs_but_common_in_monolingual_text(folder):
    train, test, mono = (
        Counter((folder / f"{part}.ug").read_text("utf-8").split())
        for part in ("train", "test", "mono")
    )
    assert sum(train[word] <= 2 and mono[word] >= 10 for word in test) > 0.15 * len(test)


def test_suffixes_follow_harmony_voicing_and_raising():
    forms = {
        "mektepke": uyghur.decline("مەكتەپ", "dative"),
        "bazargha": uyghur.decline("بازار", "dative"),
        "öyde": uyghur.decline("ئۆي", "locative"),
        "sinipta": uyghur.decline("سىنىپ", "locative"),
        "almini": uyghur.decline("ئالما", "accusative"),
        "balilar": uyghur.plural("بالا"),
        "oqudum": uyghur.past("ئوقۇ", "I"),
        "kördüm": uyghur.past("كۆر", "I"),
        "ichtuq": uyghur.past("ئىچ", "we"),
        "yeymen": uyghur.future("يەي", "I"),
    }
    assert [in_latin(form) for form in forms.values()] == list(forms)
