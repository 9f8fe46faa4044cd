"""The one reader of users' text files.

A line ends at LF or CRLF. Every other run of white space becomes one space, lines are stripped,
and NUL and byte order marks are removed. Compression is recognised by xopen.
"""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from workbench.errors import ConfigError, DataError
from workbench.files import atomic_path

MAX_LINE = 100_000
"""Characters in a line. A longer one is a whole document, or a file with other line ends."""
SAMPLE_LINES = 500

_BLOCK_BYTES = 1 << 20
_OTHER_SPACES = [char for char in map(chr, range(0x3001)) if char.isspace() and char not in " \n"]
_SPACES = re.compile("  +")


def clean_line(line: str) -> str:
    """One line of text as the readers would give it."""
    return " ".join(_remove_marks(line).split())


def clean_tabbed_line(line: str) -> str:
    """A table's line: tabs stay, and the text between them is cleaned."""
    return "\t".join(map(clean_line, line.split("\t")))


def plain_spaces(text: str) -> str:
    """The text with a space for every white space character but LF."""
    for char in _OTHER_SPACES:
        if char in text:
            text = text.replace(char, " ")
    return text


def clean_text(text: str) -> str:
    """Whole lines, each ending in LF, stripped and with single spaces."""
    text = _SPACES.sub(" ", plain_spaces(text))
    return text.replace(" \n", "\n").replace("\n ", "\n").removeprefix(" ")


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """The cleaned lines of a file, without their line ends."""
    for text in read_texts(path, encoding):
        yield from text[:-1].split("\n")


def read_texts(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """The cleaned text as large strings of whole lines, each line ending in LF."""
    return map(clean_text, read_untidy(path, encoding))


def read_tabbed_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Like `read_lines` for a table, whose tabs stay."""
    for text in read_untidy(path, encoding):
        yield from map(clean_tabbed_line, text[:-1].split("\n"))


def first_lines(path: Path, encoding: str = "utf-8") -> list[str]:
    """Enough lines to judge a file by, with their white space untouched."""
    return next(read_untidy(path, encoding), "").split("\n", SAMPLE_LINES)[:-1]


def count_lines(path: Path, encoding: str = "utf-8") -> int:
    """The number of lines. The whole file is decoded, so a damaged one is refused here."""
    return sum(text.count("\n") for text in read_untidy(path, encoding))


def check_parallel(*paths: Path, encoding: str = "utf-8") -> int:
    """The number of lines that all the files share; `DataError` if they differ."""
    return require_equal_counts([(path, count_lines(path, encoding)) for path in paths])


def require_equal_counts(files: Sequence[tuple[Path, int]]) -> int:
    first, expected = files[0]
    for path, count in files:
        if count != expected:
            raise DataError(
                f"{first} has {expected:,} lines but {path} has {count:,}; "
                "realign them, so that each line matches the same line of the other."
            )
    return expected


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write UTF-8 with LF line ends. The file appears whole or not at all."""
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def check_encoding(encoding: str) -> str:
    """The standard name of a text encoding; `ConfigError` if there is no such encoding."""
    try:
        "\n".encode(encoding)
    except (LookupError, ValueError):
        raise ConfigError(
            f"there is no text encoding '{encoding}'; use a name such as utf-8, gb18030 or utf-16."
        ) from None
    return codecs.lookup(encoding).name


def _remove_marks(text: str) -> str:
    return text.replace("\0", "").replace("\ufeff", "")


def read_untidy(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Strings of whole lines, each line ending in LF, with their white space untouched."""
    decoder = codecs.getincrementaldecoder(check_encoding(encoding))()
    line, unfinished = 1, ""
    for data in _read_bytes(path):
        try:
            text = unfinished + _remove_marks(decoder.decode(data, final=not data))
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].decode(encoding, "replace").count("\n")
            raise DataError(
                f"{path}, line {line:,}, is not {encoding} text; save the file as UTF-8, "
                "or name its encoding (such as gb18030 or utf-16) in the encoding setting."
            ) from None
        _check_lengths(text, path, line)
        end = text.rfind("\n") + 1
        unfinished = text[end:]
        if end:
            line += text.count("\n")
            yield text[:end]
    if line == 1 and "\r" in unfinished.strip():
        raise DataError(f"{path} ends its lines with CR alone; save it with LF or CRLF line ends.")
    if unfinished:
        yield unfinished + "\n"


def _read_bytes(path: Path) -> Iterator[bytes]:
    """The decompressed content in blocks, and then an empty one."""
    from xopen import xopen

    try:
        with xopen(path, "rb", threads=0) as file:
            while data := file.read(_BLOCK_BYTES):
                yield data
    except Exception as error:
        # Each of xopen's optional decompressors has an error class of its own.
        cause = getattr(error, "strerror", None) or error
        raise DataError(
            f"{path} cannot be read ({cause}); check the path, and that the file is complete."
        ) from None
    yield b""


def _check_lengths(text: str, path: Path, first_line: int) -> None:
    start = 0
    while start + MAX_LINE < len(text):
        end = text.rfind("\n", start, start + MAX_LINE + 1)
        if end < 0:
            line = first_line + text.count("\n", 0, start)
            raise DataError(
                f"{path}, line {line:,}, has over {MAX_LINE:,} characters; "
                "put one sentence on each line, with LF or CRLF line ends."
            )
        start = end + 1
