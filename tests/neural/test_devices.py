"""However an update is shared out or sped up, it is the same update.

Where there are GPUs, each test runs on them too, and `make gpu` selects those.
"""

import subprocess
import threading
from functools import partial
from types import SimpleNamespace

import pytest
import torch

from direct import Interrupted, Recorder
from driving import descendants, wait_until
from workbench.errors import ConfigError, DeviceBusy, WorkbenchError
from workbench.stage import Stopped
from workbench_mt.neural import checkpoints, fusing, learner, loss, optimizer
from workbench_mt.neural.hardware import computing

GPUS = torch.cuda.device_count()
needs_gpu = pytest.mark.skipif(not GPUS, reason="needs a GPU")
any_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
two_devices = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(GPUS < 2, reason="needs two"))]
)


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


def test_fusible_steps_compile_whole(train, monkeypatch, capsys, leave_kernels):
    """The compiler only traces here, which is quick."""
    leave_kernels()
    traced = []

    def trace(graph, _):
        traced.append(graph)
        return graph

    monkeypatch.setattr(fusing, "_compiled", partial(torch.compile, backend=trace, fullgraph=True))
    torch.compiler.reset()
    expected = train("plain", consistency=1.0)
    assert not traced
    assert_same(train("compiled", consistency=1.0, compile=True), expected)
    assert traced and "Going on without" not in capsys.readouterr().out


def test_graphs_that_fail_are_left_out(train, monkeypatch, capsys):
    monkeypatch.delattr(torch.cuda, "Stream")
    assert_same(train("asked", graphs=True), train("plain"))
    assert "without the setting `graphs`" in capsys.readouterr().out


@any_device
def test_a_missing_compiler_costs_only_the_compiling(
    device, train, monkeypatch, capsys, leave_kernels
):
    leave_kernels()
    monkeypatch.setattr(fusing, "_compiled", lambda _: subprocess.run(["no-such-compiler"]))
    assert_same(train("asked", device, compile=True), train("plain", device))
    log = capsys.readouterr().out
    assert log.count("Going on without") == log.count("without the setting `compile`") == 1


@pytest.mark.usefixtures("either_path")
def test_words_that_fill_up_the_vocabulary_change_nothing(train, monkeypatch):
    expected = train("plain", consistency=1.0)
    monkeypatch.setitem(loss._SIDES_MULTIPLE, "cpu", 128)
    assert_same(train("filled", consistency=1.0), expected)


def test_fairseq_refuses_what_it_would_ignore(train):
    with pytest.raises(ConfigError, match="native engine"):
        train("run", engine="fairseq", devices=2)
