"""However an update is shared out or sped up, it is the same update.

Where there are GPUs, each test runs on them too, and `make gpu` selects those.
"""

import subprocess
import threading
from functools import partial
from types import SimpleNamespace

import pytest
import torch

from direct import Interrupted, Recorder, run_stage
from driving import descendants, wait_until
from workbench.errors import ConfigError, DeviceBusy, WorkbenchError
from workbench.stage import Stopped
from workbench_mt.neural import checkpoints, learner, optimizer
from workbench_mt.neural.hardware import computing
from workbench_mt.neural.stages import TRANSLATE

GPUS = torch.cuda.device_count()
needs_gpu = pytest.mark.skipif(not GPUS, reason="needs a GPU")
any_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
two_devices = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(GPUS < 2, reason="needs two"))]
)


@pytest.fixture
def train(start, tmp_path):
    """The loss curve and the last weights of a short run with dropout, in fp32 by default."""

    def run(name, device="cpu", objective="translation", context=None, **changes):
        context = context or Recorder(tmp_path / name, device)
        found = start(objective, context, **{"precision": "fp32"} | changes)
        weights = checkpoints.read(found.folder / "last.safetensors").tensors
        # A key's bias has no effect, so Adam makes steps of its gradient's rounding errors.
        weights = {name: w for name, w in weights.items() if "key_value.bias" not in name}
        return list(context.curves["train_loss"].values()), weights

    return run


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


def followers():
    found = descendants(lambda process: process.environ())
    return [process for process, variables in found.items() if "LOCAL_RANK" in variables]


@any_device
@pytest.mark.parametrize("objective", ["xlm", "mass", "translation"])
def test_pieces_add_up_to_the_whole(device, objective, train):
    whole = train("whole", device, objective)
    assert_same(train("pieces", device, objective, piece_tokens=100), whole)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_only_a_full_gpu_is_worth_another_try(device):
    context = SimpleNamespace(device=device, threads=1)
    with pytest.raises(WorkbenchError, match="out of memory") as raised, computing(context, "wait"):
        raise RuntimeError("CUDA error: out of memory")
    assert isinstance(raised.value, DeviceBusy) == (device == "cuda")


def test_a_lack_of_memory_makes_the_pieces_smaller(train, monkeypatch, capsys):
    expected, real = train("roomy"), learner.cross_entropy

    def cramped(states, *rest):
        torch.empty(2**58 if states.shape[1] > 90 else 0)
        return real(states, *rest)

    monkeypatch.setattr(learner, "cross_entropy", cramped)
    assert_same(train("cramped"), expected)
    assert "going on in pieces" in capsys.readouterr().out


@two_devices
def test_two_processes_take_over_from_one_and_end_with_its_weights(device, train, tmp_path):
    context = Interrupted(tmp_path / "two", device, stop_at=3)
    with pytest.raises(Stopped):
        train("two", context=context)
    assert_same(train("two", context=context, devices=2), train("one", device))
    assert not followers()


def test_another_node_joins_with_the_command_that_the_run_gives(train, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    script, statuses = tmp_path / "nodes" / "join.sh", []

    def join():
        wait_until(script.exists)
        statuses.append(subprocess.run(["sh", script], stdin=subprocess.DEVNULL).returncode)

    node = threading.Thread(target=join)
    node.start()
    assert_same(train("nodes", objective="xlm", nodes=2), train("one", objective="xlm"))
    node.join()
    assert statuses == [0]


@two_devices
def test_a_dead_follower_fails_the_run_and_keeps_its_checkpoint(device, train, tmp_path):
    class Killing(Recorder):
        def progress(self, done, total, note=""):
            if done == 5:
                followers()[0].kill()

    with pytest.raises(WorkbenchError, match="training processes ended"):
        train("run", context=Killing(tmp_path, device), devices=2)
    assert checkpoints.Checkpoints(tmp_path / "checkpoints").latest().facts["progress"]["step"] == 4
    assert not followers()


def test_a_run_that_waits_for_a_node_can_be_stopped(train, tmp_path):
    with pytest.raises(Stopped):
        train("run", context=Recorder(tmp_path, stop_requested=True), nodes=2)


@any_device
def test_fp16_follows_fp32_and_skips_what_overflows(device, train, monkeypatch):
    exact, _ = train("fp32", device)
    assert train("fp16", device, precision="fp16")[0] == pytest.approx(exact, rel=0.005)

    monkeypatch.setattr(optimizer, "_FIRST_SCALE", 2.0**26)
    losses, weights = train("overflowing", device, precision="fp16", steps=30)
    assert all(weight.isfinite().all() for weight in weights.values())
    assert losses[1] > exact[1] and losses[-1] < 0.95 * losses[0]


@needs_gpu
@pytest.mark.parametrize("objective", ["xlm", "mass", "translation"])
@pytest.mark.parametrize("settings", ["graphs", "compile", "graphs compile"])
def test_graphs_and_compiling_match_the_plain_path_on_cuda(objective, settings, train, capsys):
    faster = train("faster", "cuda", objective, **dict.fromkeys(settings.split(), True))
    assert "Going on without" not in capsys.readouterr().out
    assert_same(faster, train("plain", "cuda", objective))


@needs_gpu
def test_decoding_on_cuda_matches_the_cpu(toy_model, tmp_path):
    contexts = (Recorder(tmp_path / device, device) for device in ("cpu", "cuda"))
    found = [run_stage(TRANSLATE, c.folder, c, model=toy_model).path.read_text() for c in contexts]
    assert found[0] == found[1]


def test_the_network_compiles_whole_and_graphs_that_fail_are_left_out(train, monkeypatch, capsys):
    """The compiler only traces here, which is quick. A CPU run has no graph to record."""
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="eager", fullgraph=True))
    assert_same(train("asked", graphs=not GPUS, compile=True), train("plain"))
    log = capsys.readouterr().out
    assert "without the setting `compile`" not in log
    assert ("without the setting `graphs`" in log) == (not GPUS)


def test_fairseq_refuses_what_it_would_ignore(train):
    with pytest.raises(ConfigError, match="native engine"):
        train("run", engine="fairseq", devices=2)
