"""What follows a report's tables: samples, signatures, and what it takes to run it again."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from workbench.exhibits import Sheet
from workbench.history import overview
from workbench.history.database import History
from workbench.history.model import Experiment, Run
from workbench.history.parts import whole_digest
from workbench.recipes.cloning import origin_of
from workbench.records import Token
from workbench.views import samples
from workbench.views.command_lines import command, set_flags
from workbench.views.contests import Contest
from workbench.views.samples import Fed
from workbench.views.systems import RERANKED
from workbench.views.text import duration, listed

SENTENCES = 2
RECIPE = "recipe.toml"


def _prose(caption: str, columns: Sequence[str], rows: list[list[str]], *notes: str) -> Sheet:
    return Sheet(caption=caption, columns=columns, rows=rows, labels=len(columns), notes=notes)


def _running_text(tokens: Sequence[Token], second: bool) -> str:
    return " ".join(samples.cell(token, second).plain for token in tokens if token.text)


def noise(feds: Sequence[Fed], second: bool) -> list[Sheet]:
    """The first sentence of each kind, such as each language, as each run was fed it."""
    firsts: dict[str, str] = {}
    for key in samples.keys(feds):
        firsts.setdefault(key.rpartition(":")[0], key)
    found = []
    for key in firsts.values():
        every = [
            (fed.name, position, name, _running_text(tokens, second))
            for fed in feds
            for sample in fed.samples.samples
            if sample.key == key
            for position, (name, tokens) in enumerate(sample.rows.items())
        ]
        uses = Counter((name, text) for _, position, name, text in every if position == 0)
        # Runs that begin with the same row share it.
        shown = ((run * (uses[name, text] < 2), name, text) for run, _, name, text in every)
        rows = [list(row) for row in dict.fromkeys(shown)]
        notes = f"Marks: {', '.join(samples.legend().plain.split())}."
        found.append(
            _prose(f"What the models were fed: {key}", ["run", "row", "text"], rows, notes)
        )
    return found


def translations(contests: Sequence[Contest], second: bool) -> list[Sheet]:
    """The first sentences, so that none is picked to flatter."""
    found = []
    for contest in contests:
        records = [
            (system.name + suffix, scored)
            for system in contest.systems
            for suffix, outputs in (("", system.outputs), (RERANKED, system.reranked))
            if outputs and (scored := outputs[0].load())
        ]
        if not records:
            continue
        given = records[0][1]
        texts = [("source", given, given.sources)] * bool(given.sources)
        texts += [("reference", given, lines) for lines in given.references]
        texts += [(name, scored, scored.hypotheses) for name, scored in records]
        for index in range(min(SENTENCES, len(given.hypotheses))):
            rows = [
                [name, scored.spellings.get(lines[index], lines[index]) if second else lines[index]]
                for name, scored, lines in texts
            ]
            caption = f"Translations: {contest.title}, line {index + 1}"
            found.append(_prose(caption, ["system", "text"], rows))
    return found


def provenance(history: History, every: Sequence[Run], contests: Sequence[Contest]) -> list[Sheet]:
    signatures = [[contest.title, contest.signature] for contest in contests]
    files = {
        (path, whole_digest(digest)[:16]): None
        for _, _, path, digest in overview.input_files(history, (run.id for run in every))
        if not path.startswith("@")
    }
    versions: dict[str, dict[str, None]] = defaultdict(dict)
    for run in every:
        for name, version in run.versions.items():
            versions[name][version] = None
    libraries = ", ".join(f"{name} {' and '.join(found)}" for name, found in versions.items())
    devices = dict.fromkeys(run.device for run in every if run.device)
    facts = {
        "versions": libraries,
        "devices": listed(devices),
        "time": f"{duration(sum(run.seconds for run in every))}, summed over the runs",
    }
    sheets = [
        _prose("Signatures of BLEU", ["scores", "sacreBLEU signature"], signatures),
        _prose("Input files", ["SHA-256 begins", "file"], [[sha, path] for path, sha in files]),
        _prose("Software and machine", ["what", "was"], [[k, v] for k, v in facts.items() if v]),
    ]
    return [sheet for sheet in sheets if sheet.rows]


def again(experiment: Experiment) -> str:
    """The command that clones again, or runs a copy of the recipe, which has lost its name."""
    if origin := origin_of(experiment):
        return command("clone", origin, *set_flags(experiment.overrides), "--name", experiment.name)
    overrides = dict.fromkeys([*experiment.overrides, f"name={experiment.name}"])
    return command("run", RECIPE, *set_flags(overrides))
