"""The quick tokenisers give what sacremoses and jieba give."""

import os
import random
import subprocess
import sys

import pytest
from sacremoses import MosesTokenizer

from workbench.errors import DataError
from workbench_mt.corpus import jieba_data
from workbench_mt.corpus.lines import read_lines
from workbench_mt.corpus.normalize import normalize
from workbench_mt.corpus.numbering import Numbered, Vocabulary
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.corpus.tokenize import Tokenizer

MOSES_PIECES = [*"    ..,,''", *'-"`(5sAé中ە،', "Mr", "No", "U.S", "12"]
JIEBA_PIECES = [
    *"+#&._%- ，的了在常一丂鿕鿖㐀😀aT19",
    "中国",
    "卡拉OK",
    "C++",
    "T恤",
    "3.5",
    "杭研",
]


def random_lines(pieces, count):
    rng = random.Random(0)
    return ["".join(rng.choices(pieces, k=rng.randrange(14))) for _ in range(count)]


def by_jieba(jieba, lines):
    return [" ".join(jieba.cut(normalize(line, "zh"))).split() for line in lines]


@pytest.fixture(scope="module")
def jieba():
    return jieba_data.original()


def test_words_are_numbered_as_they_first_appear():
    lines = random_lines([*"ab \t\u00a0中😀"], 500)
    words = Vocabulary()
    text = Ragged.join([words.number_words(f"{line}\n") for line in lines])
    numbered = Numbered(words.words(), text)
    assert numbered.sentences() == [line.split() for line in lines]
    assert numbered.words == list(dict.fromkeys(" ".join(lines).split()))


@pytest.mark.parametrize("language", ["en", "fr", "ug"])
def test_moses_by_chunks_is_moses_by_lines(language):
    lines, moses = random_lines(MOSES_PIECES, 4000), MosesTokenizer(language)
    expected = [moses.tokenize(line, escape=False) for line in lines]
    assert Tokenizer(language).split_lines(lines) == expected


def test_any_chinese_is_segmented_as_jieba_does(jieba):
    lines = random_lines(JIEBA_PIECES, 5000)
    assert Tokenizer("zh").split_lines(lines) == by_jieba(jieba, lines)


def test_real_chinese_is_segmented_as_jieba_does(jieba, shared_data):
    names = ("valid.zh", "flores.zh")
    lines = [line for name in names for line in read_lines(shared_data / "ug-zh" / name)]
    assert Tokenizer("zh").split_lines(lines) == by_jieba(jieba, lines)


def test_a_user_dictionary_acts_as_in_jieba(tmp_path, monkeypatch):
    monkeypatch.setattr(jieba_data.finalseg, "Force_Split_Words", set())
    path = tmp_path / "words.txt"
    path.write_text("的了\n在常 3 n\n一a1 nz\n中国 0\n杭研 0\nT恤 1\n", "utf-8")
    jieba, lines = jieba_data.original(), random_lines(JIEBA_PIECES, 3000)
    with path.open("rb") as file:
        jieba.load_userdict(file)
    words = tuple(jieba_data.read_user_dictionary(path, "utf-8").words)
    found = Tokenizer("zh", user_words=words).split_lines(lines)
    assert found == by_jieba(jieba, lines) != Tokenizer("zh").split_lines(lines)


def test_a_dictionary_of_no_usable_word_is_refused(tmp_path):
    (tmp_path / "words.csv").write_text("云计算,5\n", "utf-8")
    with pytest.raises(DataError, match="no word that jieba can use"):
        jieba_data.read_user_dictionary(tmp_path / "words.csv", "utf-8")


def test_jieba_leaves_nothing_in_the_shared_temporary_folder(tmp_path):
    code = "from workbench_mt.corpus.tokenize import Tokenizer\n"
    code += "print(Tokenizer('zh').split_lines(['买T恤']))"
    done = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", code],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        capture_output=True,
        encoding="utf-8",
    )
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == ("[['买', 'T恤']]\n", "", [])
