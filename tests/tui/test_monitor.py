from textual.events import Key

from piloting import SMALL, opened
from workbench.history import runs
from workbench.tui.bars import machine_line
from workbench.tui.still import screen_lines
from workbench.workers import devices


async def test_refreshes_keep_cursor_marks_and_scroll(workspace, paper):
    for number in range(20):
        paper.add("walk", f"w{number}")
    async with opened(workspace.path, SMALL) as person:
        listed = person.monitor.runs
        await person.go_to(3)
        await person.press("space", "down")
        before = person.screen.splitlines()[2:9]
        paper.add("walk", "newcomer")
        paper.update(20, status="stopped")
        await person.refresh()
        assert "1 stopped" in person.screen
        assert (listed.run.id, list(listed.marks)) == (4, [3])
        assert [line[:70] for line in person.screen.splitlines()[2:9]] == [b[:70] for b in before]


async def test_filter_sort_and_fold(workspace, paper):
    async with opened(workspace.path) as person:
        listed = person.monitor.runs

        def shown():
            return [row.run_id for row in listed.rows if row.run_id]

        await person.press("slash")
        await person.type("xlm -score")
        await person.press("enter")
        assert shown() == [3, 5, 7]
        await person.press("o", "o", "o")
        assert shown() == [7, 5, 3] and "by newest" in person.screen
        await person.press("slash", "q")
        assert not shown() and "Press escape" in person.screen
        await person.press("escape")
        assert shown() == [7, 5, 3]
        await person.press("escape", "left")
        assert not shown()
        await person.press("enter")
        assert len(shown()) == 7


async def test_marks_choose_what_the_panes_show_and_colours_stay(workspace, paper):
    async with opened(workspace.path) as person:
        monitor = person.monitor

        def colour():
            pieces = (segment for line in monitor.curves.lines for segment in line)
            return next(s.style.color for s in pieces if s.text.endswith(" xlm+sub"))

        with_both = colour()
        await person.go_to(5)
        await person.press("space", "home")
        for pane in (monitor.curves, monitor.scores):
            assert "xlm+sub" in pane.text and "xlm " not in pane.text
        assert colour() == with_both
        assert person.screen.count("synthetic") == 4


async def test_every_curve_key_changes_the_plot(workspace, paper):
    async with opened(workspace.path) as person:
        await person.press("2")
        curves = person.monitor.curves
        seen = [curves.text]
        for key in "ywfxxm":
            await person.press(key)
            seen.append(curves.text)
        assert len(set(seen)) == len(seen)
        assert curves.caption.startswith("train_loss by time · log · smoothed 2% · first 10%")


async def test_samples_turn_and_switch_script(workspace, paper):
    async with opened(workspace.path) as person:
        samples = person.monitor.samples
        assert "«bügün»" in samples.text and "بۈگۈن" not in samples.text
        await person.press("a")
        assert "«بۈگۈن»" in samples.text and "bügün" not in samples.text
        await person.press("4", "d")
        assert samples.text.split()[:2] == ["original", "。"]


async def test_the_log_follows_pauses_and_searches(workspace, paper):
    log = runs.get(paper.history, 3).log
    log.write_text("".join(f"line {n}\n" for n in range(500)))
    async with opened(workspace.path) as person:
        await person.go_to(3)
        await person.press("5", "f")
        pane = person.monitor.logs
        with log.open("a") as file:
            file.write("the end\n")
        await person.press("z")
        assert pane.text.endswith("line 499") and "paused" in pane.caption
        await person.press("f")
        assert pane.text.endswith("the end")
        await person.press("slash")
        await person.type("LINE 12")
        await person.press("enter")
        assert pane.text.endswith("line 129")
        await person.press("comma", "comma", "full_stop")
        assert pane.text.endswith("line 128")
        await person.press("home")
        assert pane.text.startswith("line 0\n")


async def test_rename_tag_annotate_and_delete(workspace, paper):
    async with opened(workspace.path) as person:
        await person.go_to(5)
        for key, text in (("R", "winner"), ("t", "good final"), ("N", "for the paper")):
            await person.press(key)
            await person.type(text)
            await person.press("enter")
        run = runs.get(paper.history, "winner")
        assert (run.id, sorted(run.tags), run.note) == (5, ["final", "good"], "for the paper")
        assert "workbench label 5 --note 'for the paper'" in person.screen

        await person.press("ctrl+d")
        assert "Delete 3 runs?" in person.screen
        await person.press("enter", "n")
        assert run.folder.exists()
        await person.press("ctrl+d", "y")
        assert not run.folder.exists() and list(person.app.catalog.runs) == [1, 2, 3, 4]


async def test_mouse_zoom_palette_and_theme(workspace, paper):
    async with opened(workspace.path) as person:
        monitor = person.monitor
        await person.pilot.click(monitor.runs, (2, 4))
        assert list(monitor.runs.marks) == [3]
        await person.pilot.click(monitor.scores)
        await person.press("z")
        assert "3 Scores" in person.screen and "1 Runs" not in person.screen
        await person.press("escape", "T")
        assert "1 Runs" in person.screen and not person.app.current_theme.dark
        await person.press("ctrl+p")
        await person.type("logarithmic")
        await person.sees("Curves: Switch")
        await person.press("enter")
        await person.until(lambda: monitor.curves.options.log)


async def test_without_colour_the_cursor_is_reversed(workspace, paper, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened(workspace.path) as person:
        segments = [segment for line in screen_lines(person.app) for segment in line]
        colours = {c.get_truecolor() for s in segments if s.style and (c := s.style.color)}
        assert all(red == green == blue for red, green, blue in colours)
        assert "paper" in "".join(s.text for s in segments if s.style and s.style.reverse)


def test_many_gpus_are_summed_where_they_do_not_fit(tmp_path, monkeypatch):
    cards = [devices.Gpu(n, "", "", 50 + 20 * n, 30 << 30, 80 << 30, 1) for n in range(3)]
    monkeypatch.setattr(devices, "gpus", lambda: cards)
    assert "GPU1  70% 30/80G  GPU2  90% 30/80G  CPU" in machine_line(tmp_path / "new", 120)
    assert machine_line(tmp_path, 50).startswith("3 GPUs  70% 90/240G  CPU")


async def test_keys_that_arrive_together_act_in_order(workspace, paper):
    async with opened(workspace.path) as person:
        burst = ["slash", *"lexi", "enter", "down", "R", *"words", "enter", "n", *"walk", "enter"]
        for key in [*burst, "down", "down", *"25", "down", "7"]:
            person.app.post_message(Key(key, key if len(key) == 1 else None))
        await person.sees("workbench walk --steps 25 --seed 7")
    assert runs.get(paper.history, "words").stage == "lexicon"
