"""What the training loop asks of whatever makes the updates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from torch import Tensor

from workbench.errors import WorkbenchError
from workbench_mt.neural.batches import Dataset
from workbench_mt.neural.checkpoints import Saved
from workbench_mt.neural.model import Network


@dataclass(frozen=True, kw_only=True)
class Task:
    """What differs between the objectives."""

    dataset: Dataset
    validate: Callable[[Network, int | None], dict[str, float]]
    """The network's metrics by curve name; given a number, from only so many batches or lines."""
    label_smoothing: float = 0.0
    consistency: float = 0.0
    patience: int = 0


class Update(NamedTuple):
    """What one update did."""

    loss: Tensor | float
    """Summed over the targets, in nats. NaN if the gradient was not finite."""
    learning_rate: float
    source_tokens: int
    target_tokens: int
    visits: int
    """The sentences trained on so far."""
    seconds: float


class Engine(Protocol):
    """Trains a network, whose parameters are views of `weights`."""

    weights: Tensor

    def update(self, step: int) -> Update:
        """Make the next update, whose number from 1 is `step`."""

    def refresh(self) -> None:
        """Bring `weights` up to the latest update."""

    def state(self) -> Saved:
        """All besides the weights that resuming needs."""

    def restore(self, saved: Saved) -> None:
        """Go back to a `state`, before any update."""


def diverged(step: int, loss: float) -> WorkbenchError:
    """The error for a loss that is not finite."""
    return WorkbenchError(
        f"training diverged by step {step}: the loss is {loss}; start again with a lower "
        "learning_rate or a longer warmup. The last good checkpoint is kept."
    )
