"""A masking scheme of the user's own."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from direct import Interrupted, Recorder, as_input
from workbench.errors import ConfigError
from workbench.stage import Stopped
from workbench_mt.corpus.store import EOS, MASK, Corpus
from workbench_mt.neural.pretraining_data import read_entries, training_text
from workbench_mt.neural.samples import preview
from workbench_mt.neural.stages import PRETRAIN

HOW_TO = (Path(__file__).parents[2] / "docs" / "how-to.md").read_text("utf-8")
[EXAMPLE] = re.findall(r"```python\n(.*?)```", HOW_TO, re.DOTALL)
HEAD = "import random\n\ndef mask(words, subwords, lexicon, rng):\n    "
ANYTHING = """return [rng.choice([
        None, None, "mask", "random", "keep", [rng.choice([None, "mask"]) for _ in pieces],
        {"show": " ".join(rng.choices(words, k=rng.randrange(4))), "predict": rng.random() < 0.5},
    ]) for pieces in subwords]
"""


@pytest.fixture
def scheme(tmp_path):
    def write(code):
        (tmp_path / "my_noise.py").write_text(code)
        return replace(as_input(tmp_path / "my_noise.py"), member="mask")

    return write


@pytest.fixture
def settings(split_toy, toy_lexicon, scheme):
    def resolve(code, **given):
        inputs = {"corpus": split_toy, "lexicon": as_input(toy_lexicon), "noise": scheme(code)}
        return PRETRAIN.resolve(PRETRAIN.settings(objective="xlm", **inputs, **given))

    return resolve


def rows(samples):
    return {name: [token.text for token in row] for name, row in samples.samples[0].rows.items()}


@pytest.mark.parametrize("objective", ["xlm", "mass"])
def test_the_manuals_scheme_trains_and_resumes_exactly(objective, start, scheme, tmp_path):
    noise = scheme(EXAMPLE)
    calm = start(objective, Recorder(tmp_path / "calm"), noise=noise)
    rough = Interrupted(tmp_path / "rough", stop_at=5)
    with pytest.raises(Stopped):
        start(objective, rough, noise=noise)
    assert start(objective, rough, noise=noise).path.read_bytes() == calm.path.read_bytes()
    assert start(objective, Recorder(tmp_path / "ours")).path.read_bytes() != calm.path.read_bytes()


def test_validation_keeps_the_built_in_noise(start, scheme, tmp_path):
    still = {"steps": 1, "learning_rate": 0.0}
    theirs = start("xlm", Recorder(tmp_path / "a"), noise=scheme(EXAMPLE), mask_rate=0.9, **still)
    ours = start("xlm", Recorder(tmp_path / "b"), **still)
    assert theirs.run.results["valid_ppl"] == ours.run.results["valid_ppl"]


def test_whatever_a_scheme_decides_the_targets_are_original_subwords_in_place(settings, split_toy):
    chosen, corpus = settings(HEAD + ANYTHING), Corpus(split_toy.folder)
    text = training_text(chosen, corpus, read_entries(chosen, corpus))
    text.noise = replace(text.noise, limit=16)  # so that some sentences and texts do not fit
    sentences = np.arange(300)
    noised = text.noised(text.texts[0], sentences, 0 * sentences)
    for n in sentences:
        length, count = noised.source_lengths[n], noised.target_lengths[n]
        positions = noised.positions[n, :count]
        assert count and noised.source[n, length - 1] == EOS
        assert (np.diff(positions, append=length - 1) > 0).all()
        spelt = corpus.spellings.take(text.texts[0].text.row(n))
        for label, previous, at in zip(
            noised.labels[n], noised.previous[n], positions, strict=False
        ):
            word = noised.origins[n, at]
            index = spelt.offsets[word] + at - list(noised.origins[n]).index(word)
            assert (label, previous) == (spelt.values[index], [EOS, *spelt.values][index])
        assert set(np.flatnonzero(noised.source[n, :length] == MASK)) <= set(positions)


def test_a_preview_shows_each_decision_and_follows_edits(settings):
    plan = '[None, "keep", {"show": "x y"}, {"show": ""}, {"show": "fez", "predict": True}]'
    code = f"{HEAD}return ({plan} * 9)[: len(words)]"
    shown = rows(preview(settings(code), 1, "dek dep dez dik dip"))
    assert [text.replace("[MASK]", "") for text in shown["input"]] == [
        *("dek", "dep", "x y", "[DELETED]", "fez")
    ]
    assert shown["predict"] == ["", "dep", "", "", "dip"]
    edited = rows(preview(settings(code.replace("keep", "mask")), 1, "dek dep dez dik dip"))
    assert edited["input"][1].startswith("[MASK]")


def test_a_scheme_gets_the_rates_and_the_language_that_it_names(settings):
    code = "def mask(w, s, l, rng, language, mask_rate):\n    return [{'show': f'{language}"
    code += "{mask_rate}', 'predict': True}] + [None] * (len(w) - 1)"
    assert rows(preview(settings(code, mask_rate=0.4), 1, "dek dep"))["input"][0] == "en0.4"
    with pytest.raises(ConfigError, match="does not take keep_share"):
        preview(settings(code, keep_share=0.3), 1, None)


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        (HEAD + "return [lexicon[w] for w in words]", "line 4: KeyError"),
        (HEAD + "return [", "line 4: SyntaxError"),
        (HEAD + "raise SystemExit(3)", "line 4: SystemExit"),
        ("\nimport no_such_module", "line 2: ModuleNotFoundError"),
        (HEAD + "pass", "line 3: mask returned None; return a list"),
        (HEAD + "return ['mask']", r"line 3: mask returned 1 items for the \d words"),
        (HEAD + "return words", "line 3: mask returned '.*' for '.*give None"),
        (HEAD + "return [['mask'] * 9 for w in words]", r"line 3: .*\(subwords: \d\)"),
        (HEAD + "return [{'text': w} for w in words]", "line 3: mask returned {'text'"),
        (HEAD + "return [None for w in words]", "line 3: mask predicts nothing"),
        (HEAD + "return random.choices([None, 'mask'], k=len(words))", "line 3: .*rng alone"),
        ("def mask(words): pass", "line 1: mask cannot be called.*words, subwords, lexicon, rng"),
        ("mask = 1", "has no function 'mask'"),
    ],
)
def test_faults_name_the_file_and_the_line(settings, code, complaint):
    with pytest.raises(ConfigError, match=rf"^my_noise\.py,? {complaint}"):
        preview(settings(code), 1, None)
