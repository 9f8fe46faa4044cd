"""The escapes of Moses's tokeniser, which stay in the output of decoders trained on its text."""

import re
from collections.abc import Sequence

ESCAPES = {
    "&amp;": "&",
    "&#124;": "|",
    "&lt;": "<",
    "&gt;": ">",
    "&apos;": "'",
    "&quot;": '"',
    "&#91;": "[",
    "&#93;": "]",
}
_ESCAPE = re.compile("|".join(ESCAPES))


def unescape(texts: Sequence[str]) -> list[str]:
    return [_ESCAPE.sub(lambda m: ESCAPES[m[0]], text) if "&" in text else text for text in texts]


def like_references(texts: Sequence[str], references: Sequence[Sequence[str]]) -> list[str]:
    """Undo the escapes, unless the references have them too."""
    text = " ".join(line for lines in references for line in lines)
    escapes = sum(text.count(escape) for escape in ESCAPES)
    is_escaped = escapes > sum(text.count(plain) for plain in "|<>'\"[]")
    return list(texts) if is_escaped else unescape(texts)
