"""The commands `demo` and `init`."""

import json
import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from string import Template

from workbench.errors import ConfigError
from workbench.settings import setting
from workbench.stage import Command, Host

RECIPES = Path(__file__).parent


@dataclass(frozen=True, kw_only=True)
class DemoSettings:
    json: bool = setting(False, help="print the experiment's runs as JSON, not the table")


def demo(settings: DemoSettings, host: Host) -> int:
    from tempfile import TemporaryDirectory

    from workbench_mt.demo.generator import write_corpus

    data = host.workspace / "runs" / "demo-data"
    data.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=data) as fresh:  # an earlier demo may still be reading the files
        write_corpus(Path(fresh), seed=1)
        for file in Path(fresh).iterdir():
            file.replace(data / file.name)
    arguments = ["run", str(RECIPES / "demo.toml"), "--set", f"data={data}"]
    status = host.call(*arguments, *["--json"] * settings.json)
    elsewhere = host.workspace != Path.cwd() and "WORKBENCH_HOME" in os.environ
    home = f"WORKBENCH_HOME={shlex.quote(str(host.workspace))} " if elsewhere else ""
    print(
        "\nThe corpus is synthetic: these scores show that the pipeline works, and nothing more.\n"
        f"To see the samples, curves and scores side by side, run: {home}{_program()}",
        file=sys.stderr,
    )
    return status


def _program() -> str:
    """How to call the workbench, whose environment need not be active."""
    from shutil import which

    beside = Path(sys.executable).with_name("workbench")
    on_path = which("workbench")
    if not beside.exists() or (on_path and beside.samefile(on_path)):
        return "workbench"
    near = beside.is_relative_to(Path.cwd())
    return shlex.quote(str(beside.relative_to(Path.cwd()) if near else beside))


@dataclass(frozen=True, kw_only=True)
class InitSettings:
    recipe: str = setting("recipe.toml", help="the file to write", metavar="RECIPE")
    languages: tuple[str, str] = setting(
        ("ug", "zh"), help="the source and target language", metavar="LANGUAGE"
    )
    data: str = setting(
        "data", help="the folder with train, valid, test and mono files", metavar="FOLDER"
    )


def init(settings: InitSettings, host: Host) -> int:
    path = Path(settings.recipe)
    source, target = settings.languages
    values = {"data": settings.data, "source": source, "target": target}
    quoted = {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}
    text = Template((RECIPES / "init.toml").read_text(encoding="utf-8")).substitute(quoted)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise ConfigError(f"{path} exists; name another file: workbench init NEW.toml") from None
    name = shlex.quote(str(path))
    print(
        f"Wrote {path}. Point its first step at your files, then:\n"
        f"  {_program()} run {name} --dry-run    check it\n"
        f"  {_program()} run {name}              run it"
    )
    return 0


COMMANDS = (
    Command(
        name="demo",
        help="Run the whole pipeline on a small synthetic corpus.",
        settings=DemoSettings,
        run=f"{__name__}:demo",
    ),
    Command(
        name="init",
        help="Write a commented recipe for your own files.",
        settings=InitSettings,
        run=f"{__name__}:init",
        positional=("recipe",),
    ),
)
