"""Noticing a language model that has read the references.

A model keeps no sentences, so this is judged from the share of the references' 5-grams that it has.
"""

from collections.abc import Sequence

import numpy as np

from workbench.errors import DataError
from workbench.settings import Source
from workbench_mt.evaluate.origin import Origin
from workbench_mt.evaluate.references import ReferenceSet
from workbench_mt.lineage import name_of
from workbench_mt.ngram.backoff import LanguageModel
from workbench_mt.rerank.features import share_a_corpus
from workbench_mt.rerank.forms import in_form_of
from workbench_mt.rerank.moses import Lists

_ORDER = 5
_MOST_KNOWN = 0.9
_FEWEST_NGRAMS = 1000
"""A few stock sentences can all be known by chance."""


def refuse_leaks(lms: Sequence[Source], origin: Origin, references: ReferenceSet) -> None:
    """A corpus keeps its own held-out text from its model, and `testset` reports on other sets."""
    for lm in lms:
        model = LanguageModel(lm.path, name_of(lm))
        if model.header.order < _ORDER or model.header.is_filtered or share_a_corpus(lm, origin):
            continue
        for lines in references.tokenized_references:
            as_lists = Lists(lines, np.arange(len(lines) + 1), np.zeros(len(lines)), {})
            scores = model.score(in_form_of(model, as_lists))
            known = scores.hit_rates[_ORDER - 1]
            if scores.ngrams[_ORDER - 1] >= _FEWEST_NGRAMS and known > _MOST_KNOWN:
                raise DataError(
                    f"{model.name} has {known:.0%} of the {_ORDER}-grams of the references in "
                    f"{references.name}, so its text must hold them; build it without those "
                    "sentences, as `lm --exclude FILE` does."
                )
