"""The fairseq engine: its trainer in a process of its own, which `launcher` lets us steer.

fairseq batches the data and makes the updates. Its weights come back to our network whenever the
training loop validates or saves, so runs of both engines are measured and stored alike.
"""

import json
import math
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from workbench.errors import ConfigError, WorkbenchError
from workbench.files import remove_tree
from workbench.stage import Context
from workbench_mt.corpus.store import Corpus
from workbench_mt.fairseq_engine import conversion, data_bin, installation
from workbench_mt.fairseq_engine.train_options import (
    DATA,
    LEXICON,
    NOISE,
    START,
    as_flags,
    train_options,
)
from workbench_mt.neural.checkpoints import Saved
from workbench_mt.neural.datasets import ParallelText
from workbench_mt.neural.engine import Task, Update, diverged
from workbench_mt.neural.model import Network
from workbench_mt.neural.settings import PretrainSettings, TrainingSettings

_LAUNCHER = Path(__file__).with_name("launcher.py")
_OUT_OF_MEMORY = ("MemoryError", "out of memory", "can't allocate memory")


class FairseqEngine:
    """A context manager. The process starts at the first update, and ends on leaving."""

    def __init__(
        self,
        network: Network,
        task: Task,
        corpus: Corpus,
        settings: TrainingSettings,
        context: Context,
    ) -> None:
        self.network, self.corpus, self.settings, self.context = network, corpus, settings, context
        self.direction = task.dataset.languages if isinstance(task.dataset, ParallelText) else None
        self.options = train_options(settings, task, context) | conversion.model_options(
            network.shape, self.direction
        )
        self.weights = parameters_to_vector(network.parameters()).detach()
        vector_to_parameters(self.weights, network.parameters())
        self.log = context.folder / "fairseq.log"
        self.process: subprocess.Popen[str] | None = None
        self.step = self.visits = 0
        self.is_fresh = True

    def __enter__(self) -> "FairseqEngine":
        parent = self.context.folder / "checkpoints"
        parent.mkdir(exist_ok=True)
        for abandoned in parent.glob("fairseq-*"):
            remove_tree(abandoned)
        # A new name each time, in case the process of a killed attempt is still saving.
        self.folder = Path(mkdtemp(prefix="fairseq-", dir=parent))
        self.checkpoint = self.folder / "checkpoint_last.pt"
        return self

    def __exit__(self, *_: object) -> None:
        if self.process:
            with suppress(BrokenPipeError), self.process:
                self.process.kill()  # it has nothing to save, and may be deep in an update
        remove_tree(self.folder)

    def update(self, step: int) -> Update:
        self.step, self.is_fresh = step, False
        report = self._ask("update") if self.process else self._start()
        self.visits += report.pop("sentences")
        return Update(**report, visits=self.visits)

    def refresh(self) -> None:
        if not self.is_fresh:
            self._ask("save")
            state = conversion.load_checkpoint(self.checkpoint)["model"]
            conversion.from_fairseq(state, self.network, self.direction)
            self.is_fresh = True

    def state(self) -> Saved:
        """fairseq's whole checkpoint goes inside ours, and so under its checksum."""
        content = torch.from_numpy(np.fromfile(self.checkpoint, np.uint8))
        return Saved({"fairseq": content}, {"visits": self.visits})

    def restore(self, saved: Saved) -> None:
        self.checkpoint.write_bytes(saved.tensors["fairseq"].numpy().data)
        self.visits = saved.facts["visits"]

    def _lay_out_inputs(self) -> None:
        """Under plain relative names, since fairseq splits paths at colons and parses them."""
        if not self.checkpoint.exists():
            conversion.save_checkpoint(self.folder / START, self.network, self.direction)
        data = self.folder / DATA
        if isinstance(self.settings, PretrainSettings):
            data.symlink_to(self.corpus.folder.absolute())
            for name, given in ((LEXICON, self.settings.lexicon), (NOISE, self.settings.noise)):
                if given:
                    (self.folder / name).symlink_to(given.path.absolute())
        else:
            data.mkdir()
            data_bin.write_dictionaries(self.corpus, data)
            data_bin.write_pairs(self.corpus, data, ("train", "valid"))

    def _start(self) -> dict[str, Any]:
        self._lay_out_inputs()
        python, flags = self.settings.fairseq_python, as_flags(self.options)
        versions = installation.require(python).versions
        print(
            f"Training {len(self.weights):,} weights with fairseq {versions['fairseq']} and torch "
            f"{versions['torch']}, whose own log is {self.log.name}:\n"
            f"fairseq-train {shlex.join([DATA, *flags])}"
        )
        environment = os.environ | {
            "OMP_NUM_THREADS": str(self.context.threads),
            "TORCH_FORCE_WEIGHTS_ONLY_LOAD": "1",
            "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "0",
        }
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [python or sys.executable, _LAUNCHER, DATA, *flags],
                cwd=self.folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,  # Ctrl-C and hang-ups are for the run, which then saves
            )
        return self._ask(None)

    def _ask(self, order: str | None) -> dict[str, Any]:
        assert self.process and self.process.stdin and self.process.stdout
        if order:
            with suppress(BrokenPipeError):
                print(order, file=self.process.stdin, flush=True)
        if not (line := self.process.stdout.readline()):
            status = self.process.wait()
            ending = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
            raise WorkbenchError(f"fairseq {ending}; see {self.log}, then resume the run.")
        answer: dict[str, Any] = json.loads(line)
        if "error" not in answer:
            return answer
        print(answer["traceback"])
        cause = " ".join(f"{answer['error']}: {answer['message']}".split())
        if answer["error"] == "FloatingPointError":
            raise diverged(self.step, math.nan)
        if answer["error"] == "ConfigError":
            raise ConfigError(answer["message"])
        if any(sign in cause for sign in _OUT_OF_MEMORY):
            raise MemoryError
        raise WorkbenchError(
            f"fairseq failed with {cause[:300]}; the traceback is in the run's log, and "
            "`workbench doctor` checks the installation."
        )
