"""The declarations of `prepare` and `subset`."""

import re
from dataclasses import dataclass, replace
from itertools import chain

from workbench.errors import ConfigError
from workbench.settings import Source, setting, source
from workbench.stage import Stage
from workbench_mt.corpus.inputs import (
    Column,
    Format,
    Pair,
    count_pairs,
    count_sentences,
    find_pairs,
    in_pairs,
    languages_of,
    refuse_copies,
)
from workbench_mt.corpus.lines import check_encoding, count_lines
from workbench_mt.corpus.normalize import base_language

_LANGUAGE = re.compile(r"[a-z]{2,3}(_[A-Za-z0-9]{1,8})?")
_UNSPACED = {"ja", "km", "lo", "my", "th"}
_MAX_RATIO = 9.0


@dataclass(frozen=True, kw_only=True)
class PrepareSettings:
    languages: tuple[str, str] = setting(
        help="The two language codes, such as ug zh. Files are given in this order.",
        metavar="LANGUAGE",
    )
    train: tuple[Source, ...] = source(
        help="Parallel training text: a file for each language with a sentence a line, or one "
        "file with a tab or ||| between the two; or several of either.",
        files=True,
    )
    valid: tuple[Source, ...] = source(
        (), help="Parallel validation text. By default it is split off from train.", files=True
    )
    test: tuple[Source, ...] = source(
        (), help="Parallel test text. By default it is split off from train.", files=True
    )
    mono: tuple[Source, ...] = source(
        (), help="Monolingual text: any number of files for each language.", files=True
    )
    mono_languages: tuple[str, ...] = setting(
        (),
        help="The language of each monolingual file. By default names such as news.ug.gz say it, "
        "or else the two languages take turns.",
        metavar="LANGUAGE",
    )
    format: Format = setting(
        "auto",
        help="aligned: each parallel file holds one language. table: each holds both. "
        "auto judges by name and content, and stops if in doubt.",
    )
    columns: tuple[int, int] | None = setting(
        None, help="The columns of a table that hold the two languages, from 1.", minimum=1
    )
    tokenized: bool = setting(
        False, help="The text has spaces between its words already; translations keep them too."
    )
    jieba_dictionary: Source | None = source(
        None,
        help="More Chinese words, in jieba's format: on each line a word, and optionally its "
        "frequency and a tag.",
        files=True,
    )
    held_out: int | None = setting(
        None,
        help="Pairs to split off for validation or test text that is not given. "
        "By default 1,000 each, or a twentieth of the pairs if that is fewer.",
        minimum=1,
    )
    seed: int = setting(1, help="Chooses the pairs that are split off.", minimum=0, maximum=2**32)
    merges: int = setting(
        8000,
        help="Joint BPE merges. About 8,000 suit tens of thousands of pairs; the paper has 50,000.",
        minimum=0,
        maximum=500_000,
    )
    min_character_count: int = setting(
        8,
        help="Beyond the 1,000 commonest, a character seen fewer times than this is spelt in bytes "
        "and takes no place in the vocabulary.",
        minimum=1,
    )
    max_length: int = setting(
        128,
        help="Drop training and monolingual sentences with more subwords than this.",
        minimum=1,
        maximum=1000,
    )
    max_ratio: float | None = setting(
        None,
        help="Drop a pair when one side has over this many times the words of the other. By "
        "default 9, or no limit if raw text is in a language without spaces other than Chinese.",
        minimum=1,
    )
    max_unknown: tuple[float, float] | None = setting(
        None,
        help="The coverage filter, by language: drop a monolingual sentence when over this share "
        "of its words is missing from the parallel text. The paper has 0.1 for ug, 0.06 for zh.",
        minimum=0,
        maximum=1,
    )
    encoding: str = setting(
        "utf-8", help="The files' text encoding, such as gb18030 or utf-16.", metavar="NAME"
    )
    synthetic: bool = setting(
        False, help="Label the corpus, and every result that descends from it, as generated text."
    )
    check_sides: bool = setting(
        True, help="Refuse files that seem to hold the other language.", affects_result=False
    )

    def pairs(self, part: str) -> list[Pair]:
        """The parallel files of `train`, `valid` or `test`."""
        files = getattr(self, part)
        return find_pairs(files, self.languages, self.encoding, self.format, self.columns)

    def monolingual(self) -> list[tuple[Column, str]]:
        """Each monolingual file, with its language."""
        columns = (Column(file, self.encoding) for file in self.mono)
        return list(zip(columns, self.mono_languages, strict=True))


@dataclass(frozen=True, kw_only=True)
class SubsetSettings:
    corpus: Source = source(help="The corpus to take a part of.", runs=("corpus",))
    parallel: float = setting(
        1.0, help="Share of the training pairs to keep.", minimum=0, maximum=1
    )
    mono: float = setting(
        1.0, help="Share of each language's monolingual text to keep.", minimum=0, maximum=1
    )
    seed: int = setting(
        1,
        help="Chooses the sentences. Under one seed, a larger share includes a smaller one.",
        minimum=0,
        maximum=2**32,
    )
    languages: tuple[str, str] | None = setting(
        None, help="The two language codes. By default the corpus's.", metavar="LANGUAGE"
    )


def _resolve_subset(settings: SubsetSettings) -> SubsetSettings:
    assert settings.corpus.run
    first, second = settings.corpus.run.settings["languages"]
    if settings.languages not in (None, (first, second)):
        raise ConfigError(f"the corpus has {first} and {second}; leave out languages.")
    if not settings.parallel:
        raise ConfigError("parallel is 0, and a corpus needs training pairs; raise it.")
    return replace(settings, languages=(first, second))


def _resolve(settings: PrepareSettings) -> PrepareSettings:
    for language in settings.languages:
        if not _LANGUAGE.fullmatch(language):
            raise ConfigError(
                f"'{language}' is not a language code; "
                "use two or three small letters, as in ug, zh or zh_Hant."
            )
    if len(set(settings.languages)) == 1:
        raise ConfigError(
            f"both languages are '{settings.languages[0]}'; give two different codes."
        )
    if settings.columns and len(set(settings.columns)) == 1:
        raise ConfigError(f"both columns are {settings.columns[0]}; give two different ones.")
    has_chinese = "zh" in map(base_language, settings.languages)
    if settings.jieba_dictionary and (settings.tokenized or not has_chinese):
        raise ConfigError("jieba_dictionary has no effect without raw Chinese text; leave it out.")
    if settings.held_out and settings.valid and settings.test:
        raise ConfigError("held_out has no effect when valid and test are given; leave it out.")
    mono_languages = settings.mono_languages or languages_of(settings.mono, settings.languages)
    if len(mono_languages) != len(settings.mono) or set(mono_languages) - set(settings.languages):
        raise ConfigError(
            f"mono_languages does not fit the {len(settings.mono)} monolingual files; "
            f"give {' or '.join(settings.languages)} for each."
        )
    has_words = settings.tokenized or _UNSPACED.isdisjoint(map(base_language, settings.languages))
    return replace(
        settings,
        max_ratio=settings.max_ratio or (_MAX_RATIO if has_words else None),
        train=in_pairs(settings.train, settings.languages),
        valid=in_pairs(settings.valid, settings.languages),
        test=in_pairs(settings.test, settings.languages),
        mono_languages=mono_languages,
        encoding=check_encoding(settings.encoding),
    )


def _check(settings: PrepareSettings) -> None:
    from workbench_mt.corpus.sides import check_sides

    for files in (settings.train, settings.valid, settings.test, settings.mono):
        refuse_copies(files)
    parts = [pairs for pairs in map(settings.pairs, ("train", "valid", "test")) if pairs]
    if settings.check_sides:
        check_sides(list(chain(*parts)), settings.monolingual(), settings.languages)
    for pairs in parts:
        count_pairs(pairs)
    for column, _ in settings.monolingual():
        count_sentences(column)
    if settings.jieba_dictionary:
        count_lines(settings.jieba_dictionary.path, settings.encoding)


PREPARE = Stage(
    name="prepare",
    help="Normalise, tokenise and filter raw text, and learn joint subwords.",
    settings=PrepareSettings,
    makes="corpus",
    run="workbench_mt.corpus.prepare:run",
    resolve=_resolve,
    check=_check,
)

SUBSET = Stage(
    name="subset",
    help="Keep a share of a corpus's training text, with the same vocabulary and held-out text.",
    settings=SubsetSettings,
    makes="corpus",
    run="workbench_mt.corpus.subset:run",
    resolve=_resolve_subset,
)

STAGES: tuple[Stage, ...] = (PREPARE, SUBSET)
