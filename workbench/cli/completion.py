"""The command `completion`. A shell's script hands over the typed line, and gets back words."""

import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from workbench.cli.commands import COMMANDS, Completion, StageOptions
from workbench.errors import WorkbenchError
from workbench.history import names
from workbench.history.database import History
from workbench.settings import Field, describe
from workbench.stage import Command, Host, Stage
from workbench.views.completion import paths
from workbench.views.launch_options import stage_fields

_SCRIPTS = {
    "bash": """\
_workbench() {
    mapfile -t COMPREPLY < <(ASK --line="${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
    [[ ${COMPREPLY[0]} == */ ]] && compopt -o nospace
    return 0
}
complete -F _workbench workbench""",
    "zsh": """\
_workbench() {
    local -a found=(${(f)"$(ASK --line="${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"})
    compadd -Q -S '' -- ${(M)found:#*/}
    compadd -Q -- ${found:#*/}
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _workbench workbench""",
    "fish": """\
function __workbench
    ASK --line=(commandline --current-process --cut-at-cursor | string collect) 2>/dev/null
end
complete --command workbench --no-files --arguments '(__workbench)'""",
}
_PATIENCE = 0.2
_PATHS = {"FILE", "FOLDER", "PATH"}


def completion(settings: Completion, host: Host) -> None:
    shell = settings.shell
    if settings.line is None:
        ask = shlex.join([sys.executable, "-P", "-m", "workbench", "completion", shell])
        print(_SCRIPTS[shell].replace("ASK", ask))
        return
    *before, typed = _words(settings.line)
    found = candidates(host.workspace, before[1:], typed)
    # To bash, a word begins anew after each = or :, as in finetune/seed=2.
    skipped = max(map(typed.rfind, "=:")) + 1 if shell == "bash" else 0
    for word in sorted({word for word in found if word.startswith(typed) and word.isprintable()}):
        print(word if shell == "fish" else re.sub(r"[^\w@%+=:,./~-]", r"\\\g<0>", word[skipped:]))


def _words(line: str) -> list[str]:
    """The last is the one being typed, which may be empty or have an open quote."""
    for closing in ("", "'", '"'):
        with suppress(ValueError):
            *before, last = shlex.split(f"{line}\0{closing}")
            return [*before, last[:-1]]
    return [""]


def candidates(workspace: Path, before: Sequence[str], typed: str) -> Iterable[str]:
    """What may follow the words `before`. Some may not begin as `typed` does."""
    offers: dict[str, Command | Stage] = {command.name: command for command in COMMANDS}
    if not before or before[0] not in offers:
        from workbench.plugins import registry

        offers = registry().commands | registry().stages | offers
    if not before:
        return ["--help", "--version"] if typed.startswith("-") else offers
    if not (offer := offers.get(before[0])):
        return ()
    if isinstance(offer, Stage):
        fields, positional = stage_fields(offer, StageOptions), []
    else:
        fields = list(describe(offer.settings).values())
        positional = [describe(offer.settings)[name] for name in offer.positional]
    flags = {field.flag: field for field in fields if field not in positional}
    if not typed.startswith("-") and (field := _awaited(before[1:], flags, positional)):
        return _values(workspace, field, typed)
    return [
        "--help",
        *(f"--no-{flag[2:]}" if field.default is True else flag for flag, field in flags.items()),
    ]


def _awaited(
    words: Sequence[str], flags: dict[str, Field], positional: list[Field]
) -> Field | None:
    """The setting that the next word would be a value of."""
    field, room = None, 0
    for word in words:
        if word.startswith("--"):
            field = flags.get(word)
            room = 0 if not field or field.type is bool else 1
            if field and field.many:
                room = field.count or sys.maxsize
        elif room:
            room -= 1
        elif positional and not positional[0].many:
            positional = positional[1:]
    return field if room else next(iter(positional), None)


def _values(workspace: Path, field: Field, typed: str) -> Iterator[str]:
    """Judged from the setting's placeholder, such as `RUN[@STEP]|FILE`, and from its help."""
    forms = set(re.findall("[A-Z]+", field.placeholder))
    yield from field.choices
    if forms & _PATHS:
        yield from paths(typed)
    if forms & {"RECIPE", "STAGE"}:
        from workbench.plugins import registry

        yield from registry().stages if "STAGE" in forms else registry().recipes
    if "RECIPE" in forms:
        yield from (path for path in paths(typed) if path.endswith((".toml", "/")))
    with suppress(WorkbenchError), History(workspace, _PATIENCE) as history:
        if "RUN" in forms:
            yield from names.of_runs(history, typed, field.runs)
        if forms & {"RUN", "NAME", "EXPERIMENT"} and "experiment" in field.help:
            yield from names.of_experiments(history)
