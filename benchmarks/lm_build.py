"""A 5-gram model of the news text, against DuckDB's GROUP BY for the counts alone."""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from _news import ORDERS, counts_query, load_windows, read_news
from _timing import seconds
from workbench_mt.corpus.lines import write_lines
from workbench_mt.ngram.store import open_store
from workbench_mt.ngram.table import NGRAMS


def group_by(db) -> tuple[float, list[int]]:
    started = time.perf_counter()
    totals = (f"SELECT count(*), sum(n) FROM ({counts_query(order)})" for order in ORDERS)
    sizes = [db.execute(query).fetchone()[0] for query in totals]
    return time.perf_counter() - started, sizes


def main(folder: Path) -> None:
    write_lines(folder / "news", read_news())
    seconds(folder, "lm", "--text", "news")  # compiles
    ours = seconds(folder, "lm", "--text", "news", "--force", repeats=5)
    model = next(folder.glob("runs/*/model.ngrams"))
    sizes = [int(table.rows[:, NGRAMS].sum()) for table in open_store(model)[1]]

    with duckdb.connect() as db:
        started = time.perf_counter()
        load_windows(db, folder / "news", "enum_code({})::UINTEGER")  # twice the enum's speed
        loading = time.perf_counter() - started
        trials = [group_by(db) for _ in range(3)]
    assert trials[0][1] == sizes, "DuckDB found other n-grams"
    theirs = statistics.median(taken for taken, _ in trials)
    print(f"{sum(sizes):,} n-grams, {model.stat().st_size / sum(sizes):.2f} bytes each")
    print(f"workbench lm, the whole command: {ours:.2f} s")
    print(f"DuckDB, GROUP BY on ids in memory: {theirs:.2f} s ({theirs / ours:.1f}x)")
    print(f"DuckDB, from the file: {loading + theirs:.2f} s ({(loading + theirs) / ours:.1f}x)")


if __name__ == "__main__":
    with TemporaryDirectory() as made:
        main(Path(made))
