"""Runs whose updates are made by fairseq's own trainer."""

import os
import signal
from dataclasses import dataclass, replace

import psutil
import pytest

from direct import Recorder, as_input, run_stage
from driving import wait_until
from workbench.errors import WorkbenchError
from workbench.stage import Stopped
from workbench_mt.fairseq_engine import engine
from workbench_mt.neural import checkpoints
from workbench_mt.neural.stages import FINETUNE, PRETRAIN

pytestmark = pytest.mark.usefixtures("installed")


def trainers():
    children = psutil.Process().children()
    return [c for c in children if c.status() != "zombie" and "launcher.py" in c.cmdline()[1]]


@dataclass
class Interrupted(Recorder):
    stop_at: int = 0
    kill_at: int = 0

    def progress(self, done, total, note=""):
        self.stop_requested = done == self.stop_at
        if done == self.kill_at:
            os.kill(trainers()[0].pid, signal.SIGKILL)


@pytest.fixture
def start(toy, toy_lexicon, small):
    def run(objective, context, **changes):
        given = {"corpus": toy, "steps": 40, "valid_steps": 20, "learning_rate": 0.005, **small}
        given |= {"engine": "fairseq", "dropout": 0.1, "checkpoint_steps": 10, **changes}
        if objective == "translation":
            return run_stage(FINETUNE, context.folder, context, direction="en-de", **given)
        given |= {"objective": objective, "lexicon": toy_lexicon}
        return run_stage(PRETRAIN, context.folder, context, **given)

    return run


@pytest.mark.parametrize("objective", ["mass", "translation"])
def test_it_learns_as_ours_does_and_resumes_exactly(objective, start, tmp_path):
    native, calm = Recorder(tmp_path / "native"), Recorder(tmp_path / "calm")
    ours, theirs = start(objective, native, engine="native").run, start(objective, calm)
    assert calm.curves.keys() == native.curves.keys()
    assert theirs.run.results.keys() == ours.results.keys()
    for name in ("valid_ppl", "source_tokens", "target_tokens"):
        assert theirs.run.results[name] == pytest.approx(ours.results[name], rel=0.15)
    for name in ("train_loss", "epoch"):
        assert calm.curves[name][40] == pytest.approx(native.curves[name][40], rel=0.2)
    assert calm.curves["train_loss"][40] < 0.7 * calm.curves["train_loss"][1]

    rough = Interrupted(tmp_path / "rough")
    if objective == "mass":
        rough.stop_at, ending = 25, pytest.raises(Stopped)
    else:
        rough.kill_at, ending = 25, pytest.raises(WorkbenchError, match=r"signal 9.*resume")
    with ending:
        start(objective, rough)
    assert not trainers()
    resumed_from = rough.stop_at or 20
    rough.stop_at = rough.kill_at = 0
    for expected in (resumed_from, 40):  # the second time, as if killed just before being done
        resumed = start(objective, rough)
        assert resumed.run.results["resumed_from_step"] == expected
        assert resumed.path.read_bytes() == theirs.path.read_bytes()
        assert rough.curves["train_loss"] == calm.curves["train_loss"]
    assert rough.curves["epoch"][40] > 1.5  # so the order of a later epoch was restored too
    assert [path.suffix for path in (rough.folder / "checkpoints").iterdir()] == [".safetensors"]


def test_weights_pass_between_the_engines_unchanged(start, tmp_path):
    given = {"decay": "inverse-sqrt", "steps": 20, "fairseq_batches": "sorted"}
    pretrained = start("xlm", Recorder(tmp_path / "xlm"), **given)
    assert max(pretrained.run.results["valid_ppl"].values()) < 150  # chance is over 300
    ours = start("translation", Recorder(tmp_path / "a"), init=pretrained, engine="native")
    theirs = start("translation", Recorder(tmp_path / "b"), init=ours, learning_rate=0.0, steps=1)
    assert theirs.run.results["valid_ppl"] == pytest.approx(ours.run.results["valid_ppl"], rel=1e-5)


def test_divergence_names_the_remedy_and_keeps_a_good_checkpoint(start, tmp_path):
    with pytest.raises(WorkbenchError, match="lower learning_rate"):
        start("translation", Recorder(tmp_path), learning_rate=1e30, fairseq_batches="sorted")
    assert checkpoints.Checkpoints(tmp_path / "checkpoints").latest().facts["progress"]["step"] == 1


def test_it_trains_on_a_users_own_noise_and_keeps_steps(start, tmp_path):
    code = tmp_path / "my_noise.py"
    code.write_text("def mask(words, *_):\n    return ['mask'] * len(words)\n")
    noise = replace(as_input(code), member="mask")
    run = start("xlm", Recorder(tmp_path / "run"), noise=noise, steps=6, keep_steps=3)
    assert run.run.results["target_tokens"] > 0.7 * run.run.results["source_tokens"]
    early, late = ((run.folder / "steps" / f"{n}.safetensors") for n in (3, 6))
    assert late.read_bytes() == (run.folder / "last.safetensors").read_bytes()
    assert not checkpoints.load_network(early).embedding.equal(
        checkpoints.load_network(late).embedding
    )


@pytest.mark.parametrize(("objective", "batches"), [("xlm", "shuffled"), ("translation", "sorted")])
def test_other_processes_can_load_the_data(objective, batches, start, tmp_path, monkeypatch):
    """As they do beside a GPU. They end with the run."""
    usual = engine.train_options
    monkeypatch.setattr(engine, "train_options", lambda *given: usual(*given) | {"num_workers": 1})
    run = start(objective, Recorder(tmp_path), steps=3, fairseq_batches=batches).run
    assert run.results["steps"] == 3

    def loaders():
        folders = (each.info["cwd"] or "" for each in psutil.process_iter(["cwd"]))
        return [folder for folder in folders if folder.startswith(str(tmp_path))]

    wait_until(lambda: not loaders())
