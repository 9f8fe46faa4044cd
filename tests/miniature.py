"""An experiment of every built-in stage that ends in seconds."""

import random

from workbench_mt.corpus.lines import write_lines
from workbench_mt.demo.generator import sentence_pair

RECIPE = """
name = "mini"
[parameters]
steps = 20
[steps.corpus]
stage = "prepare"
languages = ["ug", "zh"]
train = ["train.ug", "train.zh"]
valid = ["valid.ug", "valid.zh"]
test = ["test.ug", "test.zh"]
mono = ["mono.ug", "mono.zh"]
merges = 100
synthetic = true
[steps.lexicon]
corpus = "corpus"
[steps.pretrain]
corpus = "corpus"
{network}
variants.xlm = {{ objective = "xlm" }}
variants."mass+sub" = {{ objective = "mass", lexicon = "lexicon" }}
[steps.finetune]
corpus = "corpus"
init = "pretrain"
direction = "ug-zh"
{network}
[steps.lm]
corpus = "corpus"
order = 3
[steps.lists]
stage = "translate"
model = "finetune"
nbest = 4
threads = 1
[steps.dev-lists]
stage = "translate"
model = "finetune"
nbest = 4
split = "valid"
threads = 1
[steps.score]
hypotheses = "lists"
[steps.rerank]
lm = "lm"
nbest = "lists"
dev_nbest = "dev-lists"
""".format(
    network="""layers = 1
width = 16
feed_forward = 32
dropout = 0.1
learning_rate = 0.02
batch_tokens = 256
steps = "{steps}"
checkpoint_steps = 7
threads = 1"""
)


def write_texts(folder):
    rng = random.Random(1)
    for part, count in {"train": 200, "valid": 12, "test": 12, "mono": 100}.items():
        sides = zip(*(sentence_pair(rng) for _ in range(count)), strict=True)
        for language, lines in zip(("ug", "zh"), sides, strict=True):
            write_lines(folder / f"{part}.{language}", lines)


def write_experiment(workspace):
    """Put the texts and the recipe in a workspace, and return the recipe's name."""
    write_texts(workspace.path)
    return workspace.write("mini.toml", RECIPE)
