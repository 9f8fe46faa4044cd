import gzip

import pytest

from workbench.errors import WorkbenchError
from workbench.recipes.parse import load, parameters

RECIPE = """
[parameters]
file = ""

[sizes]
by = "shout.text"
from.0 = { length = 1, name = "few" }
from.1_000 = { length = 3, name = "many" }
from.10 = { length = 2, name = "some" }

[steps.shout]
text = ["{file}*"]

[steps.walk]
variants."{name}" = { steps = "{length}" }
"""


@pytest.fixture
def variants(workspace):
    def chosen(*overrides, recipe=RECIPE):
        given = [f"file={workspace.path / 'text'}", *overrides]
        return load(str(workspace.write("r.toml", recipe)), given).steps["walk"].variants

    return chosen


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "few"),
        (b"a\n" * 9, "few"),
        (b"a\r\n" * 9 + b"a", "some"),
        (b"\xff\r" * 999, "some"),
        (b"a\n" * 5000, "many"),
    ],
    ids=range(5),
)
def test_the_row_goes_by_the_lines(workspace, variants, content, expected):
    (workspace.path / "text.gz").write_bytes(gzip.compress(content))
    assert list(variants()) == [expected]


def test_a_value_that_is_set_comes_first(workspace, variants):
    workspace.write("text", "a\n" * 10)
    assert variants("length=7") == {"some": {"steps": "7"}}
    fixed = RECIPE.replace("[sizes]", "length = 8\n[sizes]")
    assert variants(recipe=fixed) == {"some": {"steps": 8}}
    assert parameters(str(workspace.path / "r.toml")) == {"file": "", "length": 8, "name": None}
    said = workspace.call("run", "r.toml", "--set", "file=text", "--dry-run")
    assert "it sets name=some" in said.stdout + said.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("from.0", "from.1", "add from.0"),
        ("from.10 ", "from.ten ", "number of lines"),
        ("length = 2,", "", "same parameters"),
        ("shout.text", "walk.init", "not set"),
        ("by =", "of =", "by and from"),
    ],
)
def test_a_wrong_table_is_refused(variants, old, new, message):
    with pytest.raises(WorkbenchError, match=message):
        variants(recipe=RECIPE.replace(old, new))


def test_a_damaged_file_is_named(workspace, variants):
    (workspace.path / "text.gz").write_bytes(gzip.compress(b"a\n" * 50)[:-9])
    with pytest.raises(WorkbenchError, match=r"text\.gz cannot be read"):
        variants()
