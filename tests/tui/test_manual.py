import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from workbench.tui.bindings import explained

MANUAL = (Path(__file__).parents[2] / "docs" / "tui.md").read_text(encoding="utf-8")
SECTIONS = {
    "The terminal interface": "app:Workbench",
    "The main screen": "monitor:Monitor",
    "Runs": "run_list:RunList",
    "Curves": "panes:CurvesPane",
    "Scores": "scores:ScoresPane",
    "Samples": "panes:SamplesPane",
    "Log": "log_pane:LogPane",
    "Forms": "stage_form:StageForm recipe_form:RecipeForm fields:FieldLine",
    "Preview": "preview:PreviewScreen",
    "Translating a sentence": "responses:ResponsesScreen",
    "Sentences": "sentences:SentencesScreen",
    "Tables and queries": "tables:TablesScreen query:Statement details:DetailsScreen",
}
NAMES = {"?": "question_mark", "/": "slash", ":": "colon", ",": "comma", ".": "full_stop"}


@pytest.mark.parametrize("heading", SECTIONS)
def test_the_manual_has_exactly_the_keys(heading):
    section = re.search(rf"^#+ {heading}\n(.*?)^#", MANUAL, re.M | re.S)[1]
    table = re.search(r"^\| Key .*?\n\n", section, re.M | re.S)[0]
    cells = " ".join(row.split("|")[1] for row in table.strip().splitlines())
    written = {NAMES.get(key, key) for key in re.findall("`(.+?)`", cells) if not key.isdigit()}
    kinds = [resolve_name(f"workbench.tui.{name}") for name in SECTIONS[heading].split()]
    bound = {key for kind in kinds for b in explained(kind) for key in b.key.split(",")}
    assert written == bound
