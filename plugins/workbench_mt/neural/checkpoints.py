"""Weights and resumable training state, as safetensors files with a version and a checksum."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from workbench.errors import DataError
from workbench.files import atomic_path
from workbench_mt.neural.model import Network, Shape

FORMAT = 1
_KEY = "workbench"


class DamagedError(DataError):
    """A file of tensors cannot be read back as it was written."""


class Saved(NamedTuple):
    tensors: dict[str, Tensor]
    facts: dict[str, Any]


def _checksum(saved: Saved) -> int:
    checksum = zlib.crc32(json.dumps(saved.facts).encode())
    for name, tensor in sorted(saved.tensors.items()):
        checksum = zlib.crc32(tensor.numpy().data, zlib.crc32(name.encode(), checksum))
    return checksum


def write(path: Path, tensors: Mapping[str, Tensor], facts: dict[str, Any]) -> None:
    saved = Saved({name: tensor.detach().cpu() for name, tensor in tensors.items()}, facts)
    header = json.dumps({"format": FORMAT, "checksum": _checksum(saved), "facts": facts})
    with atomic_path(path) as partial:
        partial.write_bytes(safetensors.torch.save(saved.tensors, {_KEY: header}))


def read(path: Path) -> Saved:
    damaged = DamagedError(
        f"{path} is missing or damaged; restore it, or train again with --force."
    )
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            if header["format"] > FORMAT:
                raise DataError(
                    f"{path} has format {header['format']}, and this version reads up to {FORMAT}; "
                    "upgrade nmt-workbench."
                )
            names = file.keys()
            saved = Saved({name: file.get_tensor(name) for name in names}, header["facts"])
        is_intact = header["checksum"] == _checksum(saved)
    except (FileNotFoundError, SafetensorError, KeyError, ValueError) as error:
        raise damaged from error
    if not is_intact:
        raise damaged
    return saved


def save_network(path: Path, network: Network, **facts: Any) -> None:
    weights = {name: weight.clone() for name, weight in network.state_dict().items()}
    write(path, weights, {"shape": asdict(network.shape), **facts})


def load_network(path: Path) -> Network:
    """The network in a run's `best.safetensors` or `last.safetensors`, ready to evaluate."""
    weights, facts = read(path)
    network = Network(Shape(**facts["shape"]))
    network.load_state_dict(weights)
    return network.eval()


class KeptSteps:
    """A folder of weights by step, which stay when the run is done."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, step: int) -> Path:
        return self.folder / f"{step}.safetensors"

    def steps(self) -> list[int]:
        return sorted(int(path.stem) for path in self.folder.glob("[0-9]*.safetensors"))

    def save(self, step: int, network: Network, facts: dict[str, Any]) -> None:
        self.folder.mkdir(exist_ok=True)
        save_network(self._path(step), network, step=step, **facts)

    def rewind(self, step: int) -> None:
        """Delete those after `step`, which a resumed run makes again if it gets so far."""
        for later in self.steps():
            if later > step:
                self._path(later).unlink()


class Checkpoints:
    """A folder that holds a run's latest resumable state and the one before it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def _newest_first(self) -> list[Path]:
        return sorted(self.folder.glob("step-*.safetensors"), reverse=True)

    def save(self, step: int, tensors: Mapping[str, Tensor], facts: dict[str, Any]) -> None:
        write(self.folder / f"step-{step:09}.safetensors", tensors, facts)
        self.keep(2)

    def keep(self, count: int) -> None:
        """Delete all but the newest checkpoints, and whatever a killed process left unfinished."""
        for path in (*self._newest_first()[count:], *self.folder.glob(".*.partial.*")):
            path.unlink()

    def latest(self) -> Saved | None:
        """The newest checkpoint that is intact. Damaged ones are renamed out of the way."""
        for path in self._newest_first():
            try:
                return read(path)
            except DamagedError:
                print(f"The checkpoint {path.name} is damaged; going back to the state before it.")
                path.replace(path.with_suffix(".damaged"))
        return None
