"""The runs behind an input. They can be followed before they are done."""

from workbench.settings import Source, Upstream

RAW_FILE, TOKENIZED_FILE = "translations.txt", "tokenized.txt"
"""In the folder of every run that makes translations."""


def upstream(given: Source) -> Upstream:
    """The run behind an input that accepts only runs."""
    assert given.run is not None
    return given.run


def name_of(given: Source) -> str:
    """What a message calls a run or a file."""
    return given.run.name if given.run else str(given.path)


def model_of(translations: Source) -> Source:
    return upstream(translations).inputs["model"][0]


def corpus_of(given: Source) -> Source:
    """The corpus from which a run was made."""
    return upstream(given).inputs["corpus"][0]


def prepared_corpus(corpus: Source) -> Source:
    """The corpus that learned this one's vocabulary: itself, unless it is a subset."""
    return prepared_corpus(corpus_of(corpus)) if "corpus" in upstream(corpus).inputs else corpus
