"""The one training loop, for every objective and engine: reports, validation and checkpoints."""

import math
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from typing import Any

import torch

from workbench.stage import Context, Stopped
from workbench_mt.corpus.store import Corpus
from workbench_mt.neural import checkpoints
from workbench_mt.neural.batches import Batch
from workbench_mt.neural.engine import Engine, Task, Update, diverged
from workbench_mt.neural.hardware import computing
from workbench_mt.neural.loss import batch_loss
from workbench_mt.neural.model import Network, Shape
from workbench_mt.neural.native import NativeEngine
from workbench_mt.neural.presets import SHAPE_SETTINGS
from workbench_mt.neural.settings import TrainingSettings, settled

_FEWEST_POSITIONS = 256
_REHEARSAL_SIZE = 4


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
    validations: int = 0
    validations_since_best: int = 0


@torch.no_grad()
def perplexity(network: Network, batches: Iterable[Batch]) -> float:
    losses, counts = zip(*((batch_loss(network, b), b.target_tokens) for b in batches), strict=True)
    return (torch.stack(losses).double().sum() / sum(counts)).exp().item()


def _merit(metrics: dict[str, float]) -> tuple[float, float]:
    """BLEU decides between checkpoints; without it, or in a tie, the perplexities do."""
    losses = (math.log(value) for name, value in metrics.items() if name.startswith("valid_ppl"))
    return metrics.get("valid_bleu", 0.0), -sum(losses)


def _figures(metrics: dict[str, float]) -> list[str]:
    return [f"{name} {value:.2f}" for name, value in metrics.items()]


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


def _engine(
    network: Network, task: Task, corpus: Corpus, settings: TrainingSettings, context: Context
) -> AbstractContextManager[Engine]:
    if settings.engine == "native":
        return NativeEngine(network, task, settings, context)
    from workbench_mt.fairseq_engine.engine import FairseqEngine

    return FairseqEngine(network, task, corpus, settings, context)


class Trainer:
    def __init__(
        self,
        network: Network,
        engine: Engine,
        task: Task,
        settings: TrainingSettings,
        context: Context,
        facts: dict[str, Any],
    ) -> None:
        self.network, self.engine, self.task, self.facts = network, engine, task, facts
        self.settings, self.context = settings, context
        self.steps = settled(settings.steps)
        self.checkpoints = checkpoints.Checkpoints(context.folder / "checkpoints")
        self.kept = checkpoints.KeptSteps(context.folder / "steps")
        self.progress = Progress()
        self.finished_early = False
        self.best_weights = engine.weights.to("cpu", copy=True)
        # Summed on the device since the last report, so that a step waits for nothing.
        self.loss = engine.weights.new_zeros(1)
        self.tensors = {
            "weights": engine.weights,
            "best_weights": self.best_weights,
            "loss": self.loss,
        }
        self.recent = torch.zeros(settings.average or 0, len(engine.weights))
        if settings.average:
            self.tensors["recent_weights"] = self.recent

    def resume(self) -> int:
        """Go back to the latest checkpoint, if there is one, and return its step."""
        if saved := self.checkpoints.latest():
            for name, tensor in self.tensors.items():
                tensor.copy_(saved.tensors[name])
            self.progress = Progress(**saved.facts["progress"])
            self.engine.restore(saved)
            print(f"Resuming from step {self.progress.step:,}.")
        self.context.rewind(self.progress.step)
        self.kept.rewind(self.progress.step)
        return self.progress.step

    def run(self) -> None:
        settings, progress = self.settings, self.progress
        report_steps = max(1, min(100, self.steps // 50))
        saved_at = time.monotonic()
        while progress.step < self.steps and not self._is_out_of_patience():
            step = progress.step = progress.step + 1
            update = self.engine.update(step)
            self.loss += update.loss
            progress.source_tokens += update.source_tokens
            progress.target_tokens += update.target_tokens
            progress.seconds += update.seconds

            if step % report_steps == 0 or step == self.steps:
                self._report(update)
            is_validated = step % settled(settings.valid_steps) == 0 or step == self.steps
            if is_validated:
                self._keep_if_best(self._validate())
            elif step == 1:
                self._validate(_REHEARSAL_SIZE)  # so that a fault shows now, not hours in
            if settings.keep_steps and step % settings.keep_steps == 0:
                self._require_sound_weights()
                self.kept.save(step, self.network, self.facts)
            self.context.progress(step, self.steps)
            is_stopping = self.context.stop_requested
            if self.context.finish_requested and step < self.steps and not is_stopping:
                if not is_validated:
                    self._keep_if_best(self._validate())
                print(f"Finishing at step {step:,} of {self.steps:,}, as asked.")
                self.finished_early = True
                break
            is_overdue = time.monotonic() - saved_at >= 60 * settings.checkpoint_minutes
            is_due = settings.checkpoint_steps and step % settings.checkpoint_steps == 0
            if is_stopping or is_overdue or is_due or step == 1:
                self._save()
                saved_at = time.monotonic()
            if is_stopping:
                raise Stopped
        self._save()

    def _is_out_of_patience(self) -> bool:
        return 0 < self.task.patience <= self.progress.validations_since_best

    def _require_finite(self, value: float) -> float:
        if not math.isfinite(value):
            raise diverged(self.progress.step, value)
        return value

    def _report(self, update: Update) -> None:
        progress, started = self.progress, time.monotonic()
        loss = self._require_finite(self.loss.item())
        progress.seconds += time.monotonic() - started  # a GPU may have been steps behind
        tokens = progress.target_tokens - progress.reported_tokens
        points = {
            "train_loss": loss / max(1, tokens),
            "learning_rate": update.learning_rate,
            "tokens_per_second": tokens / (progress.seconds - progress.reported_seconds),
            "epoch": update.visits / self.task.dataset.size,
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
        self.engine.refresh()
        metrics = self.task.validate(self.network, limit)
        return {name: self._require_finite(value) for name, value in metrics.items()}

    def _keep_if_best(self, metrics: dict[str, float]) -> None:
        progress = self.progress
        for name, value in metrics.items():
            self.context.metric(name, progress.step, value)
        print(f"step {progress.step:,}", *_figures(metrics), sep="  ")
        if len(self.recent):
            self.recent[progress.validations % len(self.recent)] = self.engine.weights
        progress.validations += 1
        progress.validations_since_best += 1
        if not progress.best or _merit(metrics) > _merit(progress.best):
            progress.best, progress.best_step = metrics, progress.step
            progress.validations_since_best = 0
            self.best_weights.copy_(self.engine.weights)

    def settle_on_best(self) -> int:
        """Give the network its best weights. Returns of how many validations they are the mean."""
        progress, recent = self.progress, self.recent[: self.progress.validations]
        if len(recent) > 1:
            self.engine.weights.copy_(recent.mean(0))
            metrics = self.task.validate(self.network, None)
            print(f"mean of the last {len(recent)}", *_figures(metrics), sep="  ")
            if _merit(metrics) > _merit(progress.best):
                progress.best, progress.best_step = metrics, progress.step
                return len(recent)
        self.engine.weights.copy_(self.best_weights)
        return 1

    def _require_sound_weights(self) -> None:
        self.engine.refresh()
        self._require_finite((self.loss + 0 * self.engine.weights.sum()).item())

    def _save(self) -> None:
        self._require_sound_weights()
        tensors, facts = self.engine.state()
        facts = {"progress": asdict(self.progress), **facts}
        self.checkpoints.save(self.progress.step, self.tensors | tensors, facts)


def train(
    task: Task, corpus: Corpus, settings: TrainingSettings, context: Context
) -> tuple[dict[str, float], dict[str, Any]]:
    """Train or resume to the end. Returns the best validation, and results for any objective."""
    with computing(context, "choose a smaller network or a lower max_length") as device:
        network = _new_network(settings, corpus, task.dataset.uses_decoder).to(device)
        facts = {"vocabulary_hash": corpus.vocabulary_hash, "languages": list(corpus.languages)}
        with _engine(network, task, corpus, settings, context) as engine:
            trainer = Trainer(network, engine, task, settings, context, facts)
            resumed_from_step = trainer.resume()
            trainer.run()
        progress = trainer.progress
        last, best = context.folder / "last.safetensors", context.main_file("best.safetensors")
        checkpoints.save_network(last, network, step=progress.step, **facts)
        averaged = trainer.settle_on_best()
        checkpoints.save_network(best, network, step=progress.best_step, **facts)
    trainer.checkpoints.keep(1)
    return progress.best, {
        "steps": progress.step,
        "best_step": progress.best_step,
        "averaged": averaged,
        "stopped_early": progress.step < trainer.steps,
        "parameters": len(trainer.best_weights),
        "source_tokens": progress.source_tokens,
        "target_tokens": progress.target_tokens,
        "tokens_per_second": progress.target_tokens / progress.seconds,
        "resumed_from_step": resumed_from_step,
        **({"kept_steps": trainer.kept.steps()} if settings.keep_steps else {}),
        **({"finished_early": True} if trainer.finished_early else {}),
    }
