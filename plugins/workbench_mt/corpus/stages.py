"""The `prepare` stage's declaration."""

import re
from dataclasses import dataclass, replace

from workbench.errors import ConfigError, DataError
from workbench.settings import Source, setting, source
from workbench.stage import Stage
from workbench_mt.corpus.lines import check_encoding, check_parallel, count_lines

_LANGUAGE = re.compile(r"[a-z]{2,3}(_[A-Za-z0-9]{1,8})?")


@dataclass(frozen=True, kw_only=True)
class PrepareSettings:
    languages: tuple[str, str] = setting(
        help="The two language codes, such as ug zh. Files are given in this order.",
        metavar="LANGUAGE",
    )
    train: tuple[Source, Source] = source(
        help="Parallel training text: a file for each language, a sentence a line.", files=True
    )
    valid: tuple[Source, Source] = source(help="Parallel validation text.", files=True)
    test: tuple[Source, Source] = source(help="Parallel test text.", files=True)
    mono: tuple[Source, Source] | None = source(
        None, help="Monolingual text: a file for each language, which may be empty.", files=True
    )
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
    max_ratio: float = setting(
        9.0,
        help="Drop a pair when one side has over this many times the words of the other.",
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
    return replace(settings, encoding=check_encoding(settings.encoding))


def _check(settings: PrepareSettings) -> None:
    for first, second in (settings.train, settings.valid, settings.test):
        if not check_parallel(first.path, second.path, encoding=settings.encoding):
            raise DataError(f"{first.path} and {second.path} are empty; give files with sentences.")
    for file in settings.mono or ():
        count_lines(file.path, settings.encoding)


PREPARE = Stage(
    name="prepare",
    help="Normalise, tokenise and filter raw text, and learn joint subwords.",
    settings=PrepareSettings,
    makes="corpus",
    run="workbench_mt.corpus.prepare:run",
    resolve=_resolve,
    check=_check,
)

STAGES: tuple[Stage, ...] = (PREPARE,)
