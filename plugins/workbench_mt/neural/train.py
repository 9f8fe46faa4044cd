"""The one training loop, for XLM, MASS and translation.

Data order, noise, dropout and the learning rate are functions of the seed and the step, so the
weights, Adam's moments and `Progress` are all that an exact resume needs.
"""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch

from workbench.errors import WorkbenchError
from workbench.stage import Context, Stopped
from workbench_mt.corpus.store import Corpus
from workbench_mt.neural import checkpoints
from workbench_mt.neural.batches import Batch, Dataset, Packer, Position
from workbench_mt.neural.hardware import computing, has_bf16
from workbench_mt.neural.loss import batch_loss
from workbench_mt.neural.model import Network, Shape
from workbench_mt.neural.optimizer import Adam, schedule
from workbench_mt.neural.presets import SHAPE_SETTINGS
from workbench_mt.neural.stages import TrainingSettings, settled

_FEWEST_POSITIONS = 256
_REHEARSAL_SIZE = 4


@dataclass(frozen=True, kw_only=True)
class Task:
    """What differs between the objectives."""

    dataset: Dataset
    validate: Callable[[Network, int | None], dict[str, float]]
    """The network's metrics by curve name; given a number, from only so many batches or lines."""
    label_smoothing: float = 0.0
    patience: int = 0


@dataclass
class Progress:
    """Everything about a run in training that is not a tensor."""

    step: int = 0
    source_tokens: int = 0
    target_tokens: int = 0
    seconds: float = 0.0
    reported_tokens: int = 0
    reported_seconds: float = 0.0
    best_step: int = 0
    best: dict[str, float] = field(default_factory=dict)
    validations_since_best: int = 0


@torch.no_grad()
def perplexity(network: Network, batches: Iterable[Batch]) -> float:
    losses, counts = zip(*((batch_loss(network, b), b.target_tokens) for b in batches), strict=True)
    return (torch.stack(losses).double().sum() / sum(counts)).exp().item()


def _merit(metrics: dict[str, float]) -> tuple[float, float]:
    """BLEU decides between checkpoints; without it, or in a tie, the perplexities do."""
    losses = (math.log(value) for name, value in metrics.items() if name.startswith("valid_ppl"))
    return metrics.get("valid_bleu", 0.0), -sum(losses)


def _new_network(settings: TrainingSettings, corpus: Corpus, has_decoder: bool) -> Network:
    shape = Shape(
        vocabulary_size=len(corpus.subwords),
        positions=max(_FEWEST_POSITIONS, corpus.max_length + 1),
        has_decoder=has_decoder,
        **{name: getattr(settings, name) for name in SHAPE_SETTINGS},
    )
    network = Network(shape)
    network.randomize(settings.seed)
    if settings.init:
        network.inherit(checkpoints.read(settings.init.path).tensors)
    return network


class Trainer:
    def __init__(
        self, network: Network, task: Task, settings: TrainingSettings, context: Context
    ) -> None:
        self.network, self.task, self.settings, self.context = network, task, settings, context
        self.steps = settled(settings.steps)
        self.optimizer = Adam(network, settings.adam_betas, settings.clip_norm)
        self.packer = Packer(task.dataset, settled(settings.batch_tokens))
        self.checkpoints = checkpoints.Checkpoints(context.folder / "checkpoints")
        self.progress, self.position = Progress(), Position()
        self.best_weights = self.optimizer.weights.to("cpu", copy=True)
        # Summed on the device since the last report, so that a step waits for nothing.
        self.loss = self.optimizer.weights.new_zeros(1)
        self.tensors = {
            "weights": self.optimizer.weights,
            "adam_mean": self.optimizer.mean,
            "adam_square": self.optimizer.square,
            "best_weights": self.best_weights,
            "loss": self.loss,
        }

    def resume(self) -> int:
        """Go back to the latest checkpoint, if there is one, and return its step."""
        if saved := self.checkpoints.latest():
            for name, tensor in self.tensors.items():
                tensor.copy_(saved.tensors[name])
            self.progress = Progress(**saved.facts["progress"])
            self.position = Position(**saved.facts["position"])
            print(f"Resuming from step {self.progress.step:,}.")
        self.context.rewind(self.progress.step)
        return self.progress.step

    def run(self) -> None:
        settings, progress, device = self.settings, self.progress, self.loss.device
        uses_bf16 = settings.precision == "auto" and has_bf16(device)
        generator = torch.Generator(device)
        self.network.dropout.start(settled(settings.dropout), generator)
        report_steps = max(1, min(100, self.steps // 50))
        rows, source_slots, _ = self.packer.geometry
        print(
            f"Training {len(self.best_weights):,} weights on {device.type} in "
            f"{'bf16' if uses_bf16 else 'fp32'}; {rows} rows of {source_slots} slots a batch."
        )
        saved_at = time.monotonic()
        while progress.step < self.steps and not self._is_out_of_patience():
            started = time.monotonic()
            step = progress.step = progress.step + 1
            batch = self.packer.take(self.position)
            generator.manual_seed(int(np.random.default_rng([settings.seed, step]).integers(2**63)))
            with torch.autocast(device.type, torch.bfloat16, enabled=uses_bf16):
                loss = batch_loss(self.network, batch, self.task.label_smoothing)
            (loss / max(1, batch.target_tokens)).backward()
            learning_rate = settled(settings.learning_rate) * schedule(
                step, self.steps, settings.warmup, settings.decay
            )
            norm = self.optimizer.update(step, learning_rate)
            self.loss += loss.detach() + 0 * norm  # a gradient that is not finite shows as NaN
            progress.source_tokens += batch.source_tokens
            progress.target_tokens += batch.target_tokens
            progress.seconds += time.monotonic() - started

            if step % report_steps == 0 or step == self.steps:
                self._report(learning_rate)
            if step % settled(settings.valid_steps) == 0 or step == self.steps:
                self._keep_if_best(self._validate())
            elif step == 1:
                self._validate(_REHEARSAL_SIZE)  # so that a fault shows now, not hours in
            self.context.progress(step, self.steps)
            is_stopping = self.context.stop_requested
            is_overdue = time.monotonic() - saved_at >= 60 * settings.checkpoint_minutes
            if is_stopping or is_overdue or step == 1 or step % settings.checkpoint_steps == 0:
                self._save()
                saved_at = time.monotonic()
            if is_stopping:
                raise Stopped
        self._save()

    def _is_out_of_patience(self) -> bool:
        return 0 < self.task.patience <= self.progress.validations_since_best

    def _require_finite(self, value: float) -> float:
        if not math.isfinite(value):
            raise WorkbenchError(
                f"training diverged by step {self.progress.step}: the loss is {value}; start again "
                "with a lower learning_rate or a longer warmup. The last good checkpoint is kept."
            )
        return value

    def _report(self, learning_rate: float) -> None:
        progress, started = self.progress, time.monotonic()
        loss = self._require_finite(self.loss.item())
        progress.seconds += time.monotonic() - started  # a GPU may have been steps behind
        tokens = progress.target_tokens - progress.reported_tokens
        points = {
            "train_loss": loss / max(1, tokens),
            "learning_rate": learning_rate,
            "tokens_per_second": tokens / (progress.seconds - progress.reported_seconds),
            "epoch": (self.position.drawn - len(self.position.waiting)) / self.task.dataset.size,
        }
        for name, value in points.items():
            self.context.metric(name, progress.step, value)
        print(
            f"step {progress.step:,}  loss {points['train_loss']:.3f}  "
            f"tokens/s {points['tokens_per_second']:,.0f}  epoch {points['epoch']:.2f}"
        )
        progress.reported_tokens, progress.reported_seconds = (
            progress.target_tokens,
            progress.seconds,
        )
        self.loss.zero_()

    def _validate(self, limit: int | None = None) -> dict[str, float]:
        self._require_finite(self.loss.item())
        metrics = self.task.validate(self.network.eval(), limit)
        self.network.train()
        return {name: self._require_finite(value) for name, value in metrics.items()}

    def _keep_if_best(self, metrics: dict[str, float]) -> None:
        progress = self.progress
        for name, value in metrics.items():
            self.context.metric(name, progress.step, value)
        print(f"step {progress.step:,}", *(f"{k} {v:.2f}" for k, v in metrics.items()), sep="  ")
        progress.validations_since_best += 1
        if not progress.best or _merit(metrics) > _merit(progress.best):
            progress.best, progress.best_step = metrics, progress.step
            progress.validations_since_best = 0
            self.best_weights.copy_(self.optimizer.weights)

    def _save(self) -> None:
        self._require_finite((self.loss + 0 * self.optimizer.weights.sum()).item())
        facts = {"progress": asdict(self.progress), "position": asdict(self.position)}
        self.checkpoints.save(self.progress.step, self.tensors, facts)


def train(
    task: Task, corpus: Corpus, settings: TrainingSettings, context: Context
) -> tuple[dict[str, float], dict[str, Any]]:
    """Train or resume to the end. Returns the best validation, and results for any objective."""
    with computing(context, "start again with a lower batch_tokens") as device:
        network = _new_network(settings, corpus, task.dataset.uses_decoder).to(device)
        trainer = Trainer(network, task, settings, context)
        resumed_from_step = trainer.resume()
        trainer.run()
        progress = trainer.progress
        facts = {"vocabulary_hash": corpus.vocabulary_hash, "languages": list(corpus.languages)}
        last, best = context.folder / "last.safetensors", context.main_file("best.safetensors")
        checkpoints.save_network(last, network, step=progress.step, **facts)
        trainer.optimizer.weights.copy_(trainer.best_weights)
        checkpoints.save_network(best, network, step=progress.best_step, **facts)
    trainer.checkpoints.keep(1)
    return progress.best, {
        "steps": progress.step,
        "best_step": progress.best_step,
        "stopped_early": progress.step < trainer.steps,
        "parameters": len(trainer.best_weights),
        "source_tokens": progress.source_tokens,
        "target_tokens": progress.target_tokens,
        "tokens_per_second": progress.target_tokens / progress.seconds,
        "resumed_from_step": resumed_from_step,
    }
