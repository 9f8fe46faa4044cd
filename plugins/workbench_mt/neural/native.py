"""Our own engine.

Data order, noise, dropout and the learning rate are functions of the seed and the step, so Adam's
moments and the place in the data are all that it needs for an exact resume.
"""

import time
from dataclasses import asdict

import numpy as np
import torch

from workbench_mt.neural.batches import Packer, Position
from workbench_mt.neural.checkpoints import Saved
from workbench_mt.neural.engine import Task, Update
from workbench_mt.neural.hardware import has_bf16
from workbench_mt.neural.loss import batch_loss
from workbench_mt.neural.model import Network
from workbench_mt.neural.optimizer import Adam, schedule
from workbench_mt.neural.stages import TrainingSettings, settled


class NativeEngine:
    def __init__(self, network: Network, task: Task, settings: TrainingSettings) -> None:
        self.network, self.task, self.settings = network, task, settings
        self.optimizer = Adam(network, settings.adam_betas, settings.clip_norm)
        self.weights = self.optimizer.weights
        self.packer = Packer(task.dataset, settled(settings.batch_tokens))
        self.position = Position()
        device = self.weights.device
        self.uses_bf16 = settings.precision == "auto" and has_bf16(device)
        self.generator = torch.Generator(device)
        network.dropout.start(settled(settings.dropout), self.generator)
        rows, source_slots, _ = self.packer.geometry
        print(
            f"Training {len(self.weights):,} weights on {device.type} in "
            f"{'bf16' if self.uses_bf16 else 'fp32'}; {rows} rows of {source_slots} slots a batch."
        )

    def update(self, step: int) -> Update:
        settings, started = self.settings, time.monotonic()
        batch = self.packer.take(self.position)
        seed = np.random.default_rng([settings.seed, step]).integers(2**63)
        self.generator.manual_seed(int(seed))
        with torch.autocast(self.weights.device.type, torch.bfloat16, enabled=self.uses_bf16):
            loss = batch_loss(self.network, batch, self.task.label_smoothing)
        (loss / max(1, batch.target_tokens)).backward()
        learning_rate = settled(settings.learning_rate) * schedule(
            step, settled(settings.steps), settings.warmup, settings.decay
        )
        norm = self.optimizer.update(step, learning_rate)
        return Update(
            loss=loss.detach() + 0 * norm,
            learning_rate=learning_rate,
            source_tokens=batch.source_tokens,
            target_tokens=batch.target_tokens,
            visits=self.position.drawn - len(self.position.waiting),
            seconds=time.monotonic() - started,
        )

    def refresh(self) -> None:
        """Updates are made in place."""

    def state(self) -> Saved:
        moments = {"adam_mean": self.optimizer.mean, "adam_square": self.optimizer.square}
        return Saved(moments, {"position": asdict(self.position)})

    def restore(self, saved: Saved) -> None:
        for name, moment in self.state().tensors.items():
            moment.copy_(saved.tensors[name])
        self.position = Position(**saved.facts["position"])
