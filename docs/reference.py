"""Write reference.md from the declarations of the commands and stages: `make docs`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from workbench.cli.commands import COMMANDS, StageOptions
from workbench.cli.parser import explanation
from workbench.settings import Field, describe
from workbench_mt.plugin import PLUGIN

PAGE = Path(__file__).with_suffix(".md")
OPENING = """# Commands and settings

`make docs` writes this page from the code. `workbench COMMAND --help` prints the same facts.

The workspace is the current folder, or `WORKBENCH_HOME`. `RUN` is a run's id or name. An error is
one or two lines on standard error, with a non-zero exit status. With `--json`, standard output is
JSON alone. Required settings are in bold."""
STAGES = """## Stages

A stage's command runs in the calling process and is recorded as a run. In a
[recipe](recipes.md), `--batch-tokens` is the key `batch_tokens`. Every stage also takes these
flags, `--device` only if it can use a GPU:"""


def table(fields: Iterable[Field], positional: Sequence[str] = ()) -> str:
    rows = ["| Setting | Meaning |", "|---|---|"]
    for field in sorted(fields, key=lambda field: not field.required):
        words = [] if field.name in positional else [field.flag]
        if field.type is not bool:
            words += [field.placeholder] * (field.count or 1)
            words += ["..."] * (field.many and not field.count)
        usage = f"`{' '.join(words)}`"
        text = explanation(field).replace("<", "&lt;")
        cells = (f"**{usage}**" if field.required else usage, text)
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(rows) if len(rows) > 2 else ""


def page() -> str:
    parts = [OPENING, "## Commands"]
    for command in (*PLUGIN.commands, *COMMANDS):
        fields = describe(command.settings).values()
        parts += [f"### {command.name}", command.help, table(fields, command.positional)]
    parts += [STAGES, table(describe(StageOptions).values())]
    for stage in PLUGIN.stages:
        parts += [f"### {stage.name}", stage.help, table(describe(stage.settings).values())]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
