import numpy as np
import pytest
from rich.cells import cell_len
from rich.console import Console

import staged
from workbench.history import runs
from workbench.plugins import registry
from workbench.recipes.as_typed import asked_for
from workbench.recipes.plan import Planner, submit
from workbench.records import Table
from workbench.views import log_file, samples, sentences, series, tables
from workbench.views.catalog import Catalog
from workbench.views.layout import ending
from workbench.views.palette import LOOKS
from workbench.views.plot import Line, plot
from workbench.views.samples import Fed


@pytest.mark.parametrize("second", [True, False])
@pytest.mark.parametrize("width", [34, 80])
def test_sample_columns_align_in_either_script(second, width):
    lines = [
        line.plain
        for line in samples.sentence([Fed("", staged.fed(True))], "zh:0", width, second=second)
    ]

    def column(word):
        return {cell_len(line[: line.index(word)]) for line in lines if word in line}

    assert column("去") == column("[MASK]") and column("学校") == column("~茶")
    assert len(column("。")) == len(column("去")) == 1
    assert max(cell_len(line) for line in lines[:-1]) <= width


def test_differences_are_marked_by_word_or_by_chinese_character():
    def marks(line, other, reference):
        text = sentences.marked(line, other, [reference])
        assert text.plain == line
        return [(line[span.start : span.end], span.style.split()[1]) for span in text.spans]

    assert marks("a red cart", "a blue cat", "a red cat") == [("red", "green"), ("cart", "red")]
    assert marks("我喝热茶", "我喝茶", "他喝热茶") == [("热", "green")]


def test_reducing_a_curve_loses_no_spike():
    values = np.random.default_rng(0).normal(size=100_000)
    values[31_337], values[77_777] = 50, -50
    kept = series.outline(values, 80)
    assert len(kept) <= 162 and {0, 31_337, 77_777, 99_999} <= set(kept)


def test_a_curve_is_read_again_after_a_rewind(tmp_path):
    made = staged.Staged(tmp_path)
    run = made.add("walk")
    made.curve(run, "loss", [3, 2, 1])
    assert series.load(made.history, run, "loss")[:, series.VALUE].tolist() == [3, 2, 1]
    with made.history.writing() as db:
        db.execute("UPDATE metrics SET value = 7, seconds = 99 WHERE step > 100")
    assert series.load(made.history, run, "loss")[:, series.VALUE].tolist() == [3, 7, 7]


def test_log_search_crosses_blocks_in_both_directions(tmp_path):
    log = tmp_path / "log"
    before = b"x\n" * (2**19 - 1)
    log.write_bytes(before + b"Needle\n" + b"y\n" * (2**19 - 2))
    end = len(before) + 7
    assert log_file.find(log, "needle", 0, backward=False) == end
    assert log_file.find(log, "needle", log_file.size(log), backward=True) == end
    assert log_file.find(log, "needle", end, backward=False) is None
    assert log_file.lines_before(log, end, 2) == ["x", "Needle"]


def test_a_catalog_kept_up_to_date_equals_a_fresh_one(tmp_path):
    made = staged.paper(tmp_path)
    catalog = Catalog().refreshed(made.history)
    assert catalog.refreshed(made.history) is catalog
    for change in (
        lambda: made.update(3, status="running"),
        lambda: made.update(3, status="failed"),
        lambda: made.update(7, note="the last to change"),
        lambda: (runs.delete(made.history, runs.get(made.history, 7)), made.update(1, note="a")),
        lambda: made.update(6, note="the last to change"),
        lambda: (runs.delete(made.history, runs.get(made.history, 6)), made.add("walk")),
    ):
        change()
        catalog, fresh = catalog.refreshed(made.history), Catalog().refreshed(made.history)
        for part in ("runs", "states", "groups", "synthetic", "speeds"):
            assert getattr(catalog, part) == getattr(fresh, part)


def test_a_clone_leaves_derived_settings_to_be_derived_again(workspace):
    made = staged.Staged(workspace.path)
    made.add("prepare", settings={"languages": ["ug", "zh"]})
    stage, given = registry().stage("pretrain"), {"corpus": "1", "objective": "xlm", "steps": 50}
    run = submit(made.history, Planner(made.history).add(stage, given))
    assert run.settings["mask_rate"] == 0.15
    assert asked_for(made.history, stage, run) == given


def test_curves_that_coincide_both_show():
    x = np.arange(50.0)
    drawn = plot([Line(x, x, look, None) for look in LOOKS[:2]], 40, 10, log=False, x_text=str)
    assert {span.style.color.number for span in drawn.spans} == {k.colour for k in LOOKS[:2]}


@pytest.mark.parametrize(("width", "is_whole"), [(60, False), (120, True)])
def test_a_narrow_list_gives_up_features_and_keeps_its_text(width, is_whole):
    names = ["rank", "lm", "decoder.model", "decoder.subwords", "total", "hypothesis"]
    table = Table(names, [[1, -13.44, -4.836, 9, 0.3661, "the folder could not be made"]])
    console = Console(width=width)
    with console.capture() as printed:
        console.print(tables.Wrapped(table))
    header, *rest = printed.get().splitlines()
    assert "0.3661 the folder could not be" in rest[0]
    assert ("decoder.subwords" in header) == is_whole == ("wider terminal" not in rest[-1])


def test_a_name_that_is_too_long_keeps_its_end():
    assert [ending(name, 6) for name in ("seed=1", "xlm/seed=2", "模型模型甲")] == [
        "seed=1",
        "…eed=2",
        "… 型甲",
    ]
