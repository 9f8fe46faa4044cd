"""The entry point: all that this package offers to the host."""

from pathlib import Path

from workbench.stage import Plugin, Scorer
from workbench_mt.corpus import stages as corpus
from workbench_mt.evaluate import stages as evaluate
from workbench_mt.evaluate.commands import EVALUATE
from workbench_mt.extras.commands import SETUP
from workbench_mt.fairseq_engine.commands import EXPORT
from workbench_mt.lexicon import stages as lexicon
from workbench_mt.neural import stages as neural
from workbench_mt.ngram import stages as ngram
from workbench_mt.probe import stages as probe
from workbench_mt.rerank import stages as rerank
from workbench_mt.starting.commands import COMMANDS, RECIPES

PLUGIN = Plugin(
    stages=tuple(
        stage
        for package in (corpus, lexicon, neural, evaluate, probe, ngram, rerank)
        for stage in package.STAGES
    ),
    commands=(*COMMANDS, EVALUATE, SETUP, EXPORT),
    recipes={
        name: Path(RECIPES, f"{name}.toml")
        for name in ("best", "cpu", "paper", "poster", "substitution")
    },
    reports=("workbench_mt.paper.exhibits:exhibits",),
    scorer=Scorer(
        read="workbench_mt.evaluate.scorer:read", score="workbench_mt.evaluate.scorer:score"
    ),
    checks=(
        "workbench_mt.neural.hardware:examine",
        "workbench_mt.fairseq_engine.installing:examine",
    ),
)
