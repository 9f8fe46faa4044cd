from dataclasses import replace

import numpy as np
import pytest
import torch

from workbench_mt.corpus.store import EOS, SPECIALS, Ragged
from workbench_mt.neural.decoding import Sampling, Search
from workbench_mt.neural.hardware import has_bf16
from workbench_mt.neural.search import search_text

LANGUAGES = (1, 0)
SENTENCES = [[7, 9, 11, 8, 10], [], [11], [6, 5], [8, 8, 10, 9], [10, 6, 7]]


@pytest.fixture(params=[12, 150], ids=["few words", "many words"])
def network(request, random_network):
    """Its hypotheses end at many lengths, and some reach the limit."""
    network = random_network(request.param)
    with torch.no_grad():
        network.embedding[EOS] += network.decoder.norm.bias * 1.5
    return network


@torch.no_grad()
def next_log_probabilities(network, sentence, prefix):
    """By the training path, with no cache, batch or padding."""

    def side(tokens, language):
        size = len(tokens)
        return torch.tensor([[tokens], [list(range(size))], [[language] * size], [[1] * size]])

    source, target = side([*sentence, EOS], LANGUAGES[0]), side([EOS, *prefix], LANGUAGES[1])
    state = network(source, target, torch.tensor([len(prefix)]))[0]
    return (network.embedding @ state).log_softmax(0).tolist()


def naive_search(network, sentence, search):
    limit = int(len(sentence) * search.length_ratio) + search.length_margin
    beams, finished = [(0.0, [])], []
    for step in range(limit + 1):
        allowed = [EOS] * (step > 0) + [*range(SPECIALS, len(network.embedding))] * (step < limit)
        candidates = []
        for total, prefix in beams:
            scores = next_log_probabilities(network, sentence, prefix)
            candidates += [(total + scores[word], [*prefix, word]) for word in allowed]
        candidates = sorted(candidates, reverse=True)[: 2 * search.beam]
        finished += [(total, s[:-1]) for total, s in candidates[: search.beam] if s[-1] == EOS]
        if len(finished) >= search.beam:
            break
        beams = [candidate for candidate in candidates if candidate[1][-1] != EOS][: search.beam]
    scored = [(t / (len(s) + 1) ** search.length_penalty, t, s) for t, s in finished[: search.beam]]
    return sorted(scored, reverse=True)


def translate(network, search, sentences=SENTENCES):
    return dict(search_text(network, Ragged.from_rows(sentences), search))


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize(("beam", "penalty"), [(2, 1.0), (4, 0.6), (9, 1.0)])
def test_cached_batched_search_equals_uncached_naive_search(network, beam, penalty):
    search = Search(
        languages=LANGUAGES, beam=beam, length_penalty=penalty, length_ratio=1, length_margin=3
    )
    found = translate(network, search)
    for number, sentence in enumerate(SENTENCES):
        if sentence:
            scores, totals, subwords = zip(*naive_search(network, sentence, search), strict=True)
            assert [h.subwords for h in found[number]] == list(subwords)
            assert [h.log_probability for h in found[number]] == pytest.approx(totals, abs=1e-4)
            assert [h.score for h in found[number]] == pytest.approx(scores, abs=1e-4)
    assert len({len(h.subwords) for hypotheses in found.values() for h in hypotheses}) > 2


def test_batches_on_threads_of_their_own_give_the_same(network, monkeypatch):
    search = Search(languages=LANGUAGES, length_ratio=1, length_margin=3)
    expected, usual = translate(network, search), torch.get_num_threads()
    monkeypatch.setattr("workbench_mt.neural.search._BATCH_BEAMS", {"cpu": 8})
    torch.set_num_threads(4)
    found = translate(network, search)
    assert torch.get_num_threads() == 4
    torch.set_num_threads(usual)
    for number, hypotheses in expected.items():
        assert [h.subwords for h in found[number]] == [h.subwords for h in hypotheses]


def test_beam_one_is_greedy(network):
    found = translate(network, Search(languages=LANGUAGES, beam=1))
    for number, sentence in enumerate(SENTENCES):
        greedy = []
        while sentence and len(greedy) < 2 * len(sentence) + 10:
            scores = next_log_probabilities(network, sentence, greedy)
            word = max(
                [EOS] * bool(greedy) + [*range(SPECIALS, len(scores))], key=scores.__getitem__
            )
            if word == EOS:
                break
            greedy.append(word)
        assert [hypothesis.subwords for hypothesis in found[number]] == [greedy]


def test_a_beam_wider_than_the_search_space_gives_each_translation_once(random_network):
    search = Search(languages=LANGUAGES, beam=100, length_ratio=0, length_margin=2)
    (found,) = translate(random_network(SPECIALS + 3), search, [[5]]).values()
    assert len({tuple(h.subwords) for h in found}) == len(found) == 3 + 3 * 3
    assert np.isfinite([h.score for h in found]).all()


def test_input_and_output_are_held_to_the_position_table(random_network):
    found = translate(random_network(), Search(languages=LANGUAGES), [[7] * 500, [7] * 63])
    assert [h.subwords for h in found[0]] == [h.subwords for h in found[1]]
    assert max(len(h.subwords) for h in found[0]) == 63


@pytest.mark.skipif(not has_bf16(torch.device("cpu")), reason="needs a processor with bf16")
def test_half_precision_scores_follow_fp32(network):
    search = Search(languages=LANGUAGES, length_ratio=0, length_margin=3)
    exact, rough = translate(network, search), translate(network, replace(search, precision="bf16"))
    assert rough != exact
    for number, (best, *_) in exact.items():
        assert rough[number][0].score == pytest.approx(best.score, abs=0.05)


def test_sampling_among_one_word_is_greedy(network):
    greedy = translate(network, Search(languages=LANGUAGES, beam=1))
    drawn = translate(network, Search(languages=LANGUAGES, sampling=Sampling(seed=0, top_k=1)))
    for number, (best,) in greedy.items():
        assert all(h.subwords == best.subwords for h in drawn[number])
        assert drawn[number][0].score == pytest.approx(best.score, abs=1e-4)


@pytest.mark.parametrize("temperature", [1.0, 0.5])
def test_words_are_drawn_by_their_probabilities(temperature, random_network):
    network, sampling = random_network(12), Sampling(seed=0, temperature=temperature)
    search = Search(
        languages=LANGUAGES, beam=1000, length_ratio=0, length_margin=1, sampling=sampling
    )
    drawn = [h.subwords for found in translate(network, search, [[7]] * 4).values() for h in found]
    scores = torch.tensor(next_log_probabilities(network, [7], [])[SPECIALS:])
    shares = np.bincount(np.ravel(drawn), minlength=12)[SPECIALS:] / 4000
    assert shares == pytest.approx((scores / temperature).softmax(0).numpy(), abs=0.025)


def test_a_lines_samples_depend_on_the_seed_and_not_on_its_neighbours(network):
    def subwords(seed, sentences):
        search = Search(languages=LANGUAGES, beam=3, sampling=Sampling(seed=seed))
        return [h.subwords for h in translate(network, search, sentences)[0]]

    assert subwords(1, SENTENCES) == subwords(1, SENTENCES[:1]) != subwords(2, SENTENCES)
