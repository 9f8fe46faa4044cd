"""The declarations of `align` and `lexicon`."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from workbench.errors import ConfigError
from workbench.settings import Source, setting
from workbench.settings import source as declare_input
from workbench.stage import Stage
from workbench_mt.corpus.inputs import Column, Pair, count_pairs, table_pair
from workbench_mt.corpus.lines import check_encoding

Aligner = Literal["ibm2", "hmm"]

_ALIGNER_HELP = "ibm2 is fast_align's model, as in the paper; hmm makes far fewer errors."
_RULE_DEFAULTS: dict[str, dict[str, Any]] = {
    "paper": {"min_count": 3, "max_translations": 3},
    "weighted": {"min_count": 2, "min_share": 0.2},
}


@dataclass(frozen=True, kw_only=True)
class AlignSettings:
    source: Source = declare_input(
        help="Tokenised text, a sentence a line; or both sides, with ||| or a tab between them.",
        files=True,
    )
    target: Source | None = declare_input(None, help="Its tokenised translation.", files=True)
    model: Aligner = setting("hmm", help=_ALIGNER_HELP)
    encoding: str = setting("utf-8", help="The files' text encoding.", metavar="NAME")

    def pair(self) -> Pair:
        if self.target:
            return Column(self.source, self.encoding), Column(self.target, self.encoding)
        return table_pair(self.source, self.encoding, ("source", "target"), None)


@dataclass(frozen=True, kw_only=True)
class LexiconSettings:
    corpus: Source = declare_input(
        help="The corpus whose training pairs are aligned.", runs=("corpus",)
    )
    aligner: Aligner = setting("hmm", help=_ALIGNER_HELP)
    rule: Literal["paper", "weighted"] = setting(
        "weighted",
        help="paper drops words with many translations and draws uniformly; "
        "weighted keeps a translation by its share of the word's links and draws in proportion.",
    )
    min_count: int | None = setting(
        None,
        help="Drop pairs linked fewer times than this. By default 3 for paper and 2 for weighted.",
        minimum=1,
    )
    max_translations: int | None = setting(
        None, help="For paper: drop words with more translations than this (3).", minimum=1
    )
    min_share: float | None = setting(
        None,
        help="For weighted: drop translations with less than this share of a word's links (0.2).",
        minimum=0,
        maximum=1,
    )
    dictionary: Source | None = declare_input(
        None,
        help="Your own word pairs, in the corpus's order of languages, with a tab or a space "
        "between the two.",
        files=True,
    )
    dictionary_mode: Literal["extend", "replace"] = setting(
        "extend", help="Add the dictionary to what the rule keeps, or use it alone."
    )
    encoding: str = setting("utf-8", help="The dictionary's text encoding.", metavar="NAME")
    max_pairs: int | None = setting(
        None, help="Keep only this many pairs, those linked most often.", minimum=1
    )
    withhold: float | None = setting(
        None,
        help="Keep this share of the pairs out of substitution, in withheld.tsv, for the probe.",
        minimum=0,
        maximum=0.9,
    )
    shuffle: bool | None = setting(
        None, help="A control: give each word the translations of another word about as common."
    )
    seed: int | None = setting(
        None, help="For withhold and shuffle: seed of the draws (1).", minimum=0, maximum=2**32
    )


def _resolve_align(settings: AlignSettings) -> AlignSettings:
    return replace(settings, encoding=check_encoding(settings.encoding))


def _check_align(settings: AlignSettings) -> None:
    count_pairs([settings.pair()])


def _resolve_lexicon(settings: LexiconSettings) -> LexiconSettings:
    if settings.dictionary_mode == "replace" and not settings.dictionary:
        raise ConfigError("dictionary_mode is replace, but there is no dictionary; give one.")
    defaults = _RULE_DEFAULTS[settings.rule]
    for name in ("max_translations", "min_share"):
        if name not in defaults and getattr(settings, name) is not None:
            raise ConfigError(
                f"{name} has no effect under the rule '{settings.rule}'; "
                "leave it out or choose the other rule."
            )
    missing = {name: value for name, value in defaults.items() if getattr(settings, name) is None}
    seed = 1 if settings.seed is None else settings.seed
    return replace(
        settings,
        encoding=check_encoding(settings.encoding),
        withhold=settings.withhold or None,
        shuffle=settings.shuffle or None,
        seed=seed if settings.withhold or settings.shuffle else None,
        **missing,
    )


def _check_lexicon(settings: LexiconSettings) -> None:
    if settings.dictionary and settings.corpus.run:
        from workbench_mt.lexicon.store import read_lexicon

        languages = settings.corpus.run.settings["languages"]
        read_lexicon(settings.dictionary.path, languages, settings.encoding)


ALIGN = Stage(
    name="align",
    help="Link the words of tokenised parallel text.",
    settings=AlignSettings,
    makes="alignment",
    run="workbench_mt.lexicon.align:run",
    resolve=_resolve_align,
    check=_check_align,
)

LEXICON = Stage(
    name="lexicon",
    help="Draw a bilingual lexicon from a corpus's word alignments.",
    settings=LexiconSettings,
    makes="lexicon",
    run="workbench_mt.lexicon.extract:run",
    resolve=_resolve_lexicon,
    check=_check_lexicon,
)

STAGES: tuple[Stage, ...] = (ALIGN, LEXICON)
