"""Weights kept along the way, and finishing with the best so far."""

from dataclasses import dataclass, replace

import pytest

from direct import Interrupted, Killed, Recorder
from workbench.errors import ConfigError
from workbench_mt.neural import checkpoints


@dataclass
class Finished(Interrupted):
    finish_at: int = 0

    def progress(self, done, total, note=""):
        self.finish_requested = done == self.finish_at
        super().progress(done, total, note)


def kept(run):
    return {path.name: path.read_bytes() for path in (run.folder / "steps").iterdir()}


def test_kept_steps_survive_a_kill_and_change_nothing_else(start, tmp_path):
    calm = start("xlm", Recorder(tmp_path / "calm"), keep_steps=3)
    rough = Interrupted(tmp_path / "rough", kill_at=7)
    with pytest.raises(Killed):
        start("xlm", rough, keep_steps=3)
    rough.kill_at = 0
    assert kept(start("xlm", rough, keep_steps=3)) == kept(calm)
    assert calm.run.results["kept_steps"] == [3, 6, 9, 12]
    plain = start("xlm", Recorder(tmp_path / "plain"))
    assert kept(calm)["12.safetensors"] == (plain.folder / "last.safetensors").read_bytes()


def test_a_step_that_will_not_be_kept_is_refused_before_any_training(start, tmp_path):
    parent = start("xlm", Recorder(tmp_path / "parent"), keep_steps=5)
    for step in ("7", "15"):
        planned = replace(parent, member=step, run=replace(parent.run, done=False))
        with pytest.raises(ConfigError, match=f"will not keep step {step}"):
            start("translation", Recorder(tmp_path / "child"), init=planned)


@pytest.mark.parametrize(("step", "validations"), [(2, [2]), (6, [6]), (8, [6, 8])])
def test_finishing_early_validates_and_keeps_the_best(step, validations, start, tmp_path):
    context = Finished(tmp_path, finish_at=step)
    run = start("translation", context)
    results, curve = run.run.results, context.curves["valid_ppl/ug"]
    assert list(curve) == validations
    assert results["finished_early"] and results["steps"] == step
    assert results["valid_ppl"] == curve[checkpoints.read(run.path).facts["step"]]


def test_finishing_at_the_last_step_is_not_early(start, tmp_path):
    assert "finished_early" not in start("xlm", Finished(tmp_path, finish_at=12)).run.results
