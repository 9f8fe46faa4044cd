"""A person's own text files: their languages and their parts in a corpus, judged by their names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from workbench.errors import ConfigError, DataError
from workbench_mt.corpus.lines import first_lines
from workbench_mt.corpus.tables import HEADINGS, find_separator

MAX_FILES = 2000
PARALLEL = ("train", "valid", "test")

_PARTS = {
    "mono": r"mono(lingual)?",
    "test": r"(news|dev)?(test|tst|eval)(set|ing)?",
    "valid": r"(news)?(valid|validation|val|dev|development|tune|tuning)(set)?",
    "train": r"train(set|ing)?",
}
_CODE = re.compile(r"[a-z]{2,3}(_[A-Z][A-Za-z0-9]{1,7})?")
_NO_CODES = re.compile(
    "bak|bib|bin|bpe|cfg|csv|db|dev|doc|ids|idx|ini|jpg|js|log|md|npy|old|out|pdf|png|py|raw|rst"
    "|sgm|sh|spm|svg|tar|tex|tgz|tmp|tmx|tok|tst|tsv|txt|val|xls|xml|yml|zip"
)
_ENDINGS = re.compile(r"(\.(txt|tsv|tab))?(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
_LAST_WORD = re.compile(r"(.*?)[._-]?(?<![^._/-])([a-z]+(?:_[A-Z][A-Za-z0-9]+)?)")
_DIRECTION = re.compile(r"(?<![^._/-])([a-z]{2,3})-([a-z]{2,3})(?![^._/-])")
_SIDES = {name: side for names in HEADINGS for side, name in enumerate(names)}


@dataclass(frozen=True)
class File:
    name: str
    """Within the folder that was searched."""
    stem: str
    """The name less its language and endings. A translation has the same."""
    language: str | None = None
    """Or a word for one side, such as `src`. A table has none."""
    direction: tuple[str, ...] = ()
    """The languages in a table's heading, or in a name such as `corpus.en-fr.en`."""
    has_heading: bool = False

    @property
    def words(self) -> set[str]:
        return set(re.findall(r"[^\W_]+", self.stem.lower()))

    @property
    def part(self) -> str | None:
        """The part that the name gives. That of the file counts before that of its folder."""
        for name in reversed(self.stem.lower().split("/")):
            for part, words in _PARTS.items():
                if re.search(rf"(?<![a-z])({words})\d*(?![a-z\d])", name):
                    return part
        return None


@dataclass(frozen=True)
class Found:
    languages: tuple[str, ...]
    parts: dict[str, list[File]]
    """Each pair of files has its source first. A part with no file is missing."""
    unused: list[str]


def find_files(data: Path, languages: Sequence[str] | None) -> Found | None:
    """The corpus in a folder and its subfolders, or in one table. `None` if there is none."""
    folder = data if data.is_dir() else data.parent
    paths = chain(data.glob("*"), data.glob("*/*")) if data.is_dir() else [data]
    names = (str(path.relative_to(folder)) for path in paths if path.is_file())
    visible = (n for n in names if n.isprintable() and not re.search(r"^runs/|(^|/)\.", n))
    listed = sorted(islice(visible, MAX_FILES + 1))
    if len(listed) > MAX_FILES:
        raise DataError(f"{data} has over {MAX_FILES:,} files; name a smaller folder with --data.")
    files = [file for name in listed if (file := _recognise(folder, name, languages or ()))]
    stems: dict[str, dict[str | None, File]] = defaultdict(dict)
    for file in files:
        stems[file.stem].setdefault(file.language, file)
    languages = tuple(languages or _languages(list(stems.values())))
    parts = _assign(list(stems.values()), languages) if languages else {}
    if "train" not in parts:
        return None
    used = set(chain(*parts.values()))
    return Found(languages, parts, [file.name for file in files if file not in used])


def _are_codes(words: Sequence[str]) -> bool:
    return len(set(words)) == len(words) and all(
        _CODE.fullmatch(word) and not _NO_CODES.fullmatch(word) and word not in _SIDES
        for word in words
    )


def _is_direction(words: Sequence[str], languages: Sequence[str]) -> bool:
    """Three letters are too often a word, so such codes count only if they were asked for."""
    is_likely = all(len(word) == 2 or word in languages for word in words)
    return len(words) == 2 and is_likely and _are_codes(words)


def _recognise(folder: Path, name: str, languages: Sequence[str]) -> File | None:
    """`train.en`, `train_en.txt.gz` and `train.src` hold one language. A table holds both."""
    ending = _ENDINGS.search(name)
    assert ending
    bare, kind = name[: ending.start()], (ending[2] or "").lower()
    named = next((p for p in _DIRECTION.findall(bare)[::-1] if _is_direction(p, languages)), ())
    first: list[str] = []
    if kind:
        with suppress(DataError):  # `prepare` says what is wrong with it, if it is used
            first = first_lines(folder / name)
    separator = find_separator(first)
    if separator or kind in ("tsv", "tab"):
        cells = first[0].split(separator) if separator else []
        heading = tuple(cell.strip().strip('"').lower() for cell in cells)
        has_heading = _is_direction(heading, languages)
        return File(name, bare, None, heading if has_heading else named, has_heading)
    if last := _LAST_WORD.fullmatch(bare):
        stem, language = last.groups()
        if language in (*languages, *_SIDES) or _are_codes([language]):
            return File(name, stem, language, named)
    return None


def _languages(stems: Sequence[dict[str | None, File]]) -> Sequence[str]:
    """Those of the parallel files, in the order that a name gives or else in the alphabet's."""
    parallel = [files for files in stems if len(files) > 1] or [f for f in stems if None in f]
    named = [file.direction for files in parallel for file in files.values() if file.direction]
    codes = {code for files in parallel for code in files if code and code not in _SIDES}
    codes = codes or set(chain(*named))
    if parallel and len(codes) != 2:
        first = next(iter(parallel[0].values())).name
        raise ConfigError(
            f"the files are in {', '.join(sorted(codes))}; choose two, as in --languages de en."
            if codes
            else f"the languages of {first} are not clear; give them in the order of the text, "
            "as in --languages de en."
        )
    return next((pair for pair in named if set(pair) == codes), sorted(codes))


def _assign(
    stems: Sequence[dict[str | None, File]], languages: Sequence[str]
) -> dict[str, list[File]]:
    """Parallel text with no part in its name is for training, unless other text is named for it."""
    groups: dict[str | None, list[list[File]]] = defaultdict(list)
    tables: list[list[File]] = []
    for files in stems:
        by_side = {languages[_SIDES[key]]: file for key, file in files.items() if key in _SIDES}
        sides = [file for code in languages if (file := files.get(code) or by_side.get(code))]
        part = next(iter(files.values())).part
        if part == "mono" or (part is None and len(sides) == 1 == len(files)):
            groups["mono"] += [[file] for file in sides if file.language in languages]
        elif len(sides) == 2:
            groups[part].append(sides)
        elif None in files and set(files[None].direction) <= set(languages):
            (groups[part] if part else tables).append([files[None]])
    # Beside a pair of files, a table with no part in its name is likelier a dictionary.
    groups["train"] = groups["train"] or groups[None] or tables
    chosen = {part: _plainest(groups[part]) for part in (*PARALLEL, "mono")}
    return {part: files for part, files in chosen.items() if files}


def _plainest(groups: Sequence[list[File]]) -> list[File]:
    """Beside `train.en`, a file such as `train.bpe.en` is the same text in another form."""
    firsts = [(group[0].language, group[0].words) for group in groups]
    return [
        file
        for group, (language, words) in zip(groups, firsts, strict=True)
        if not any(code == language and plainer < words for code, plainer in firsts)
        for file in group
    ]
