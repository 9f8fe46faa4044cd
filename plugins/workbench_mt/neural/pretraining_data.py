"""The text and the noise that a pre-training run's settings describe. Does not import torch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.errors import DataError
from workbench.settings import describe
from workbench_mt.corpus.store import TRAINING, Corpus, Ragged
from workbench_mt.neural.datasets import Monolingual, NoisedText
from workbench_mt.neural.noise import Entries, Noise, Rates, index_lexicon
from workbench_mt.neural.own_noise import OwnNoise
from workbench_mt.neural.presets import MASK_RATES
from workbench_mt.neural.scheme import Scheme
from workbench_mt.neural.settings import RATE_SETTINGS, PretrainSettings, settled

_VALIDATION_SEED = 0
_ROOM_TO_GROW = 1.5
_REHEARSED = 200


def read_entries(settings: PretrainSettings, corpus: Corpus) -> list[Entries]:
    """The lexicon from each of the corpus's languages, empty if the run has none."""
    if not settings.lexicon:
        return [{}, {}]
    from workbench_mt.lexicon.store import read_lexicon

    lexicon = read_lexicon(settings.lexicon.path, corpus.languages)
    return [lexicon.get(language, {}) for language in corpus.languages]


def _rates(settings: PretrainSettings) -> Rates:
    return Rates(
        settings.objective == "mass",
        settled(settings.mask_rate),
        settings.random_share,
        settings.keep_share,
        *settings.span_edges,
        settings.substitute_sentences,
        settings.substitute_words,
    )


def _scheme(settings: PretrainSettings) -> Scheme:
    given = settled(settings.noise)
    offered = {name: getattr(settings, name) for name in ("objective", *RATE_SETTINGS)}
    scheme = Scheme(given.path, settled(given.member), offered)
    usual = {name: describe(PretrainSettings)[name].default for name in RATE_SETTINGS}
    for name, default in (usual | {"mask_rate": MASK_RATES[settings.objective]}).items():
        if offered[name] != default and name not in scheme.settings:
            raise scheme.fault(
                f"does not take {name}, so that setting has no effect; "
                "add it to the parameters, or leave it out"
            )
    return scheme


def chosen_noise(
    noise: Noise,
    settings: PretrainSettings,
    corpus: Corpus,
    words: Sequence[str],
    lexicon: list[Entries],
) -> Noise:
    """The settings' rates or scheme in place of those of `noise`, whose table has `words`."""
    if not settings.noise:
        return replace(noise, rates=_rates(settings))
    bounds = replace(noise, rates=Rates(settings.objective == "mass", mask_rate=1.0))
    return OwnNoise(
        **vars(bounds), scheme=_scheme(settings), corpus=corpus, words=words, lexicon=lexicon
    )


def renoised(
    text: NoisedText, settings: PretrainSettings, corpus: Corpus, lexicon: list[Entries]
) -> NoisedText:
    """`usual_text` under the settings' noise, which is first tried out if it is a user's."""
    noise = chosen_noise(text.noise, settings, corpus, corpus.words, lexicon)
    if isinstance(noise, OwnNoise):
        predicts = False
        for language, sentences, _ in text.texts:
            spread = np.linspace(0, sentences.rows - 1, _REHEARSED).astype(np.int64)
            predicts |= noise.rehearse(sentences.take(spread), language)
        if not predicts:
            raise noise.scheme.fault(
                f'predicts nothing in {_REHEARSED} sentences of each language; return "mask" for '
                "some words, and give a lexicon if it needs one"
            )
    return NoisedText(text.texts, noise, settings.seed)


def training_text(settings: PretrainSettings, corpus: Corpus, lexicon: list[Entries]) -> NoisedText:
    return renoised(usual_text(corpus, lexicon), settings, corpus, lexicon)


def usual_text(corpus: Corpus, lexicon: list[Entries]) -> NoisedText:
    """Each language's parallel side, then its monolingual text, under XLM's noise."""
    texts, longest = [], 0
    for number, language in enumerate(corpus.languages):
        text = Ragged.join([corpus.text(part, language) for part in TRAINING])
        lengths = text.sum_rows(corpus.spellings.lengths)
        texts.append(Monolingual(number, text, float(lengths.mean()) + 1))
        longest = max(longest, int(lengths.max()))
    limit = min(corpus.max_length, int(_ROOM_TO_GROW * longest)) + 1
    return NoisedText(texts, _noise(Rates(False, MASK_RATES["xlm"]), corpus, limit, lexicon), 0)


def validation_texts(objective: str, corpus: Corpus) -> dict[str, NoisedText]:
    """By language. Their noise depends on the objective alone, so that runs can be compared."""
    rates = Rates(objective == "mass", MASK_RATES[objective])
    texts = {}
    for number, language in enumerate(corpus.languages):
        text = corpus.text("valid", language)
        sizes, has_words = corpus.spellings.lengths, text.lengths > 0
        # A sentence is cut between words, so it is of no use if its first word is too long.
        has_words[has_words] = sizes[text.values[text.offsets[:-1][has_words]]] <= corpus.max_length
        if not has_words.any():
            raise DataError(f"the {language} validation text is blank; prepare it with sentences.")
        text = text.take(np.flatnonzero(has_words))
        lengths = text.sum_rows(sizes)
        noise = _noise(rates, corpus, min(corpus.max_length, int(lengths.max())) + 1, [{}, {}])
        part = Monolingual(number, text, float(lengths.mean()) + 1)
        texts[language] = NoisedText([part], noise, _VALIDATION_SEED)
    return texts


def _noise(rates: Rates, corpus: Corpus, limit: int, lexicon: list[Entries]) -> Noise:
    substitutes = index_lexicon(lexicon, corpus.words, corpus.encode_words)
    return Noise(rates, corpus.spellings, len(corpus.subwords), limit, substitutes)
