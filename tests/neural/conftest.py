"""A toy pair of languages: word for word, except that the last word moves to the front."""

from itertools import product

import numpy as np
import pytest
import torch

from direct import Recorder, run_stage
from workbench_mt.corpus.stages import PREPARE
from workbench_mt.neural import attention, checkpoints, dropout, loss, model, products, search
from workbench_mt.neural.model import Network, Shape
from workbench_mt.neural.stages import FINETUNE, PRETRAIN

UYGHUR = ["".join(letters) for letters in product("بتسم", "او", "رلن")]
LATIN = ["".join(letters) for letters in product("dfgh", "ei", "kpz")]
SMALL = {"layers": 1, "width": 32, "heads": 2, "feed_forward": 64, "batch_tokens": 256}


def write_pairs(folder, name, count, rng):
    sentences = [rng.choice(len(UYGHUR), rng.integers(3, 8), replace=False) for _ in range(count)]
    paths = folder / f"{name}.ug", folder / f"{name}.en"
    for path, words, shift in zip(paths, (UYGHUR, LATIN), (0, 1), strict=True):
        lines = (" ".join(words[i] for i in np.roll(s, shift)) + "\n" for s in sentences)
        path.write_text("".join(lines), encoding="utf-8")
    return paths


@pytest.fixture(scope="session")
def prepare_toy(tmp_path_factory):
    def prepare(merges):
        folder, rng = tmp_path_factory.mktemp("toy"), np.random.default_rng(0)
        sizes = {"train": 2000, "valid": 30, "test": 30, "mono": 200}
        parts = {name: write_pairs(folder, name, size, rng) for name, size in sizes.items()}
        return run_stage(PREPARE, folder / "corpus", languages=("ug", "en"), merges=merges, **parts)

    return prepare


@pytest.fixture(scope="session")
def toy(prepare_toy):
    """Every word is one subword."""
    return prepare_toy(200)


@pytest.fixture(scope="session")
def split_toy(prepare_toy):
    """Words have several subwords."""
    return prepare_toy(20)


@pytest.fixture(scope="session")
def toy_lexicon(tmp_path_factory):
    """Half of the words."""
    path = tmp_path_factory.mktemp("lexicon") / "lexicon.tsv"
    pairs = list(zip(UYGHUR, LATIN, strict=True))[::2]
    path.write_text("".join(f"{ug}\t{en}\n" for ug, en in pairs), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def small():
    return SMALL


@pytest.fixture(scope="session")
def toy_model(toy, tmp_path_factory):
    settings = {**SMALL, "width": 48, "heads": 4, "batch_tokens": 384, "learning_rate": 0.01}
    folder = tmp_path_factory.mktemp("model")
    return run_stage(
        FINETUNE, folder, corpus=toy, direction="ug-en", steps=400, dropout=0.0, **settings
    )


@pytest.fixture
def random_network():
    def build(vocabulary_size=40, has_decoder=True, seed=0):
        sizes = {"positions": 64, "layers": 2, "width": 16, "heads": 2, "feed_forward": 24}
        network = Network(Shape(vocabulary_size=vocabulary_size, has_decoder=has_decoder, **sizes))
        network.randomize(seed)
        generator = torch.Generator().manual_seed(seed)
        with torch.no_grad():  # so that biases and norms matter, and layers outweigh the input
            for weight in network.parameters():
                weight += 0.2 * torch.randn(weight.shape, generator=generator)
        return network.eval()

    return build


@pytest.fixture
def leave_kernels(monkeypatch):
    """Call it to go on with the torch code that a GPU runs."""

    def leave():
        for module in (attention, dropout, loss, model, products, search):
            monkeypatch.setattr(module, "suits_kernels", lambda _: False)

    return leave


@pytest.fixture(params=["kernels", "torch"])
def either_path(request, leave_kernels):
    if request.param == "torch":
        leave_kernels()


@pytest.fixture
def start(split_toy, toy_lexicon, small):
    def run(objective, context, **changes):
        given = {"corpus": split_toy, "steps": 12, "valid_steps": 6, "checkpoint_steps": 4}
        given |= {**small, "dropout": 0.1, **changes}
        if objective == "translation":
            return run_stage(FINETUNE, context.folder, context, direction="en-ug", **given)
        given |= {"objective": objective, "lexicon": toy_lexicon}
        return run_stage(PRETRAIN, context.folder, context, **given)

    return run


@pytest.fixture
def train(start, tmp_path):
    """The loss curve and the last weights of a short run with dropout, in fp32 by default."""

    def run(name, device="cpu", objective="translation", context=None, **changes):
        context = context or Recorder(tmp_path / name, device)
        found = start(objective, context, **{"precision": "fp32"} | changes)
        weights = checkpoints.read(found.folder / "last.safetensors").tensors
        # A key's bias has no effect, so Adam makes steps of its gradient's rounding errors.
        weights = {name: w for name, w in weights.items() if "key_value.bias" not in name}
        return list(context.curves["train_loss"].values()), weights

    return run
