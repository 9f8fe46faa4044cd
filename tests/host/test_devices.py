from types import SimpleNamespace

import pytest

from workbench.workers.devices import Gpu, Machine, environment, visible
from workbench.workers.liveness import this_host

GB = 1 << 30


def card(index, used=0, processes=0):
    return Gpu(index, f"GPU-{index}{index}ab", "card", 0, used, 80 * GB, processes)


def run(wanted_device="auto", threads=None, count=1, **more):
    return SimpleNamespace(
        wanted_device=wanted_device, threads=threads, wanted_devices=count, **more
    )


@pytest.mark.parametrize(
    ("allowed", "indices"),
    [(None, [0, 1, 2]), ("", []), ("-1", []), ("2, 0", [2, 0]), ("GPU-11", [1]), ("0,7,1", [0])],
)
def test_cuda_visible_devices_is_honoured(allowed, indices):
    assert [gpu.index for gpu in visible([card(0), card(1), card(2)], allowed)] == indices


def test_only_a_gpu_that_nobody_uses_is_taken():
    cards = [card(0, processes=1), card(1, used=30 * GB), card(2), card(3, used=GB // 2)]
    starting = run(host=this_host(), gpu=cards[2].uuid, core_set="", threads=2)
    elsewhere = run(host="far", gpu=cards[3].uuid, core_set="", threads=2)
    machine = Machine([starting, elsewhere], cards, cores=32)
    slot = machine.reserve(run())
    assert slot.device == "cuda:3"
    assert environment(slot)["CUDA_VISIBLE_DEVICES"] == cards[3].uuid
    assert machine.reserve(run()) is None
    assert machine.reserve(run("cpu")).gpu is None


def test_cores_are_shared_among_rivals_and_never_oversubscribed():
    machine = Machine([], [], cores=8)
    assert [machine.reserve(run(), rivals).threads for rivals in (3, 2, 1)] == [2, 3, 3]
    assert machine.reserve(run()) is None
    assert not machine.can_ever_run(run("cuda"))


def test_a_resumed_run_waits_for_the_threads_that_it_had():
    machine = Machine([], [], cores=4)
    assert machine.reserve(run(threads=3)).threads == 3
    assert machine.reserve(run(threads=2)) is None


def test_a_run_on_several_gpus_reserves_them_all_and_is_not_overtaken():
    cards = [card(index) for index in range(4)]
    machine = Machine([], cards, cores=32)
    slot = machine.reserve(run(count=3))
    assert slot.device == "cuda:0,1,2"
    assert environment(slot)["CUDA_VISIBLE_DEVICES"] == ",".join(c.uuid for c in cards[:3])

    later = Machine([run(**vars(slot))], cards, cores=32)
    assert later.free_gpus == cards[3:]
    assert later.reserve(run(count=2)) is None
    assert later.reserve(run()) is None
    assert not later.can_ever_run(run(count=5))
