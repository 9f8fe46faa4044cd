"""With the same weights, fairseq computes what we do."""

import os
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest
import torch

from direct import run_stage
from workbench.errors import DataError
from workbench_mt.corpus.stages import PREPARE
from workbench_mt.corpus.store import EOS, PAD, Corpus
from workbench_mt.evaluate.fairseq_log import read_log
from workbench_mt.fairseq_engine import conversion
from workbench_mt.fairseq_engine.exporting import write_corpus, write_model
from workbench_mt.neural.batches import Geometry, pack
from workbench_mt.neural.datasets import ParallelText
from workbench_mt.neural.model import Network, Shape
from workbench_mt.neural.stages import FINETUNE, TRANSLATE

EN_DE = (1, 0)


def shake(module):
    """So that every bias, norm and language embedding matters."""
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for weight in module.parameters():
            weight += 0.2 * torch.randn(weight.shape, generator=generator)
    return module.eval()


def random_network(corpus, has_decoder=True):
    sizes = {"positions": 64, "layers": 2, "width": 16, "heads": 2, "feed_forward": 24}
    network = Network(Shape(vocabulary_size=len(corpus.subwords), has_decoder=has_decoder, **sizes))
    network.randomize(0)
    return shake(network)


def our_logits(network, dataset, visits):
    rows = []
    for visit in visits:
        examples = dataset.examples(np.array([visit]))
        batch, _ = pack(examples, Geometry(1, 64, 64), dataset.uses_decoder)
        arrays = batch.source, batch.target, batch.predicted[: batch.target_tokens]
        rows.append(network(*map(torch.from_numpy, arrays)) @ network.embedding.T)
    return torch.cat(rows)


def assert_same(ours, theirs):
    assert ours.std() > 0.3
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4)


@pytest.fixture(scope="module")
def data_bin(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data-bin")
    write_corpus(toy, folder)
    return folder


def test_fairseq_reads_the_corpus_from_a_data_bin(fairseq, toy, data_bin):
    corpus = Corpus(toy.folder)
    dictionary = fairseq.data.Dictionary.load(str(data_bin / "dict.en.txt"))
    assert dictionary.symbols == corpus.subwords
    counts = np.zeros(len(dictionary), int)
    for part in ("train", "valid", "test", "mono"):
        for language in corpus.languages:
            name = f"mono.{language}" if part == "mono" else f"{part}.de-en.{language}"
            read = fairseq.data.data_utils.load_indexed_dataset(str(data_bin / name), dictionary)
            text = corpus.subword_text(part, language)
            expected = [[*text.row(row), EOS] for row in range(text.rows)]
            assert [read[row].tolist() for row in range(len(read))] == expected
            if part in ("train", "mono"):
                counts += np.bincount(text.values, minlength=len(counts))
    assert dictionary.count[4:] == counts[4:].tolist()


def test_the_stock_transformer_gives_our_logits_in_both_directions_of_conversion(
    fairseq, toy, data_bin, tmp_path
):
    corpus, path = Corpus(toy.folder), tmp_path / "model.pt"
    network = random_network(corpus)
    conversion.save_checkpoint(path, network, EN_DE, source_lang="en", target_lang="de")
    (model,), _, task = fairseq.checkpoint_utils.load_model_ensemble_and_task(
        [str(path)], {"data": str(data_bin)}
    )
    assert type(model) is fairseq.models.transformer.TransformerModel
    task.load_dataset("valid")
    text = ParallelText(*(corpus.subword_text("valid", n) for n in ("en", "de")), EN_DE, 64, 0)
    visits = {text.examples(np.array([v])).source.tobytes(): v for v in range(text.size)}
    batch = task.dataset("valid").collater(list(task.dataset("valid")))
    sources = (row[row != PAD].int().numpy() for row in batch["net_input"]["src_tokens"])
    order = [visits[source.tobytes()] for source in sources]

    def their_logits():
        return model.eval()(**batch["net_input"])[0][batch["target"] != PAD]

    assert_same(our_logits(network, text, order), their_logits())
    before = their_logits()
    conversion.from_fairseq(shake(model).state_dict(), network, EN_DE)
    assert_same(our_logits(network, text, order), their_logits())
    assert not torch.allclose(before, their_logits(), atol=0.1)


@pytest.mark.parametrize("objective", ["xlm", "mass"])
def test_the_pretraining_model_gives_our_logits_on_our_noise(fairseq, toy, toy_lexicon, objective):
    network = random_network(Corpus(toy.folder), has_decoder=objective == "mass")
    name = f"mixed_{objective}"
    config = fairseq.tasks.TASK_DATACLASS_REGISTRY[name]
    task = fairseq.tasks.TASK_REGISTRY[name](
        config(None, str(toy.folder), str(toy_lexicon), seed=3)
    )
    model = task.build_model(Namespace(**conversion.model_options(network.shape, None))).eval()
    model.load_state_dict(conversion.to_fairseq(network, None))
    task.load_dataset("train")
    dataset = task.dataset("train")
    dataset.set_epoch(2)
    ((text, size),) = dataset.texts
    batch, visits = dataset.collater([dataset[i] for i in range(30)]), range(size, size + 30)
    assert set(batch["net_input"]["languages"].tolist()) == {0, 1}
    assert len(text.noise.substitutes.cumulative)

    assert_same(our_logits(network, text, visits), model(**batch["net_input"]))
    conversion.from_fairseq(shake(model).state_dict(), network, None)
    assert_same(our_logits(network, text, visits), model(**batch["net_input"]))
    examples = text.examples(np.array(visits))
    labels = [row[:n] for row, n in zip(examples.labels, examples.target_lengths, strict=True)]
    assert model.get_targets(batch, None).tolist() == np.concatenate(labels).tolist()


def test_beam_search_agrees_on_a_thousand_real_sentences(installed, shared_data, tmp_path):
    names = {"train": "train10k.{}.gz", "valid": "valid.{}", "test": "test.{}"}
    files = {
        part: [shared_data / "multi30k" / name.format(language) for language in ("de", "en")]
        for part, name in names.items()
    }
    corpus = run_stage(PREPARE, tmp_path / "corpus", languages=("de", "en"), merges=500, **files)
    sizes = {"layers": 1, "width": 48, "feed_forward": 96, "batch_tokens": 512, "dropout": 0.0}
    training = {"direction": "de-en", "steps": 500, "valid_steps": 500, "learning_rate": 0.01}
    model = run_stage(FINETUNE, tmp_path / "model", corpus=corpus, **sizes, **training)
    # fairseq's limit on length follows the longest source of a batch, unless it is constant.
    ours = run_stage(TRANSLATE, tmp_path / "ours", model=model, length_ratio=0, length_margin=30)
    write_corpus(corpus, tmp_path)
    write_model(model, tmp_path)
    options = ". --path model.pt --beam 4 --max-len-b 30 --results-path . --num-workers 0 --cpu"
    generate = Path(sys.executable).with_name("fairseq-generate")
    subprocess.run([generate, *options.split()], cwd=tmp_path, check=True)
    theirs = [sentence.hypotheses[0].words for sentence in read_log(tmp_path / "generate-test.txt")]
    lines = (ours.folder / "tokenized.txt").read_text("utf-8").splitlines()
    assert len(lines) == 1000 and len(set(lines)) > 100
    assert sum(a == b for a, b in zip(lines, theirs, strict=True)) >= 990


def test_loading_a_checkpoint_runs_no_code(fairseq, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = tmp_path / "checkpoint.pt"
    torch.save({"args": Namespace(arch=Payload())}, path)
    with pytest.raises(DataError, match="never loaded"):
        conversion.load_checkpoint(path)
    with pytest.raises(Exception, match="Weights only load failed"):
        fairseq.checkpoint_utils.load_checkpoint_to_cpu(str(path))
    assert not (tmp_path / "ran").exists()
