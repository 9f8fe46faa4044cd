"""The news text, its n-grams in DuckDB, and n-best lists made up from its sentences."""

import random
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench_mt.corpus.lines import read_lines

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
ORDERS = range(1, 6)


def read_news() -> list[str]:
    """Normalised, so that every program sees the same words."""
    return [unicodedata.normalize("NFC", line) for line in read_lines(DATA / "news" / "news.en.xz")]


def load_windows(db, path: Path, form: str = "{}") -> None:
    """Make the table `windows`: each token and the four after it, as an enum or a `form` of it."""
    db.execute(
        """CREATE TABLE sentences AS
        SELECT ['<s>'] || string_split(line, ' ') || ['</s>'] AS words
        FROM read_csv(?, columns={'line': 'VARCHAR'}, delim='\t', quote='', auto_detect=false)""",
        [str(path)],
    )
    db.execute("CREATE TYPE word AS ENUM (SELECT DISTINCT unnest(words) FROM sentences)")
    columns = ", ".join(f"{form.format(f'unnest(ids[{n}:])')} AS w{n}" for n in ORDERS)
    db.execute(
        f"""CREATE TABLE windows AS SELECT {columns}
        FROM (SELECT words::word[] AS ids FROM sentences)"""
    )


def counts_query(order: int) -> str:
    words = ", ".join(f"w{n + 1}" for n in range(order))
    return f"SELECT {words}, count(*) AS n FROM windows WHERE w{order} IS NOT NULL GROUP BY ALL"


def hypotheses(sentence: str, words: Sequence[str], rng: random.Random) -> Iterator[str]:
    """100 translations, which choose among four wordings at a third of the places."""
    choices = [
        [word, "", *rng.choices(words, k=2)] if rng.random() < 1 / 3 else [word]
        for word in sentence.split()
    ]
    open_places = [at for at, options in enumerate(choices) if len(options) > 1]
    first = [rng.choice(options) for options in choices]
    for _ in range(100):
        chosen = first.copy()
        for at in rng.sample(open_places, min(3, len(open_places))):
            chosen[at] = rng.choice(choices[at])
        yield " ".join(filter(None, chosen))


def made_up_lists(sentences: Sequence[str]) -> list[list[str]]:
    rng, words = random.Random(1), " ".join(sentences).split()
    return [list(hypotheses(sentence, words, rng)) for sentence in sentences]
