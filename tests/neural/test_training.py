import json
import math

import pytest
import safetensors.torch
import torch

from direct import Interrupted, Killed, Recorder, run_stage
from workbench.errors import DataError, WorkbenchError
from workbench.stage import Stopped
from workbench_mt.neural import checkpoints, finetune, learner
from workbench_mt.neural.stages import FINETUNE, PRETRAIN


def outcome(run, context):
    """All that does not depend on the clock or on interruptions."""
    varying = ("tokens_per_second", "resumed_from_step")
    return (
        [(run.folder / f"{name}.safetensors").read_bytes() for name in ("best", "last")],
        {name: value for name, value in run.run.results.items() if name not in varying},
        {
            name: list(points) if name in varying else points
            for name, points in context.curves.items()
        },
    )


def test_a_tiny_model_learns_a_toy_language(toy_model):
    assert toy_model.run.results["valid_bleu"] > 90
    assert toy_model.run.results["valid_ppl"] < 1.5


@pytest.mark.parametrize("objective", ["xlm", "mass"])
def test_pretraining_learns_which_words_belong_to_each_language(objective, toy, small, tmp_path):
    given = {"objective": objective, "steps": 100, "learning_rate": 0.01, **small}
    results = run_stage(PRETRAIN, tmp_path, corpus=toy, **given).run.results
    assert list(results["valid_ppl"]) == ["ug", "en"]
    # Sentences are random draws from 24 words, so a far lower figure would mean a leak.
    assert all(10 < ppl < 30 for ppl in results["valid_ppl"].values())


@pytest.mark.parametrize("objective", ["xlm", "mass", "translation"])
def test_resuming_is_exact(objective, start, tmp_path):
    calm, rough = Interrupted(tmp_path / "calm"), Interrupted(tmp_path / "rough")
    expected = outcome(start(objective, calm), calm)
    for rough.stop_at, rough.kill_at in [(0, 1), (0, 3), (0, 7), (6, 0), (9, 0), (0, 12)]:
        with pytest.raises(Stopped if rough.stop_at else Killed):
            start(objective, rough)
    rough.kill_at = 0
    resumed = start(objective, rough)
    assert resumed.run.results["resumed_from_step"] == 9
    assert outcome(resumed, rough) == expected
    # Killed between finishing and being marked as done.
    assert outcome(start(objective, rough), rough) == expected
    assert [path.name for path in (rough.folder / "checkpoints").iterdir()] == [
        "step-000000012.safetensors"
    ]


def test_resuming_between_two_reports_keeps_the_loss_curve(start, tmp_path):
    calm, rough = Interrupted(tmp_path / "calm"), Interrupted(tmp_path / "rough", stop_at=33)
    given = {"steps": 100, "valid_steps": 100, "checkpoint_steps": 100, "batch_tokens": 64}
    with pytest.raises(Stopped):
        start("xlm", rough, **given)
    assert 33 not in rough.curves["train_loss"]
    assert outcome(start("xlm", rough, **given), rough) == outcome(
        start("xlm", calm, **given), calm
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-99],
        lambda data: b"",
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    ],
    ids=["cut short", "empty", "one bit"],
)
def test_a_damaged_checkpoint_falls_back_to_the_one_before(damage, start, tmp_path):
    calm, rough = Interrupted(tmp_path / "calm"), Interrupted(tmp_path / "rough", kill_at=10)
    with pytest.raises(Killed):
        start("xlm", rough)
    newest = max((rough.folder / "checkpoints").iterdir())
    newest.write_bytes(damage(newest.read_bytes()))
    rough.kill_at = 0
    resumed = start("xlm", rough)
    assert resumed.run.results["resumed_from_step"] == 4
    assert outcome(resumed, rough) == outcome(start("xlm", calm), calm)


def test_checkpoints_are_also_written_by_time(start, tmp_path):
    context = Interrupted(tmp_path, kill_at=8)
    with pytest.raises(Killed):
        start("xlm", context, checkpoint_minutes=0.0)
    assert checkpoints.Checkpoints(tmp_path / "checkpoints").latest().facts["progress"]["step"] == 7


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "step-000000001.safetensors"
    safetensors.torch.save_file(
        {}, path, {"workbench": json.dumps({"format": checkpoints.FORMAT + 1})}
    )
    with pytest.raises(DataError, match="upgrade"):
        checkpoints.Checkpoints(tmp_path).latest()
    assert path.exists()


def test_early_stopping_keeps_the_best_weights_and_survives_a_resume(start, tmp_path, monkeypatch):
    context = Interrupted(tmp_path / "run", stop_at=7)
    bleu = [5.0, 9.0, 8.0, 7.0, 30.0]
    monkeypatch.setattr(finetune, "corpus_bleu", lambda *_: bleu[len(context.curves["valid_bleu"])])
    given = {"valid_steps": 2, "patience": 2, "decay": "inverse-sqrt", "warmup": 0.0}
    with pytest.raises(Stopped):
        start("translation", context, **given)
    run = start("translation", context, **given)
    results = run.run.results
    assert (results["steps"], results["best_step"], results["valid_bleu"]) == (8, 4, 9.0)
    assert results["stopped_early"]

    start("translation", Recorder(tmp_path / "short"), steps=4, **given)
    at_step_four = checkpoints.read(tmp_path / "short" / "last.safetensors").tensors
    torch.testing.assert_close(checkpoints.read(run.path).tensors, at_step_four, rtol=0, atol=0)


def test_a_finished_run_trains_further_without_its_checkpoints(toy, toy_model, tmp_path):
    for path in (toy_model.folder / "checkpoints").iterdir():
        path.unlink()
    given = {"corpus": toy, "init": toy_model, "steps": 2, "learning_rate": 1e-5}
    child = run_stage(FINETUNE, tmp_path / "child", direction="ug-en", **given).run
    assert child.settings["width"] == toy_model.run.settings["width"]
    assert child.results["valid_bleu"] > 90
    encoder = run_stage(PRETRAIN, tmp_path / "xlm", objective="xlm", **given)
    embeddings = (checkpoints.load_network(run.path).embedding for run in (encoder, toy_model))
    assert torch.allclose(*embeddings, atol=1e-3)


def test_validation_noise_is_the_same_for_every_run(toy, toy_lexicon, small, tmp_path):
    given = {"corpus": toy, "objective": "mass", "steps": 1, **small}
    parent = run_stage(PRETRAIN, tmp_path / "parent", **given)
    given |= {"init": parent, "learning_rate": 0.0, "batch_tokens": 100, "dropout": 0.3}
    other = run_stage(PRETRAIN, tmp_path / "b", lexicon=toy_lexicon, seed=9, mask_rate=0.2, **given)
    assert other.run.results["valid_ppl"] == pytest.approx(
        parent.run.results["valid_ppl"], rel=1e-5
    )


@pytest.mark.parametrize("bad_step", [5, 6, 8], ids=["in training", "at validation", "at saving"])
def test_a_nan_names_the_remedy_and_keeps_a_good_checkpoint(bad_step, start, tmp_path, monkeypatch):
    monkeypatch.setattr(learner, "schedule", lambda step, *_: math.inf if step == bad_step else 1)
    with pytest.raises(WorkbenchError, match="lower learning_rate"):
        start("translation", Recorder(tmp_path))
    kept = checkpoints.Checkpoints(tmp_path / "checkpoints").latest()
    assert kept.facts["progress"]["step"] == 4 and kept.tensors["weights"].isfinite().all()


def test_running_out_of_memory_names_the_remedy(start, tmp_path, monkeypatch):
    monkeypatch.setattr(learner, "cross_entropy", lambda *_: torch.empty(2**58))
    with pytest.raises(WorkbenchError, match=r"out of memory.*smaller network"):
        start("xlm", Recorder(tmp_path))


def test_the_first_step_exercises_validation_and_saving(start, tmp_path, monkeypatch):
    scored = []
    monkeypatch.setattr(finetune, "corpus_bleu", lambda lines, *_: scored.append(lines) or 0.0)
    context = Interrupted(tmp_path, kill_at=2)
    with pytest.raises(Killed):
        start("translation", context)
    assert len(scored) == 1 and "valid_bleu" not in context.curves
    assert len(list((tmp_path / "checkpoints").iterdir())) == 1


def test_the_mean_of_recent_weights_is_kept_if_it_validates_best(start, tmp_path, monkeypatch):
    given = {"valid_steps": 2, "decay": "inverse-sqrt", "warmup": 0.0}
    ends = [start("translation", Recorder(tmp_path / str(n)), steps=n, **given) for n in (6, 8)]
    ends = [checkpoints.read(run.folder / "last.safetensors").tensors for run in ends]
    for last, averaged in [(9.0, 2), (1.0, 1)]:
        bleu = iter([0.0, 2.0, 3.0, 4.0, 5.0, last])
        monkeypatch.setattr(finetune, "corpus_bleu", lambda *_, bleu=bleu: next(bleu))
        context = Interrupted(tmp_path / f"mean-{last}", stop_at=7)
        with pytest.raises(Stopped):
            start("translation", context, steps=8, average=2, **given)
        run = start("translation", context, steps=8, average=2, **given)
        assert run.run.results["averaged"] == averaged
        mean = {name: sum(end[name] for end in ends[-averaged:]) / averaged for name in ends[0]}
        torch.testing.assert_close(checkpoints.read(run.path).tensors, mean)
