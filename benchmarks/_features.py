"""What `features.py` times, on the files of `_made_up.py`. Runs are named after their stages."""

from typing import NamedTuple


class Feature(NamedTuple):
    command: str
    needs: str = ""
    """The features whose runs it reads."""
    before: tuple[str, ...] = ()
    """Commands that go before each timing."""
    peer: str = ""
    """A Python module that does the same, and its arguments."""
    repeats: bool = True
    """A second call does all the work again."""


class View(NamedTuple):
    runs: str
    """A filter that brings the cursor to them."""
    keys: tuple[str, ...]
    """The last is timed. With none, the view is a pane, and bringing the cursor is timed."""
    sign: str
    """Text that is drawn only once the view has its content."""


_PARTS = " ".join(f"--{part} {part}.ug {part}.zh" for part in ("train", "valid", "test", "mono"))
_BRIEF = "--corpus prepare --steps 4 --batch-tokens 1024"
_AS_LONG = "--length-ratio 1 --length-margin 1"
STAGES = {
    "prepare": Feature(f"--languages ug zh {_PARTS}"),
    "subset": Feature("--corpus prepare --parallel 0.1 --mono 0.1", "prepare"),
    "align": Feature("--source train.ug --target words.ug"),
    "lexicon": Feature("--corpus prepare", "prepare"),
    "pretrain": Feature(f"{_BRIEF} --objective xlm --lexicon lexicon", "lexicon"),
    "finetune": Feature(f"{_BRIEF} --direction ug-zh --init pretrain", "pretrain"),
    "translate": Feature(f"--model finetune --input new.ug {_AS_LONG}", "finetune"),
    "score": Feature(
        "--hypotheses a.ug --references scored.ug",
        peer="sacrebleu scored.ug -i a.ug -tok intl -m bleu chrf --force",
    ),
    "testset": Feature(
        "--source scored.ug --references scored.zh --corpus prepare --direction ug-zh", "prepare"
    ),
    "probe": Feature("--embeddings pretrain --lexicon lexicon --steps 20", "pretrain"),
    "fasttext": Feature("--corpus subset --epochs 1", "subset"),
    "lm": Feature("--text train.ug mono.ug"),
    "lm-score": Feature("--lm lm --input words.ug", "lm"),
    "rerank": Feature(
        "--lm lm --nbest lists.nbest --references lists.ug "
        "--dev-nbest dev.nbest --dev-references dev.ug",
        "lm",
    ),
    "backscore": Feature("--model finetune --nbest short.nbest --sources short.zh", "finetune"),
}
STAGES = {
    name: feature._replace(command=f"{name} {feature.command} --name {name} --force")
    for name, feature in STAGES.items()
}

RECIPE = """
[steps.translate]
model = "finetune"
input = "new.ug"
length_ratio = 1
length_margin = 1
[steps.systems]
stage = "score"
references = ["scored.ug"]
variants.a = { hypotheses = "a.ug" }
variants.b = { hypotheses = "b.ug" }
variants.c = { hypotheses = "c.ug" }
"""
_SQL = "'SELECT * FROM experiment_hours'"
_QUEUE = ("config local-workers off", "score --hypotheses b.ug --references a.ug --name x --detach")
COMMANDS = {
    "--help": Feature("--help"),
    "completion": Feature("completion bash '--line=workbench show stu'"),
    "init": Feature("init --languages ug zh {unique}.toml"),
    "run": Feature("run study.toml", "translate", before=("run study.toml",)),
    "run --dry-run": Feature("run study.toml --dry-run --set translate.beam=2", "run"),
    "clone --dry-run": Feature("clone pretrain --set seed=2 --dry-run", "run"),
    "runs": Feature("runs"),
    "runs --json": Feature("runs --json"),
    "show": Feature("show prepare", "prepare"),
    "logs": Feature("logs prepare", "prepare"),
    "query": Feature(f"query {_SQL} --json", peer=f"sqlite_utils experiments.db {_SQL}"),
    "label": Feature("label 1 --tag {unique}"),
    "samples": Feature("samples pretrain", "pretrain"),
    "samples --seed": Feature("samples pretrain --seed 2", "pretrain"),
    "curves": Feature("curves study0"),
    "compare": Feature("compare study --sentences 3", "run"),
    "report": Feature("report study", "run"),
    "report --output": Feature("report study --output {unique}", "run"),
    "evaluate": Feature(
        "evaluate finetune --source short.ug --references short.zh --name {unique}",
        "finetune",
        repeats=False,
    ),
    "export": Feature("export prepare --output {unique}", "prepare"),
    "gc": Feature("gc --yes"),
    "gpus": Feature("gpus"),
    # From here on, what is queued stays so.
    "config": Feature(_QUEUE[0]),
    "front": Feature("front x", before=_QUEUE),
    "stop": Feature("stop x", before=_QUEUE),
    "resume": Feature("resume x --detach", before=(*_QUEUE, "stop x")),
    "rm": Feature("rm x", before=(*_QUEUE, "stop x")),
}

VIEWS = {
    "curves": View("study0/", (), "by step"),
    "scores": View("study/systems", (), "95% CI"),
    "samples": View("pretrain", (), "[MASK]"),
    "log": View("prepare", (), "test.zh"),
    "details": View("prepare", ("j", "\r"), "inputs"),
    "sentences": View("study/systems", ("3", "\r"), "reference"),
    "lexicon": View("lexicon", ("l",), "probability"),
    "query": View("align", (":", _SQL[1:-1], "\r"), "core_hours"),
    "form": View("pretrain", ("j", "c"), "reused"),
    "preview": View("pretrain", ("p",), "[MASK]"),
    "typed sentence": View("study/translate", ("i", "بىر", "\r"), "ug→zh"),
    "help": View("align", ("?",), "Arrows"),
}
