"""A toy corpus, and real fairseq, which `make test` installs. Tests that need it skip without."""

from importlib import import_module
from itertools import product

import numpy as np
import pytest

from small_corpus import prepare_pairs
from workbench_mt.fairseq_engine import USER_DIR, adjustments, installation

GERMAN = ["".join(letters) for letters in product("bklm", "aü", "rsn")]
ENGLISH = ["".join(letters) for letters in product("dfgh", "ei", "kpz")]


@pytest.fixture(autouse=True)
def own_interpreter(monkeypatch):
    monkeypatch.delenv(installation.VARIABLE, raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def installed():
    if installation.survey(None).missing:
        pytest.skip("needs `workbench setup fairseq`")


@pytest.fixture(scope="session")
def fairseq(installed):
    """The package, in this process and with our user directory."""
    adjustments.install()
    module = import_module("fairseq")
    import_module(f"workbench_mt.fairseq_engine.{USER_DIR.name}")
    return module


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """Word for word. Its folder has a name that fairseq's options could not hold."""
    rng = np.random.default_rng(0)

    def pairs(count):
        drawn = [rng.choice(len(GERMAN), rng.integers(3, 9), replace=False) for _ in range(count)]
        return [tuple(" ".join(side[i] for i in s) for side in (GERMAN, ENGLISH)) for s in drawn]

    return prepare_pairs(
        tmp_path_factory.mktemp("toy") / "it's a:${b}",
        pairs(200),
        valid=pairs(20),
        test=[*pairs(5), ("", ""), ("bar 猫", "dek 猫")],
        mono=list(zip(*pairs(30), strict=True)),
        merges=30,
    )


@pytest.fixture(scope="session")
def toy_lexicon(tmp_path_factory):
    path = tmp_path_factory.mktemp("lexicon") / "lexicon.tsv"
    path.write_text("".join(f"{a}\t{b}\n" for a, b in zip(GERMAN, ENGLISH, strict=True)), "utf-8")
    return path


@pytest.fixture(scope="session")
def small():
    return {"layers": 1, "width": 32, "heads": 2, "feed_forward": 64, "batch_tokens": 256}
