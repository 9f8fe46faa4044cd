"""The translation of one typed sentence, by a process that keeps its models loaded."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from workbench.records import Token
from workbench_mt.corpus.scripts import in_latin
from workbench_mt.corpus.sides import look_swapped
from workbench_mt.corpus.store import Corpus
from workbench_mt.directions import learned_directions
from workbench_mt.lineage import corpus_of, upstream
from workbench_mt.neural.checkpoints import load_network
from workbench_mt.neural.model import Network
from workbench_mt.neural.search import search_text
from workbench_mt.neural.settings import TranslateSettings
from workbench_mt.neural.translate import search_of

_LOADED = 8


@lru_cache(maxsize=_LOADED)
def _network(path: Path, digest: str) -> Network:
    return load_network(path)


@lru_cache(maxsize=_LOADED)
def _corpus(folder: Path, digest: str) -> Corpus:
    return Corpus(folder)


def respond(settings: TranslateSettings, line: str) -> Token:
    prepared = corpus_of(settings.model)
    corpus = _corpus(prepared.folder, prepared.digest)
    network = _network(settings.model.path, settings.model.digest)
    own, *others = learned_directions(upstream(settings.model).settings, prepared)
    if others and look_swapped([line], [""], own):
        settings = replace(settings, direction="-".join(others[0]))
    search = search_of(settings, corpus, "cpu")
    source, target = (corpus.languages[number] for number in search.languages)
    subwords = corpus.encode_sentences(corpus.tokenize([line], source))
    longest = network.shape.positions - 1
    ((_, found),) = search_text(network, subwords, search)
    text = corpus.detokenize(corpus.decode_words(found[0].subwords), target)
    cut = f", of the first {longest} subwords" * (len(subwords.values) > longest)
    return Token(text, spelling=in_latin(text), note=f"{source}→{target}{cut}")
