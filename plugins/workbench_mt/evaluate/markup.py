"""The SGML and XML in which WMT, CCMT and NIST give out test sets.

    <srcset> or <refset>, <doc docid="…">, <seg id="…">    a file for each side
    <dataset>, <doc id="…">, <src> and <ref>, <seg id="…">  WMT since 2021: both in one file

The older files are seldom well-formed, with bare `&` and `<` in their text and values without
quotes. So all are scanned for these few tags, and not given to an XML parser.
"""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from workbench.errors import DataError
from workbench_mt.corpus.lines import clean_line, first_lines, read_untidy

_START = re.compile(r"\s*<(\?xml|!doctype|!--|(srcset|refset|tstset|mteval|dataset|doc)\b)", re.I)
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)"
    r"|<(/?)(srcset|refset|tstset|dataset|doc|src|ref|hyp|supplemental|seg)(?=[\s/>])([^<>]*)>",
    re.I | re.S,
)
_ATTRIBUTE = re.compile(r"""(?<!\w)(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s/]+))""")
_ESCAPE = re.compile(
    r"<!\[CDATA\[(.*?)(?:]]>|\Z)|&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});", re.S
)
_OUTERMOST = ("srcset", "refset", "tstset", "dataset")


class Segment(NamedTuple):
    part: str
    """The element that says what it is, such as `srcset` or `ref`; blank if there is none."""
    language: str
    document: str
    id: str
    text: str


def is_markup(path: Path, encoding: str) -> bool:
    return bool(_START.match("".join(first_lines(path, encoding))))


def _attributes(text: str) -> dict[str, str]:
    return {name.lower(): "".join(forms).strip() for name, *forms in _ATTRIBUTE.findall(text)}


def _unescape(text: str) -> str:
    return clean_line(_ESCAPE.sub(lambda m: html.unescape(m[0]) if m[1] is None else m[1], text))


def read_segments(path: Path, encoding: str) -> Iterator[Segment]:
    text = "".join(read_untidy(path, encoding))
    part = language = document = unclosed = ""
    tags = (tag for tag in _TAG.finditer(text) if tag[2])
    for tag in tags:
        name, found = tag[2].lower(), _attributes(tag[3])
        if name in _OUTERMOST:
            unclosed = "" if tag[1] else name
        if tag[1]:
            continue
        if name == "doc":
            document = found.get("docid", found.get("id", ""))
        elif name != "seg":
            part, language = name, found.get("lang", "")
        elif tag[3].endswith("/"):
            yield Segment(part, language, document, found.get("id", ""), "")
        else:
            end = next((later for later in tags if later[2].lower() == "seg"), None)
            if not (end and end[1]):
                line = text.count("\n", 0, tag.start()) + 1
                raise DataError(f"{path}, line {line:,}, has a <seg> with no </seg>; close it.")
            content = _unescape(text[tag.end() : end.start()])
            yield Segment(part, language, document, found.get("id", ""), content)
    if unclosed:
        raise DataError(f"{path} ends before its </{unclosed}>; check that the file is complete.")
