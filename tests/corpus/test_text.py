"""Normalising, tokenising, spacing and transliterating."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench_mt.corpus.normalize import normalize
from workbench_mt.corpus.scripts import in_latin, second_spelling
from workbench_mt.corpus.spacing import Habits
from workbench_mt.corpus.tokenize import Tokenizer

SCHOOL = "مەكتەپ"


def tokenize(line, language):
    return Tokenizer(language).split_lines([line])[0]


@pytest.mark.parametrize(
    ("written", "clean"),
    [
        ("\ufee3\ufeea\ufedb\ufe98\ufeea\ufb56", SCHOOL),
        ("\ufe8b\ufbd8\ufeb3\ufe98\ufe8e\ufeaf", "ئۇستاز"),
        ("\ufbab\ufeea\ufead", "ھەر"),
        ("\ufeeb\ufeea\ufead", "ھەر"),
        ("\ufe91\ufeea\ufead\ufee9", "بەرە"),
        ("\ufe91\ufbe9\ufeae", "بىر"),
        ("مەكـــتەپ", SCHOOL),
        ("\u200fمەك\u200cتە\u200dپ\u200e\u202c", SCHOOL),
        ("ا\ufdf2", "الله"),
        ("\ufdf2", "الله"),
    ],
)
def test_uyghur_as_the_web_has_it_is_one_clean_word(written, clean):
    assert tokenize(written, "ug") == [clean]


def test_the_four_uyghur_letters_that_look_like_others_stay_apart():
    letters = "\u06d5 \u06be \u0649 \u064a"
    assert normalize(letters, "ug") == letters


@pytest.mark.parametrize("language", ["zh", "zh_Hant", "zho_Hans"])
def test_chinese_folds_digits_and_letters_but_keeps_its_punctuation(language):
    assert (
        normalize("ＧＤＰ（１９９８）增长７．８％，好！", language) == "GDP（1998）增长7.8%，好！"
    )


def test_other_languages_keep_joiners_and_compose_accents():
    assert normalize("می\u200cروم", "fa") == "می\u200cروم"
    assert tokenize(unicodedata.normalize("NFD", "Mäd\u00adchen"), "de") == ["Mädchen"]


@pytest.mark.parametrize(
    ("word", "language"), [("ẹ̀kọ́", "yo"), ("می\u200cروم", "fa"), ("ကျွန်တော်", "my")]
)
def test_a_word_is_not_split_at_an_accent_or_a_joiner(word, language):
    assert tokenize(f"({word})", language) == ["(", word, ")"]


def test_moses_rules_apply_by_language():
    assert tokenize("Mr. Li's 5,300 & more.", "en") == [
        "Mr.",
        "Li",
        "'s",
        "5,300",
        "&",
        "more",
        ".",
    ]
    assert tokenize("«سالام»، دېدى.", "ug") == ["«", "سالام", "»", "،", "دېدى", "."]


@pytest.mark.parametrize("language", ["ug", "zh", "en"])
@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.text(max_size=4) | st.sampled_from(["...", "DOTMULTI", "'", ",", "中国", "ا", "\ufdf2"])
    ).map("".join)
)
def test_tokenising_changes_nothing_but_spaces(language, line):
    words = tokenize(line, language)
    assert all(words)
    assert "".join(words) == normalize(line, language).replace(" ", "")


@pytest.mark.parametrize(
    ("line", "language"),
    [
        ("他说：“我有3本书（都是新的）。”", "zh"),
        ("打开Web server设置", "zh"),
        ("ئۇ: «كېلەمسىز؟» دېدى، (تۈنۈگۈن).", "ug"),
        ('She said "it\'s fine", then left (twice)!', "en"),
    ],
)
def test_spacing_without_training_follows_common_typography(line, language):
    assert Habits().join(tokenize(line, language)) == line


def habits_of(lines, language):
    return Habits.learn([(line, tokenize(line, language)) for line in lines], language)


def test_spacing_follows_the_training_text():
    assert habits_of(["Vraiment ?"], "fr").join(["Pourquoi", "?"]) == "Pourquoi ?"
    assert habits_of(["打开 PDF 文件"], "zh").join(["保存", "XML", "文档"]) == "保存 XML 文档"
    assert Habits().join([]) == ""


@pytest.mark.parametrize("spelling", ["ا\ufdf2", "\ufdf2", "الله"])
def test_the_ligature_comes_back_as_the_training_text_has_it(spelling):
    assert habits_of([f"{spelling} بىر"], "ug").join(["الله", "نى"]) == f"{spelling} نى"


@pytest.mark.parametrize(
    ("word", "latin"),
    [
        (SCHOOL, "mektep"),
        ("بۈگۈن", "bügün"),
        ("ئۇيغۇر", "uyghur"),
        ("مۇئەللىم", "mu'ellim"),
        ("باشلانغۇچ", "bashlan'ghuch"),
        ("ئىسھاق", "is'haq"),
        ("؟", "?"),
        ("学校", None),
        ("PDF", None),
        ("صباح", None),
    ],
)
def test_second_spelling(word, latin):
    assert second_spelling(word) == latin


def test_a_whole_sentence_in_latin():
    assert in_latin("ئۇ ئۆيدە PDF ئوقۇدى") == "u öyde PDF oqudi"
