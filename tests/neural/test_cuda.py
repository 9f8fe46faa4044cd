"""A GPU against the CPU, and its faster paths against its plain one. `make gpu` runs these."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from direct import Interrupted, Recorder, run_stage
from workbench.stage import Stopped
from workbench_mt.corpus.store import Corpus
from workbench_mt.neural import learner
from workbench_mt.neural.checkpoints import load_network
from workbench_mt.neural.pair_scores import score_pairs
from workbench_mt.neural.stages import TRANSLATE

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
any_objective = pytest.mark.parametrize("objective", ["xlm", "mass", "translation"])
CLOSE = {"rtol": 1e-4, "atol": 1e-4}


@any_objective
def test_training_matches_the_cpu(objective, train):
    """Without dropout, since the two draw different masks."""
    found, expected = (train(name, name, objective, dropout=0.0) for name in ("cuda", "cpu"))
    assert_close(found, expected, **CLOSE)


@pytest.mark.parametrize("compile", [False, True], ids=["graphs", "compiled"])
@pytest.mark.parametrize("objective", ["xlm", "mass", "translation", "r-drop"])
def test_graphs_and_compiling_match_the_plain_path(objective, compile, train, monkeypatch, capsys):
    torch.compiler.reset()
    monkeypatch.setattr(learner, "_LABELS_MULTIPLE", 16)  # so that shapes vary
    given = {"objective": objective, "device": "cuda"}
    if objective == "r-drop":
        given |= {"objective": "translation", "consistency": 1.0}
    expected = train("plain", graphs=False, **given)
    assert_close(train("faster", graphs=True, compile=compile, **given), expected, **CLOSE)
    halved, _ = train("half", graphs=True, compile=compile, precision="auto", **given)
    assert halved == pytest.approx(expected[0], rel=0.005)
    assert "Going on without" not in capsys.readouterr().out


def test_a_run_resumes_where_it_stopped(train, tmp_path):
    context = Interrupted(tmp_path / "stopped", "cuda", stop_at=7)
    with pytest.raises(Stopped):
        train("stopped", context=context)
    assert_close(train("stopped", context=context), train("whole", "cuda"), **CLOSE)


def test_a_full_card_makes_the_pieces_smaller(train, capsys):
    given = {"device": "cuda", "batch_tokens": 2**15, "feed_forward": 8192, "steps": 6}
    expected, _ = train("roomy", **given)
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(3e9 / torch.cuda.mem_get_info()[1])
    try:
        found, _ = train("cramped", graphs=True, **given)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert found == pytest.approx(expected, rel=1e-3)
    log = capsys.readouterr().out
    assert "going on in pieces" in log and "Going on without" not in log


@pytest.mark.parametrize("settings", [{}, {"nbest": 20}, {"sample": True}, {"precision": "half"}])
def test_decoding_matches_the_cpu(settings, toy_model, tmp_path):
    for device in ("cpu", "cuda"):
        context = Recorder(tmp_path / device, device)
        run_stage(TRANSLATE, context.folder, context, model=toy_model, **settings)
    found = {path.read_text() for path in tmp_path.glob("*/translations.txt")}
    assert len(found) == 1


def test_scores_of_pairs_match_the_cpu(toy, toy_model):
    texts = [Corpus(toy.folder).subword_text("test", language) for language in ("ug", "en")]
    networks = (load_network(toy_model.path).to(device) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(*(score_pairs(each, *texts, (0, 1)) for each in networks), atol=1e-3)


@any_objective
def test_fairseq_learns_as_the_native_engine_does(objective, train):
    given = {"steps": 40, "valid_steps": 40, "checkpoint_steps": 40, "precision": "auto"}
    found, expected = (
        np.mean(train(engine, "cuda", objective, engine=engine, **given)[0][-10:])
        for engine in ("fairseq", "native")
    )
    assert found == pytest.approx(expected, rel=0.1)
