import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from miniature import write_texts
from piloting import opened
from workbench.history import runs


async def test_sentences_are_ordered_searched_and_respelt(workspace, paper):
    async with opened(workspace.path) as person:
        await person.press("3", "enter")
        listed = person.app.screen.list
        assert listed.duel.indices == [0, 2, 1] and "men mektepke barimen" in person.screen
        await person.press("o", "a")
        assert listed.duel.indices == [1, 2, 0] and "ئۇ چاي ئىچتى" in person.screen
        await person.press("slash")
        await person.type("kitab")
        await person.press("enter", "n")
        assert listed.duel.indices == [2] and "↑2" in person.screen and "↓1" in person.screen


async def test_the_lexicon_is_searched_in_either_script_and_sorted(workspace, paper):
    async with opened(workspace.path) as person:
        await person.press("l")
        listed = person.app.screen.list
        for wanted in ("mektep", "مەكتەپ"):
            await person.press("slash")
            await person.type(wanted)
            assert [row[2] for row in listed.rows] == ["学校", "茶"]  # the word before an example
            await person.press("escape")
        await person.press("o", "o", "o")
        assert [row[3] for row in listed.rows] == [40, 31, 12]
        assert "bügün hawa ochuq" in person.screen


async def test_queries_only_read(workspace, paper):
    async with opened(workspace.path) as person:
        await person.press("colon")
        for sql, answer in (
            ("DELETE FROM runs", "can only read"),
            ("SELEC 1", "syntax error"),
            ("-- nothing", "0 rows"),
            ("SELECT count(*) * 111, x'00ff', 9e999, NULL FROM runs", "777"),
        ):
            await person.press("ctrl+u")
            await person.type(sql)
            await person.press("enter")
            assert answer in person.screen
        await person.press("escape", "colon")
        assert "777" in person.screen
    assert runs.count(paper.history) == 7


async def test_details_begin_with_the_cause(workspace):
    workspace.call("walk", "--fault", "bug", ok=False)
    async with opened(workspace.path) as person:
        await person.press("down", "enter")
        text = person.app.screen.canvas.text
        assert text.startswith("✗ failed: ZeroDivisionError: [/oops]")
        assert "end of the log" in text and "workbench walk --fault bug" in text


@pytest.mark.long
async def test_the_preview_follows_rates_and_typed_sentences(workspace):
    write_texts(workspace.path)
    files = [
        w for part in ("train", "valid", "test") for w in (f"--{part}", f"{part}.ug", f"{part}.zh")
    ]
    workspace.call("prepare", "--languages", "ug", "zh", *files, "--merges", 100, "--synthetic")
    workspace.write("words.tsv", "چاي\t茶\n")
    async with opened(workspace.path) as person:
        await person.press("p")
        canvas = person.app.screen.canvas
        first = canvas.text
        assert re.search("^xlm +input", first, re.M) and re.search("^mass +input", first, re.M)
        assert "synthetic" in canvas.caption
        await person.press("ctrl+r")
        assert canvas.text != first
        rates = {"mask_rate": "0", "substitute_sentences": "1", "substitute_words": "1"}
        await person.fill(**rates, **{"lexicon": "words.tsv", "your sentence": "چاي چاي چاي"})
        assert "«茶» replaces chay" in canvas.text

        (helper,) = (p for p in psutil.Process().children() if "views.previews" in str(p.cmdline()))
        helper.kill()
        await person.until(lambda: helper.status() == psutil.STATUS_ZOMBIE)
        await person.fill(random_share="0.95")
        assert "add up to more than 1" in canvas.text

        await person.press("escape", "n", *"pretrain", "enter", "ctrl+t")
        await person.fill(objective="mass", mask_rate="0.3")
        await person.press("escape")
        assert "--corpus 1 --objective mass --mask-rate 0.3" in person.app.screen.command
    assert not any("views.previews" in str(p.cmdline()) for p in psutil.Process().children())


def test_the_tui_never_loads_torch(workspace, paper):
    script = """if True:
        import asyncio, sys
        from pathlib import Path
        from piloting import opened

        async def look():
            async with opened(Path.cwd()) as person:
                await person.press("3", "enter", "escape", "l", "escape", "p", "escape")
                await person.press("n", *"finetune", "enter")
                await person.fill(direction="ug-zh")
                assert "workbench finetune --corpus 1" in person.screen

        asyncio.run(look())
        print(*{"plotext", "torch", "numba"} & sys.modules.keys())
    """
    paper.update(1, settings='{"languages": ["ug", "zh"]}')
    setup = f"import sys; sys.path.append({str(Path(__file__).parent.parent)!r})\n"
    result = subprocess.run([sys.executable, "-c", setup + script], capture_output=True, text=True)
    assert result.stdout.split() == ["plotext"], result.stderr
