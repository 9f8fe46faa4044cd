"""Our own engine.

Data order, noise, dropout and the learning rate are functions of the seed and the step, so the
optimiser's state and the place in the data are all that it needs for an exact resume.
"""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import asdict, fields
from typing import Any

from torch import Tensor

from workbench.stage import Context
from workbench_mt.neural.batches import Batch, Packer, Position
from workbench_mt.neural.checkpoints import Saved
from workbench_mt.neural.engine import Task, Update
from workbench_mt.neural.hardware import fastest_precision
from workbench_mt.neural.learner import Learner, Method
from workbench_mt.neural.model import Network
from workbench_mt.neural.settings import TrainingSettings, settled
from workbench_mt.neural.team import Plan, Team, led


class NativeEngine:
    """A context manager. Other processes start at the first update, and end on leaving."""

    def __init__(
        self, network: Network, task: Task, settings: TrainingSettings, context: Context
    ) -> None:
        self.nodes, self.context = settings.nodes, context
        device = network.embedding.device
        values: dict[str, Any] = vars(settings) | vars(task)
        if settings.precision == "auto":
            values["precision"] = fastest_precision(device)
        self.packer = Packer(task.dataset, settled(settings.batch_tokens))
        self.plan = Plan(
            shape=network.shape,
            method=Method(**{field.name: values[field.name] for field in fields(Method)}),
            geometry=self.packer.geometry,
            device=device.type,
            size=settings.devices * settings.nodes,
        )
        self.learner = Learner(network, self.plan.method, count=self.plan.size)
        self.weights = self.learner.optimizer.weights
        self.position = Position()
        self._team: Team | None = None
        self._next: Future[tuple[Batch, Position]] | None = None
        rows, source_slots, _ = self.packer.geometry
        where = f"{self.plan.size} × {device.type}" if self.plan.size > 1 else device.type
        print(
            f"Training {len(self.weights):,} weights on {where} in {values['precision']}; "
            f"{rows} rows of {source_slots} slots a batch."
        )

    def __enter__(self) -> NativeEngine:
        self._held = ExitStack()
        self._packing = self._held.enter_context(ThreadPoolExecutor(1))
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def update(self, step: int) -> Update:
        if self.plan.size > 1 and not self._team:
            team = led(self.plan, self.learner, self.nodes, self.context)
            self._team = self._held.enter_context(team)
        started = time.monotonic()
        batch, self.position = self._next.result() if self._next else self._pack()
        self._next = self._packing.submit(self._pack)
        if self._team:
            self._team.send(step, batch)
        return Update(
            loss=self.learner.learn(batch, step, self._add_up),
            learning_rate=self.plan.method.rate_at(step),
            source_tokens=batch.source_tokens,
            target_tokens=batch.target_tokens,
            visits=self.position.drawn - len(self.position.waiting),
            seconds=time.monotonic() - started,
        )

    def _pack(self) -> tuple[Batch, Position]:
        position = deepcopy(self.position)
        return self.packer.take(position), position

    def _add_up(self, tensor: Tensor) -> None:
        if self._team:
            self._team.add_up(tensor)

    def refresh(self) -> None:
        """Updates are made in place."""

    def state(self) -> Saved:
        return Saved(self.learner.optimizer.state, {"position": asdict(self.position)})

    def restore(self, saved: Saved) -> None:
        for name, tensor in self.state().tensors.items():
            tensor.copy_(saved.tensors[name])
        self.position = Position(**saved.facts["position"])
