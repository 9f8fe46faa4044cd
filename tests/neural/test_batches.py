"""Packing, and the network and loss that read what it packs."""

import numpy as np
import pytest
import torch

from workbench_mt.corpus.store import MASK, PAD, SPECIALS, Ragged
from workbench_mt.neural import dropout, products
from workbench_mt.neural.batches import SEGMENTS, TOKENS, Examples, Geometry, Packer, Position, pack
from workbench_mt.neural.datasets import Monolingual, NoisedText, ParallelText
from workbench_mt.neural.loss import batch_loss, cross_entropy
from workbench_mt.neural.noise import Noise, Rates, index_lexicon
from workbench_mt.neural.optimizer import Adam, schedule

all_objectives = pytest.mark.parametrize("objective", ["xlm", "mass", "translation"])


def draw(count, longest, seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, longest + 1, count)
    return Ragged.from_rows([rng.integers(SPECIALS, 40, length) for length in lengths])


def dataset(objective, size=40):
    if objective == "translation":
        return ParallelText(draw(size, 20, 0), draw(size, 12, 1), (1, 0), 21, seed=3)
    texts = draw(size, 20, 0), draw(size // 4, 6, 1)
    parts = [Monolingual(n, text, text.lengths.mean() + 1) for n, text in enumerate(texts)]
    rates = Rates(True, 0.5) if objective == "mass" else Rates(False, 0.15)
    spellings = Ragged.from_rows([[word] for word in range(40)])
    nothing = index_lexicon([{}, {}], [""] * 40, Ragged.from_rows)
    return NoisedText(parts, Noise(rates, spellings, 40, 21, nothing), seed=3)


def gradient(network, batches):
    network.zero_grad()
    loss = sum(batch_loss(network, batch, 0.1) for batch in batches)
    loss.backward()
    return loss.item(), torch.cat([weight.grad.flatten() for weight in network.parameters()])


@all_objectives
def test_packed_and_unpacked_batches_give_the_same_loss_and_gradient(objective, random_network):
    data = dataset(objective)
    network = random_network(has_decoder=data.uses_decoder)
    packed, alone = list(Packer(data, 200).one_pass()), []
    for visit in range(data.size):
        example = data.examples(np.array([visit]))
        exact = Geometry(1, example.source_lengths[0], example.target_lengths[0])
        alone.append(pack(example, exact, data.uses_decoder)[0])
    assert len(packed) < len(alone) / 5
    (loss, slopes), (expected_loss, expected_slopes) = (
        gradient(network, b) for b in (packed, alone)
    )
    assert loss == pytest.approx(expected_loss, rel=1e-5)
    torch.testing.assert_close(slopes, expected_slopes, rtol=1e-3, atol=1e-3)


@all_objectives
def test_batches_have_one_shape_little_padding_and_leave_nothing_behind(objective):
    packer, position = Packer(dataset(objective, 1000), 1024), Position()
    batches = [packer.take(position) for _ in range(50)]
    assert len({tuple(array.shape for array in batch[:2]) for batch in batches}) == 1
    assert 0.9 * 1024 < np.mean([batch.source_tokens for batch in batches]) <= 1024
    assert all((b.source[SEGMENTS] > 0).sum() == b.source_tokens for b in batches)
    done = np.setdiff1d(np.arange(position.drawn), position.waiting)
    assert packer.dataset.examples(done).source_lengths.sum() == sum(
        b.source_tokens for b in batches
    )
    assert min(position.waiting) > 0.8 * position.drawn


def test_a_sentence_longer_than_batch_tokens_still_gets_a_row():
    data = ParallelText(draw(30, 200, 0), draw(30, 200, 1), (0, 1), 201, seed=0)
    tokens = sum(batch.target_tokens for batch in Packer(data, 64).one_pass())
    assert tokens == len(data.target.values) + 30


def test_languages_get_equal_tokens_whatever_their_sizes():
    examples = dataset("xlm").examples(np.arange(4000))
    tokens = np.bincount(examples.source_languages, examples.source_lengths)
    assert tokens[0] == pytest.approx(tokens[1], rel=0.02)


def test_each_pass_visits_every_pair_once_in_a_new_order():
    data = dataset("translation")
    first, second = (data.examples(np.arange(40) + start).source.tolist() for start in (0, 40))
    assert first != second and sorted(first) == sorted(second)
    assert len(set(map(tuple, first))) == 40


def test_the_decoder_sees_neither_the_future_nor_masks(random_network, leave_kernels):
    network = random_network()
    source, span = np.array([[9, MASK, MASK, 7, 2]], np.int32), np.array([[1, 2, 3]], np.int32)
    sizes, languages = (np.array([5]), np.array([3])), [np.array([0])] * 2
    example = Examples(source, sizes[0], span + 10, span + 9, span, sizes[1], *languages)
    source, target, predicted = map(torch.from_numpy, pack(example, Geometry(1, 5, 3), True)[0][:3])
    before = network(source, target, predicted)

    changed = target.clone()
    changed[TOKENS, 0, 2] = 30
    is_same = torch.isclose(network(source, changed, predicted), before).all(1)
    assert is_same.tolist() == [True, True, False]

    leave_kernels()
    before, close = network(source, target, predicted), network.encoder.close
    for slot, is_seen in enumerate([True, False, False, True, True]):
        push = torch.zeros(5, 1).index_fill(0, torch.tensor(slot), 1)
        network.encoder.close = lambda stream, push=push: close(stream) + push
        assert torch.allclose(network(source, target, predicted), before) != is_seen


@all_objectives
@pytest.mark.parametrize("threads", [1, 3])
def test_the_kernels_equal_torch(objective, threads, random_network, leave_kernels):
    data, usual = dataset(objective), torch.get_num_threads()
    network = random_network(has_decoder=data.uses_decoder)
    batches = list(Packer(data, 200).one_pass())
    torch.set_num_threads(threads)
    ours = gradient(network, batches)
    torch.set_num_threads(usual)
    leave_kernels()
    torch.testing.assert_close(ours, gradient(network, batches), rtol=1e-3, atol=1e-3)


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize(("smoothing", "consistency"), [(0.0, 0.0), (0.1, 0.0), (0.1, 5.0)])
def test_chunked_loss_equals_torchs(smoothing, consistency):
    generator, passes = torch.Generator().manual_seed(0), 2 if consistency else 1
    states = torch.randn(passes, 1100, 8, generator=generator).requires_grad_()
    embedding = torch.randn(5000, 8, generator=generator).requires_grad_()
    labels = torch.randint(5000, (1100,), generator=generator)
    labels[::9] = PAD
    ours = cross_entropy(states, embedding, labels, smoothing, consistency) / 7
    logs = (states @ embedding.T).log_softmax(2)
    theirs = torch.nn.functional.cross_entropy(
        logs.flatten(0, 1),
        labels.repeat(passes),
        reduction="sum",
        ignore_index=PAD,
        label_smoothing=smoothing,
    )
    logs = logs[:, labels != PAD]
    both_ways = torch.nn.functional.kl_div(logs, logs.flip(0), reduction="sum", log_target=True)
    theirs = (theirs + consistency / 2 * both_ways) / passes / 7
    found, expected = ((x, *torch.autograd.grad(x, (states, embedding))) for x in (ours, theirs))
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


def test_both_libraries_products_give_the_same_gradient(random_network, monkeypatch):
    network, batches = random_network(), list(Packer(dataset("mass"), 200).one_pass())
    results = []
    for uses_numpy in (False, True):
        monkeypatch.setattr(products, "_suits_numpy", lambda x, answer=uses_numpy: answer)
        results.append(gradient(network, batches))
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)


@all_objectives
def test_bf16_follows_fp32(objective, random_network):
    data = dataset(objective)
    network, batch = (
        random_network(has_decoder=data.uses_decoder),
        Packer(data, 200).take(Position()),
    )
    loss, slopes = gradient(network, [batch])
    network.zero_grad()
    with torch.autocast("cpu", torch.bfloat16):
        rough = batch_loss(network, batch, 0.1)
    rough.backward()
    rough_slopes = torch.cat([weight.grad.flatten() for weight in network.parameters()])
    assert rough.item() == pytest.approx(loss, rel=0.01) and rough.item() != loss
    assert torch.cosine_similarity(slopes, rough_slopes, 0) > 0.99


@pytest.mark.usefixtures("either_path")
def test_dropout_has_its_rate_and_keeps_the_mean():
    layer, ones = dropout.Dropout(), torch.ones(3, 111, 601)
    given = 0 * ones, ones, torch.nn.LayerNorm(601)
    layer.rate = 0.3
    with layer.using(dropout.draw([4, 5, 6], (2, 120, 601), ones.device)):
        dropped, again = layer(*given)[0], layer(*given)[0]
    by_byte = (dropped.flatten()[:200_000].view(-1, 8) == 0).float().mean(0)
    assert by_byte.tolist() == pytest.approx([0.3] * 8, abs=0.012)
    assert dropped.mean().item() == pytest.approx(1, abs=0.005)
    assert not torch.equal(dropped, again) and not torch.equal(dropped[0], dropped[1])
    assert torch.equal(layer(*given)[0], ones)


@all_objectives
def test_a_pass_uses_all_of_its_draws(objective, random_network):
    data = dataset(objective)
    network, applied = random_network(has_decoder=data.uses_decoder), []
    network.dropout.register_forward_hook(lambda *_: applied.append(1))
    batch_loss(network, Packer(data, 200).take(Position()))
    assert len(applied) == network.shape.dropouts


def test_flat_adam_equals_torchs(random_network):
    ours, theirs = random_network(), random_network()
    flat = Adam(ours, (0.9, 0.98), clip_norm=1.0)
    stock = torch.optim.Adam(theirs.parameters(), 0.01, (0.9, 0.98))
    for step in range(1, 4):
        for network in (ours, theirs):
            sum((weight * step).sin().sum() for weight in network.parameters()).backward()
        flat.update(step, 0.01)
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        stock.step()
        stock.zero_grad()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_schedule_warms_up_then_decays():
    linear = [schedule(step, 100, 0.1, "linear") for step in range(1, 101)]
    assert linear[0] == 0.1 and linear[9] == 1 and 0 < linear[-1] < 0.02
    assert linear[9:] == sorted(linear[9:], reverse=True)
    assert schedule(40, 100, 0.1, "inverse-sqrt") == 0.5
    assert schedule(1, 1, 0.0, "linear") == 1


def test_an_xlm_encoder_starts_both_stacks_and_leaves_cross_attention_random(random_network):
    xlm, network, fresh = (
        random_network(has_decoder=False, seed=1),
        random_network(),
        random_network(),
    )
    network.inherit(xlm.state_dict())
    for name, weight in network.state_dict().items():
        if "cross_attention" in name:
            assert torch.equal(weight, fresh.state_dict()[name])
        else:
            assert torch.equal(weight, xlm.state_dict()[name.replace("decoder", "encoder")])
