"""Parameters that a recipe chooses by the amount of text."""

import re
from itertools import islice
from pathlib import Path
from typing import Any

from workbench.errors import ConfigError, DataError
from workbench.recipes.lookup import matching_paths
from workbench.settings import Field

_NUMBER = re.compile(r"\d{1,12}(_\d{1,3}){0,3}")
_FORM = 'write by = "STEP.INPUT", and rows such as from.0 = { merges = 4000 }.'


class Sizes:
    """A recipe's `[sizes]`: rows of parameters, each for files of so many lines or more."""

    def __init__(self, table: dict[str, Any]) -> None:
        rows, by = table.get("from"), table.get("by")
        if set(table) != {"by", "from"} or not isinstance(rows, dict) or "." not in str(by):
            raise ConfigError(f"[sizes] takes the keys by and from; {_FORM}")
        if not all(_NUMBER.fullmatch(key) and isinstance(row, dict) for key, row in rows.items()):
            raise ConfigError(f"each row of [sizes] is a table under a number of lines; {_FORM}")
        self.step, _, self.input = str(by).partition(".")
        self.rows: dict[int, dict[str, Any]] = {int(key): row for key, row in rows.items()}
        if 0 not in self.rows:
            raise ConfigError("[sizes] has no row for the smallest files; add from.0.")
        self.names = list(self.rows[0])
        for least, row in self.rows.items():
            if differing := set(row) ^ set(self.names):
                raise ConfigError(
                    f"only one of from.0 and from.{least} has {min(differing)}; "
                    "give every row of [sizes] the same parameters."
                )

    def row_for(self, field: Field, given: Any) -> dict[str, Any]:
        """The row for the longest file of an input. One that is missing is for others to report."""
        texts = given if isinstance(given, list) else [given]
        paths = [path for text in texts for path in matching_paths(field, str(text))]
        count = max((_count_lines(path, max(self.rows)) for path in paths), default=0)
        return self.rows[max(least for least in self.rows if least <= count)]


def _count_lines(path: Path, enough: int) -> int:
    import lzma
    import zlib

    from xopen import xopen

    try:
        with xopen(path, "rt", encoding="latin-1", threads=0) as file:
            return sum(1 for _ in islice(file, enough))
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise DataError(f"{path} cannot be read ({error}); give a whole copy of it.") from error
