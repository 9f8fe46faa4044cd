"""Training on several devices with torch.distributed.

The run's own process is rank 0. It reads the data, validates and saves, and sends each batch to
followers that torchrun starts. They meet through files, so no rendezvous port is opened.
"""

import ctypes
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import cast

import numpy as np
import torch
from torch import Tensor, distributed

from workbench.errors import WorkbenchError
from workbench.files import atomic_path
from workbench.stage import Context, Stopped
from workbench_mt.neural.batches import Batch, Geometry
from workbench_mt.neural.learner import Learner, Method
from workbench_mt.neural.model import Shape

_PR_SET_PDEATHSIG = 1
_SECONDS_TO_LEAVE = 20
_PATIENCE = timedelta(minutes=10)
_PATIENCE_FOR_ORDERS = timedelta(days=7)
"""A follower waits while rank 0 validates. It learns at once if that process dies."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """All that a follower needs to know."""

    shape: Shape
    method: Method
    geometry: Geometry
    device: str
    size: int

    @classmethod
    def read(cls, folder: Path) -> Plan:
        plain = json.loads((folder / "plan.json").read_text())
        plain["shape"], plain["method"] = Shape(**plain["shape"]), Method(**plain["method"])
        return cls(**plain | {"geometry": Geometry(*plain["geometry"])})


class Team:
    """One process's connection to the others. Making it gives all of them rank 0's state."""

    def __init__(self, folder: Path, plan: Plan, learner: Learner) -> None:
        self.geometry = plan.geometry
        distributed.init_process_group(
            "nccl" if plan.device == "cuda" else "gloo",
            store=distributed.FileStore(str(folder / "store"), plan.size),
            rank=learner.rank,
            world_size=plan.size,
            timeout=_PATIENCE,
        )
        patience = _PATIENCE_FOR_ORDERS if learner.rank else _PATIENCE
        self.orders = cast(
            distributed.ProcessGroup, distributed.new_group(backend="gloo", timeout=patience)
        )
        for tensor in (learner.optimizer.weights, *learner.optimizer.state.values()):
            distributed.broadcast(tensor, 0)

    def add_up(self, tensor: Tensor) -> None:
        with _together():
            distributed.all_reduce(tensor)

    def disband(self) -> None:
        """Close the connections, at which the followers leave."""
        distributed.destroy_process_group()
        del self.orders

    def _order(self) -> np.ndarray:
        rows, source_slots, target_slots = self.geometry
        return np.zeros(3 + rows * (4 * source_slots + 6 * target_slots), np.int64)

    def send(self, step: int, batch: Batch) -> None:
        order = self._order()
        filled = np.concatenate([[step, *batch[4:]], *(part.ravel() for part in batch[:4])])
        order[: len(filled)] = filled
        with _together():
            distributed.broadcast(torch.from_numpy(order), 0, self.orders)

    def receive(self) -> Iterator[tuple[int, Batch]]:
        """Each step and batch, until rank 0 leaves. Whether that was well is for it to report."""
        rows, source_slots, target_slots = self.geometry
        while True:
            order = self._order()
            try:
                distributed.broadcast(torch.from_numpy(order), 0, self.orders)
            except RuntimeError:
                return
            step, read, count = order[:3].tolist()
            ends = np.cumsum([3, 4 * rows * source_slots, 4 * rows * target_slots, count, count])
            _, source, target, predicted, labels, _ = np.split(order, ends)
            sides = source.reshape(4, rows, -1), target.reshape(4, rows, -1)
            yield step, Batch(*sides, predicted, labels, read, count)


def _ended() -> WorkbenchError:
    return WorkbenchError(
        "another of the run's training processes ended or fell silent; the run's log may say why. "
        "Resume the run to go on from its last checkpoint."
    )


@contextmanager
def _together() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise _ended() from error


def _torchrun(folder: Path, nodes: int, processes: int, *arguments: str) -> list[str]:
    return [
        *("env", "TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1"),
        *(sys.executable, "-P", "-m", "torch.distributed.run"),
        *(f"--nnodes={nodes}", f"--nproc-per-node={processes}", "--max-restarts=0"),
        *("--rdzv-backend=c10d", f"--rdzv-endpoint={folder / 'rendezvous'}", "--rdzv-id=train"),
        *("--rdzv-conf=store_type=file,join_timeout=3600", "--local-addr=localhost"),
        *("--module", "workbench_mt.neural.follower", str(folder), *arguments),
    ]


@contextmanager
def led(plan: Plan, learner: Learner, nodes: int, context: Context) -> Iterator[Team]:
    """Gather the followers: those of this node by starting them, and the rest by waiting."""
    parent, join = context.folder.absolute() / "checkpoints", context.folder / "join.sh"
    # It is left behind, since torchrun on another node hangs if its file goes while it is leaving.
    folder = Path(mkdtemp(prefix="team-", dir=parent))
    (folder / "plan.json").write_text(json.dumps(asdict(plan)))
    each = plan.size // nodes
    agents = nodes - (each == 1)  # with one device, this node has no follower
    threads = max(1, context.threads // each)
    torch.set_num_threads(threads)
    if nodes == 1:
        for library in ("GLOO", "NCCL"):
            os.environ.setdefault(f"{library}_SOCKET_IFNAME", "lo")
    else:
        with atomic_path(join) as script:
            script.write_text(f"exec {shlex.join(_torchrun(folder, agents, each))}\n")
        print(f"On each of {nodes - 1} other node(s), run: sh {shlex.quote(str(join.absolute()))}")
    agent = team = None
    try:
        if each > 1:
            agent = subprocess.Popen(
                _torchrun(folder, agents, each - 1, "beside-leader"),
                env=os.environ | {"OMP_NUM_THREADS": str(threads)},
                stdin=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C and hang-ups are for the run, which then saves
                preexec_fn=partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGTERM),
            )
        while (ready := len(list(folder.glob("ready-*")))) < plan.size - 1:
            context.progress(0, 1, f"waiting for {plan.size - 1 - ready} training process(es)")
            if context.stop_requested:
                raise Stopped
            if agent and agent.poll() is not None:
                raise _ended()
            time.sleep(0.1)
        with _together():
            team = Team(folder, plan, learner)
        yield team
    finally:
        join.unlink(missing_ok=True)
        if team:
            team.disband()
        if agent:
            # Other nodes' agents wait for this one to see its followers leave.
            with suppress(subprocess.TimeoutExpired):
                agent.wait(_SECONDS_TO_LEAVE if team else 0)
            agent.terminate()
            agent.wait()
