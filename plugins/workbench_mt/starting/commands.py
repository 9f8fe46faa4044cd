"""The commands `demo` and `init`."""

import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.errors import ConfigError, suggest
from workbench.settings import setting
from workbench.stage import Command, Host

if TYPE_CHECKING:
    from workbench_mt.starting.finding import Found

RECIPES = Path(__file__).parent
_USUAL_LANGUAGES = ("ug", "zh")
_MOST_UNUSED = 10
_SIDES = "a file for each language, or one with both (default: found by their names)"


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
    recipe: str = setting("recipe.toml", help="the file to write", metavar="FILE")
    data: str | None = setting(
        None,
        help="the folder with your text, or one file that has both languages "
        "(default: data, or else the current folder)",
        metavar="PATH",
    )
    languages: tuple[str, str] | None = setting(
        None,
        help="the source and target language (default: as the files are named)",
        metavar="LANGUAGE",
    )
    train: tuple[str, ...] = setting((), help=f"training text: {_SIDES}", metavar="FILE")
    valid: tuple[str, ...] = setting((), help="with train: validation text", metavar="FILE")
    test: tuple[str, ...] = setting((), help="with train: test text", metavar="FILE")
    mono: tuple[str, ...] = setting((), help="with train: untranslated text", metavar="FILE")
    like: str | None = setting(
        None,
        help="the built-in recipe whose steps to copy (default: best or, with no monolingual text "
        "in the target language, substitution)",
        metavar="RECIPE",
    )


def init(settings: InitSettings, host: Host) -> int:
    from workbench_mt.starting.adapting import adapt, trial_changes

    path = Path(settings.recipe)
    if path.is_dir():
        raise ConfigError(f"{path} is a folder; if it holds your text, give --data {path}.")
    if path.exists() and path.suffix != ".toml":
        raise ConfigError(f"{path} is where the recipe would go; name your text with --train.")
    if path.exists():
        raise ConfigError(f"{path} exists; delete it, or name another: workbench init NEW.toml")
    data, found = _text(settings)
    languages = found.languages if found else settings.languages or _USUAL_LANGUAGES
    # Without text to back-translate, the later rounds of `best` would only over-fit.
    mono = [file.language for file in found.parts.get("mono", ())] if found else languages
    like = settings.like or ("best" if languages[1] in mono else "substitution")
    text = adapt(_built_in(like), str(data), languages, found)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)

    source, target = languages
    if found:
        place = "this folder" if data == Path() else data
        print(f"Wrote {path}, to translate {source} into {target} with the text in {place}:")
        print(_listing(found))
        if not settings.like and like != "best":
            print(f"With monolingual text in {target}, it would also back-translate.")
        if not settings.languages:
            print(f"For the other direction, delete it and add --languages {target} {source}.")
    else:
        print(
            f"Wrote {path}, but found no parallel text.\n"
            f"It expects {data}/train.{source} and {data}/train.{target}, and likewise valid, test "
            f"and mono.\nFor other files, delete it and name them: {_program()} init "
            f"--languages {source} {target} --train FILE FILE"
        )
    command = f"{_program()} run {shlex.quote(str(path))}"
    print(
        f"\nCheck it:        {command} --dry-run\n"
        f"Try every step:  {command} --set {shlex.join(trial_changes(text))}\n"
        f"Train in full:   {command}"
    )
    return 0


def _text(settings: InitSettings) -> tuple[Path, Found | None]:
    """The folder where the text is or should be, and its files."""
    from workbench_mt.starting.finding import PARALLEL, find_files
    from workbench_mt.starting.naming import named_files

    if given := {part: paths for part in (*PARALLEL, "mono") if (paths := getattr(settings, part))}:
        if settings.data:
            raise ConfigError(
                f"--data finds files, and --{next(iter(given))} names them; drop one."
            )
        return named_files(given, settings.languages)
    data = Path(settings.data or "data").expanduser()
    searched = data if settings.data or data.exists() else Path()
    if found := find_files(searched, settings.languages):
        return searched if searched.is_dir() else searched.parent, found
    return data, None


def _built_in(name: str) -> Path:
    recipes = {path.stem: path for path in RECIPES.glob("*.toml") if path.stem != "demo"}
    if name not in recipes:
        raise ConfigError(f"there is no built-in recipe '{name}'; {suggest(name, recipes)}")
    return recipes[name]


def _listing(found: Found) -> str:
    rows = dict.fromkeys(("train", "valid", "test"), "to be split off from train") | {
        "mono": "none"
    }
    for part, files in found.parts.items():
        rows[part] = ", ".join(file.name for file in files)
    if found.unused:
        rows["unused"] = ", ".join(found.unused[:_MOST_UNUSED])
        rows["unused"] += ", ..." * (len(found.unused) > _MOST_UNUSED)
    return "\n".join(f"  {part:<7}{names}" for part, names in rows.items())


COMMANDS = (
    Command(
        name="demo",
        help="Run the whole pipeline on a small synthetic corpus.",
        settings=DemoSettings,
        run=f"{__name__}:demo",
    ),
    Command(
        name="init",
        help="Find your text files, and write a commented recipe for them.",
        settings=InitSettings,
        run=f"{__name__}:init",
        positional=("recipe",),
    ),
)
