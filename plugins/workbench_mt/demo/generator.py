"""A small synthetic Uyghur–Chinese corpus, the same for the same seed.

Each sentence is one event, told in both languages. Uyghur puts the verb last and marks case, tense
and person with suffixes; Chinese puts it before the object and needs a classifier to count. Words
follow Zipf's law, so the parallel text shows many of them only once or twice. Which verb,
adjective and classifier go with a noun is there to be learned from the monolingual text.
"""

import random
from collections.abc import Sequence
from pathlib import Path

from workbench_mt.corpus.lines import write_lines
from workbench_mt.demo import uyghur, words
from workbench_mt.demo.words import Topic, Word

LANGUAGES = ("ug", "zh")
PARALLEL = {"train": 500, "valid": 150, "test": 300}
MONOLINGUAL = 8000

Phrase = tuple[list[str], str]
"""Uyghur words, and the same in Chinese."""


def write_corpus(folder: Path, seed: int = 1) -> None:
    """Write train, valid, test and mono, each as `.ug` and `.zh`. No sentence is in two parts."""
    rng = random.Random(seed)
    seen: set[str] = set()

    def draw(count: int) -> list[tuple[str, str]]:
        pairs: list[tuple[str, str]] = []
        while len(pairs) < count:
            if seen.isdisjoint(pair := sentence_pair(rng)):
                seen.update(pair)
                pairs.append(pair)
        return pairs

    # Distinct sentences grow rarer as more are drawn, so all parts come from one shuffled pile.
    pile = draw(sum(PARALLEL.values()) + 2 * MONOLINGUAL)
    pile.sort(key=lambda _: rng.random())
    folder.mkdir(parents=True, exist_ok=True)
    for part, count in PARALLEL.items():
        pairs = [pile.pop() for _ in range(count)]
        for side, language in enumerate(LANGUAGES):
            write_lines(folder / f"{part}.{language}", (pair[side] for pair in pairs))
    for side, language in enumerate(LANGUAGES):
        write_lines(folder / f"mono.{language}", (pair[side] for pair in pile[side::2]))


def sentence_pair(rng: random.Random) -> tuple[str, str]:
    """One event, as raw Uyghur and raw Chinese."""
    topic = _zipf(rng, words.TOPICS, 0.5)
    is_past = rng.random() < 0.6
    (subject_ug, subject_zh), person = _subject(rng)
    time = _zipf(rng, words.PAST_TIMES if is_past else words.FUTURE_TIMES)
    time_ug, time_zh = ([time.ug], time.zh) if rng.random() < 0.5 else ([], "")
    place = _zipf(rng, topic.places)
    place_ug, place_zh = [], ""
    if rng.random() < 0.12:
        verb = words.GO
        object_ug, object_zh = [uyghur.decline(place.ug, "dative")], place.zh
    else:
        noun = _zipf(rng, topic.nouns, 1.3)
        verb = _favourite(rng, topic.verbs, topic.nouns.index(noun) // 3)
        object_ug, object_zh = _object(rng, topic, noun)
        if rng.random() < 0.45:
            place_ug, place_zh = [uyghur.decline(place.ug, "locative")], f"在{place.zh}"

    if is_past:
        verb_ug, verb_zh = uyghur.past(verb.past_stem, person), f"{verb.zh}了"
    else:
        verb_ug, verb_zh = uyghur.future(verb.future_stem, person), f"要{verb.zh}"
    is_question = is_past and person in ("you", "third") and rng.random() < 0.15
    end_ug, end_zh = ("مۇ؟", "吗？") if is_question else (".", "。")
    # The verb's ending names the first and second persons, so Uyghur may leave the pronoun out.
    if person != "third" and rng.random() < 0.3:
        subject_ug = []
    opening = [*time_ug, *subject_ug] if rng.random() < 0.5 else [*subject_ug, *time_ug]
    return (
        " ".join([*opening, *place_ug, *object_ug, verb_ug + end_ug]),
        f"{subject_zh}{time_zh}{place_zh}{verb_zh}{object_zh}{end_zh}",
    )


def _subject(rng: random.Random) -> tuple[Phrase, uyghur.Person]:
    if rng.random() < 0.55:
        pronoun = _zipf(rng, list(words.PRONOUNS), 0.7)
        return ([pronoun.ug], pronoun.zh), words.PRONOUNS[pronoun]
    noun = _zipf(rng, words.PEOPLE, 1.3)
    if rng.random() < 0.25:
        return ([uyghur.plural(noun.ug)], f"{noun.zh}们"), "third"
    return ([noun.ug], noun.zh), "third"


def _object(rng: random.Random, topic: Topic, noun: Word) -> Phrase:
    """A bare, counted or definite noun. Only a definite one takes the accusative."""
    before, zh = [], noun.zh
    if rng.random() < 0.45:
        adjective = _favourite(rng, topic.adjectives, topic.nouns.index(noun))
        before, zh = [adjective.ug], adjective.zh + zh
    kind = rng.random()
    if kind < 0.3:
        return [*before, noun.ug], zh
    if kind < 0.7:
        number = _zipf(rng, words.NUMBERS)
        return [number.ug, *before, noun.ug], f"{number.zh}{noun.measure}{zh}"
    return ["بۇ", *before, uyghur.decline(noun.ug, "accusative")], f"这{noun.measure}{zh}"


def _favourite[Item](rng: random.Random, items: Sequence[Item], taste: int) -> Item:
    """Mostly the item that `taste` points to, and now and then one of those after it."""
    return items[(taste + _zipf(rng, range(len(items)), 2.0)) % len(items)]


def _zipf[Item](rng: random.Random, items: Sequence[Item], exponent: float = 1.0) -> Item:
    return rng.choices(items, [rank**-exponent for rank in range(1, len(items) + 1)])[0]
