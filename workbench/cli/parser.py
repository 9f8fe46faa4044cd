"""Flags and help, made from settings dataclasses."""

import argparse
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from workbench.errors import ConfigError, suggest
from workbench.settings import Field


class Parser(argparse.ArgumentParser):
    """Reads the words of one command. Values stay text; `settings.convert` checks them."""

    def __init__(
        self, name: str, help: str, fields: Iterable[Field], positional: Sequence[str] = ()
    ) -> None:
        super().__init__(
            prog=f"workbench {name}",
            description=help,
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
        )
        self._flags: list[str] = []
        for field in sorted(fields, key=lambda field: not field.required):
            self._declare(field, field.name in positional)

    def _declare(self, field: Field, positional: bool) -> None:
        options: dict[str, Any] = {"help": explanation(field).replace("%", "%%")}
        if field.type is bool and not field.many:
            options["action"] = argparse.BooleanOptionalAction if field.default else "store_true"
        else:
            options["metavar"] = field.placeholder
            if field.many:
                options["nargs"] = field.count or (
                    "*" if positional and not field.required else "+"
                )
                options["action"] = "store" if field.count or positional else "extend"
            elif positional and not field.required:
                options["nargs"] = "?"
        if not positional:
            self._flags.append(field.flag)
            options["required"] = field.required
        self.add_argument(field.name if positional else field.flag, **options)

    def read(self, words: Sequence[str]) -> dict[str, Any]:
        # Looked for first, because argparse would name a misspelt flag only as a missing one.
        for word in words[: words.index("--")] if "--" in words else words:
            flag = word.partition("=")[0]
            known = flag in (*self._flags, "--help") or flag.replace("no-", "", 1) in self._flags
            if flag.startswith("--") and " " not in flag and not known:
                raise ConfigError(f"{self.prog} has no {flag}; {suggest(flag, self._flags)}")
        return vars(self.parse_args(words))

    def error(self, message: str) -> NoReturn:
        raise ConfigError(f"{message}; see `{self.prog} --help`.")


def explanation(field: Field) -> str:
    """A setting's help, with its default where that says something."""
    text = field.help.rstrip(".")
    if field.required or field.default is None or field.default is False or field.default == ():
        return text
    values = field.default if field.many else [field.default]
    return f"{text} (default: {' '.join(map(str, values))})"
