"""A workspace whose records are written directly, so that it looks the same on any machine."""

import hashlib
import json
import random
from itertools import product
from pathlib import Path

from workbench import records
from workbench.history import experiments, queue, runs
from workbench.history.database import History
from workbench.history.model import Member
from workbench.records import Sample, Samples, Table, Token
from workbench.settings import Source, Upstream
from workbench.stage import Stage
from workbench_mt.evaluate.references import ReferenceSet

KINDS = {"fasttext": "embeddings", "subset": "corpus"}
KINDS |= {"prepare": "corpus", "pretrain": "pretrained", "finetune": "model"}
SOURCES = ["مەن مەكتەپكە بارىمەن", "ئۇ چاي ئىچتى", "بىز كىتاب ئوقۇيمىز"]
REFERENCES = ["我今天要去学校。", "他昨天喝了热茶。", "我们一起读这本书。"]
OUTPUTS = {
    "xlm": ["我今天去了市场。", "他昨天喝了热茶。", "我们一起读那本书。"],
    "xlm+sub": ["我今天要去学校。", "他昨天喝了冷茶。", "我们一起读那本书。"],
}


class Staged:
    def __init__(self, folder: Path):
        self.history = History(folder)
        self.members = []

    def add(self, stage, name=None, *, settings=(), inputs=(), results=(), **columns):
        """A finished run, unless `status` says otherwise. `inputs` are runs by setting."""
        digest = hashlib.sha256(str(runs.count(self.history)).encode()).hexdigest()
        declared = Stage(
            name=stage, help="", settings=object, makes=KINDS.get(stage, stage), run=""
        )
        sources = {setting: (self._source(run),) for setting, run in dict(inputs).items()}
        run_id = queue.add(
            self.history,
            declared,
            settings=dict(settings),
            inputs=sources,
            fingerprint=digest,
            digest=digest,
        )
        if name:
            runs.give_name(self.history, run_id, name)
        moment = "2027-01-01 12:00:00"
        usual = {"status": "done", "seconds": 60 * run_id, "created": moment, "started": moment}
        run = self.update(run_id, **usual | {"results": json.dumps(dict(results))} | columns)
        run.folder.mkdir(parents=True)
        return run

    @staticmethod
    def _source(run):
        facts = {"settings": {}, "inputs": {}, "results": {}, "folder": run.folder, "done": True}
        upstream = Upstream(name=run.label, stage=run.stage, kind=run.kind, **facts)
        return Source(run.folder, run.digest, upstream)

    def update(self, run_id, **columns):
        with self.history.writing() as db:
            assignments = ", ".join(f"{name} = ?" for name in columns)
            db.execute(f"UPDATE runs SET {assignments} WHERE id = ?", [*columns.values(), run_id])
        return runs.get(self.history, run_id)

    def step(self, stage, variant="", coordinates=(), step=None, **details):
        """A run of the experiment `paper`, which `finish` records."""
        label = f"{step or stage}/{variant}".rstrip("/")
        run = self.add(stage, f"paper/{label}", **details)
        place = dict(coordinates) or ({"pretrain": variant} if variant else {})
        self.members.append(Member(run.id, step or stage, label, place))
        return run

    def finish(self, recipe="", overrides=()):
        experiments.revise(self.history, "paper", recipe, overrides, self.members)

    def curve(self, run, name, values, every=100):
        rows = [(run.id, name, every * n, value, 7 * n) for n, value in enumerate(values, 1)]
        with self.history.writing() as db:
            db.executemany("REPLACE INTO metrics VALUES (?, ?, ?, ?, ?)", rows)
        self.update(run.id, progress_note=None)

    def score(self, run, lines, references=REFERENCES, name="output", direction="ug-zh", on="test"):
        sources = SOURCES if len(references) == len(SOURCES) else ()
        scored = ReferenceSet(
            references=[references],
            tokenized_references=[references],
            tokenizer="zh",
            name=on,
            direction=direction,
            sources=sources,
        ).score(lines, lines)
        records.save(run.folder, name, scored)
        row = [run.id, name, direction, on, scored.metrics["bleu"], scored.metrics["chrf"]]
        with self.history.writing() as db:
            db.execute(
                "INSERT INTO scores VALUES (?, ?, ?, ?, ?, ?, 'nrefs:1|tok:zh', ?)",
                [*row, scored.references_hash],
            )
        return scored


def fed(substituted):
    original = [Token(word) for word in ("我", "今天", "去", "学校", "了", "。")]
    today = Token("بۈگۈن", "substituted", "bügün", "replaces 今天; lexicon: بۈگۈن (1)")
    today = today._replace(note_spelling="replaces 今天; lexicon: bügün (1)")
    noised = [Token("[MASK]", "masked"), Token("茶", "random"), Token("了", "kept")]
    rows = {
        "original": original,
        "input": [original[0], today if substituted else original[1], *noised, original[5]],
        "predict": [Token(w, "target") for w in ("", "", "去", "学校", "了", "")],
    }
    second = {name: row[::-1] for name, row in rows.items()}
    facts = {"ug: subwords predicted": "15.1%", "zh: subwords predicted": "14.9%"}
    facts |= (
        {"ug: lexicon coverage": "61.0%", "zh: lexicon coverage": "58.2%"} if substituted else {}
    )
    return Samples([Sample("zh:0", rows), Sample("zh:1", second)], facts)


def paper(folder):
    """Two systems from corpus to scores, one of them reranked, on a synthetic corpus."""
    made = Staged(folder)
    sizes = {"train_pairs": 1200, "valid_pairs": 3, "test_pairs": 3, "mono_sentences": {"zh": 900}}
    settings = {"synthetic": True, "languages": ["ug", "zh"]}
    corpus = made.step("prepare", settings=settings, results=sizes)
    lexicon = made.step("lexicon", inputs={"corpus": corpus}, results={"entries": 3})
    columns = ["word", "word_latin", "translation", "count", "example_latin", "example"]
    entries = [
        ["چاي", "chay", "茶", 31, "u mektepte chay ichti", "ئۇ مەكتەپتە چاي ئىچتى"],
        ["مەكتەپ", "mektep", "学校", 12, "bu mektep chong", "بۇ مەكتەپ چوڭ"],
        ["بۈگۈن", "bügün", "今天", 40, "bügün hawa ochuq", "بۈگۈن ھاۋا ئوچۇق"],
    ]
    records.save(lexicon.folder, "lexicon", Table(columns, entries))
    for gain, (system, lines) in enumerate(OUTPUTS.items()):
        inputs = {"corpus": corpus} | ({"lexicon": lexicon} if gain else {})
        pretrain = made.step("pretrain", system, inputs=inputs, settings={"objective": "xlm"})
        for language, floor in (("ug", 40), ("zh", 25)):
            values = [floor - 12 * gain + 100 / n + n * n / 20 for n in range(1, 16)]
            made.curve(pretrain, f"valid_ppl/{language}", values)
        made.curve(pretrain, "train_loss", [9 - n / 4 for n in range(15)])
        made.curve(pretrain, "epoch", [n / 5 for n in range(1, 16)])
        records.save(pretrain.folder, "fed", fed(gain))
        pretrain.log.write_text("".join(f"step {100 * n}  loss {9 - n / 4}\n" for n in range(15)))
        scorer = made.step("score", system, inputs={"hypotheses": pretrain})
        made.update(scorer.id, results=json.dumps(dict(made.score(scorer, lines).metrics)))
    rerank = made.step("rerank", system, inputs={"nbest": pretrain})
    made.score(rerank, lines, name="before")
    made.score(rerank, [*lines[:2], REFERENCES[2]])
    lists = [[0, 1, 1, -0.2, -9.0, lines[0]], [2, 1, 3, -0.9, -7.5, REFERENCES[2]]]
    lists.append([2, 2, 1, -0.4, -11.0, lines[2]])
    columns = ["sentence", "rank", "was", "decoder", "lm", "hypothesis"]
    records.save(rerank.folder, "nbest", Table(columns, lists))
    made.finish()
    return made


def ablation(folder):
    """Two systems at two dropouts, with two seeds, in two directions and on two splits."""
    made = Staged(folder)
    corpus = made.step("corpus", settings={"seed": None})
    for system, rate in {"poor": 0.4, "good": 0.1}.items():
        settings = {"objective": system, "dropout": 0.1, "seed": 1}
        pretrain = made.step("pretrain", system, settings=settings, inputs={"corpus": corpus})
        for direction, dropout, seed in product(("ug-zh", "zh-ug"), (0.3, 0.1), (1, 2)):
            place = {"pretrain": system, "direction": direction}
            place |= {"finetune.dropout": dropout, "finetune.seed": seed}
            label = f"{system}/{direction}/dropout={dropout}/seed={seed}"
            settings = {"direction": direction, "dropout": dropout, "seed": seed}
            model = made.step(
                "finetune", label, place, settings=settings, inputs={"init": pretrain}
            )
            for split in ("test", "valid"):
                given = {"settings": {"split": split}, "inputs": {"model": model}}
                run = made.step("score", label, place, f"{split}-score", **given)
                texts = noisy_translations(20, rate + dropout / 2, run.id, f"{direction} {split}")
                made.score(run, *reversed(texts), direction=direction, on=split)
    made.finish()
    return made


def noisy_translations(count, error_rate, seed, test_set=0):
    """References, and translations with a share of their characters wrong."""
    words, noise = random.Random(test_set), random.Random(seed)
    references = ["".join(words.choices("我你他去来吃喝茶书学校今天", k=12)) for _ in range(count)]
    lines = ["".join("错" if noise.random() < error_rate else c for c in r) for r in references]
    return references, lines
